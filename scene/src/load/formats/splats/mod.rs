//! The formats that hold nothing but Gaussian splats, and what they share with PLY's.

pub mod sog;
pub mod spz;

use glam::{DAffine3, DVec3, Quat, Vec3, Vec4};

use crate::load::import::ImportContext;
use crate::{Camera, Error, Instance, Splat, SplatData, Up, limits};

/// Of one splat in a .splat file.
const RECORD_BYTES: usize = 32;
/// In degrees, as a phone's lens has.
const CAPTURE_FOV: f64 = 55.0;

pub fn add(splats: SplatData, context: &mut ImportContext) -> Result<(), Error> {
    add_at(splats, DVec3::ZERO, context)
}

pub fn add_at(splats: SplatData, origin: DVec3, context: &mut ImportContext) -> Result<(), Error> {
    let mesh = context.builder.add_splats(splats)?;
    context.builder.add_instance(Instance::new(mesh, DAffine3::from_translation(origin))).map(drop)
}

/// Where a capture that stands on `up` was most likely taken from, since its frame is that of one of its cameras. A room, or
/// a scene that was filmed from one side, looks right only near there.
pub fn first_camera(up: Up) -> Camera {
    let upright = Camera::looking_at(DVec3::ZERO, DVec3::NEG_Z, CAPTURE_FOV);
    upright.rotated(up.rotation().matrix3.transpose())
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

pub fn from_wxyz([w, x, y, z]: [f32; 4]) -> Quat {
    Quat::from_xyzw(x, y, z, w)
}

/// A unit quaternion from its three `smallest` components, each stretched to run from -1 to 1, and the `place` of the
/// other.
pub fn with_largest(smallest: [f32; 3], place: usize) -> [f32; 4] {
    let smallest = Vec3::from(smallest) * std::f32::consts::FRAC_1_SQRT_2;
    let mut components = smallest.extend((1.0 - smallest.length_squared()).max(0.0).sqrt()).to_array();
    components[place..].rotate_right(1);
    components
}

/// Refuses a .splat file of this `length` if it is cut short or too large.
pub fn check_length(length: u64) -> Result<(), Error> {
    limits::SPLATS.check(length / RECORD_BYTES as u64)?;
    match length.next_multiple_of(RECORD_BYTES as u64) {
        expected if expected == length => Ok(()),
        expected => Err(Error::Truncated { what: "its list of splats".into(), expected, actual: length }),
    }
}

/// A .splat file: for each splat a position and a scale in floats, and a colour and a rotation in bytes.
pub fn read_records(file: &[u8]) -> SplatData {
    let splat = |record: &[u8; RECORD_BYTES]| {
        let [position, scale]: [Vec3; 2] = bytemuck::pod_read_unaligned(&record[..24]);
        let [color, rotation]: [[u8; 4]; 2] = bytemuck::pod_read_unaligned(&record[24..]);
        let color = Vec4::from(color.map(f32::from)) / 255.0;
        let rotation = from_wxyz(rotation.map(|component| f32::from(component) - 128.0));
        Splat { position, scale, rotation, color: color.truncate(), opacity: color.w }
    };
    SplatData { splats: file.as_chunks().0.iter().map(splat).collect(), ..SplatData::default() }
}
