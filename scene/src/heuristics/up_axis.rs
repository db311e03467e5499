//! The up axis, and a first guess at it from a model's shape, for formats that do not say.
//!
//! Cameras that users have stored with no axis are in the frame that this guess gives, so it must not change.

use glam::{DAffine3, DMat3, DVec3};

use super::subject;
use crate::{Bounds, Instances, MeshData};

/// About this many primitives are sampled.
const SAMPLES: usize = 100_000;
/// Added to the evidence for Z. STL and PLY files are Z-up more often than not, and OBJ files are nearly all Y-up.
const PRIOR_IF_USUALLY_Z: f64 = 0.35;
const PRIOR_IF_USUALLY_Y: f64 = -1.2;
/// A guess that wins by less is uncertain.
const MIN_CERTAIN_MARGIN: f64 = 0.3;

// The weights of the cues that `evidence` describes.
const BASE_WEIGHT: f64 = 1.5;
const GROUNDED_WEIGHT: f64 = 0.9;
const FACING_UP_WEIGHT: f64 = 2.5;
const SYMMETRY_WEIGHT: f64 = 0.6;
/// How much a wide top counts against a wide base.
const TOP_WEIGHT: f64 = 0.75;
/// The thickness of the base and of the top, as a fraction of the height.
const SLAB_THICKNESS: f64 = 0.02;
/// Heights that differ by less than this fraction of the model's count as equal.
const HEIGHT_TOLERANCE: f64 = 0.01;

/// An axis of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum Up {
    X,
    Y,
    Z,
    #[serde(rename = "-x")]
    NegativeX,
    #[serde(rename = "-y")]
    NegativeY,
    #[serde(rename = "-z")]
    NegativeZ,
}

impl Up {
    /// Every axis.
    pub const ALL: [Self; 6] = [Self::X, Self::Y, Self::Z, Self::NegativeX, Self::NegativeY, Self::NegativeZ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["x", "y", "z", "-x", "-y", "-z"][self as usize]
    }

    /// The rotation that takes it to +Y.
    pub fn rotation(self) -> DAffine3 {
        let (right, up) = match self {
            Self::X => (DVec3::NEG_Y, DVec3::X),
            Self::Y => (DVec3::X, DVec3::Y),
            Self::Z => (DVec3::X, DVec3::Z),
            Self::NegativeX => (DVec3::Y, DVec3::NEG_X),
            Self::NegativeY => (DVec3::X, DVec3::NEG_Y),
            Self::NegativeZ => (DVec3::X, DVec3::NEG_Z),
        };
        DAffine3::from_mat3(DMat3::from_cols(right, up, right.cross(up)).transpose())
    }
}

/// How a file that does not say which way is up was stood up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UpGuess {
    /// The file's axis that now points up.
    pub up: Up,
    /// The axis that most files of its format have.
    pub usual: Up,
}

pub(crate) struct Guess {
    /// Y or Z.
    pub up: Up,
    pub is_uncertain: bool,
}

/// A point on a surface.
struct Sample {
    point: DVec3,
    /// Scaled by the area that the sample stands for. It may be zero.
    normal: DVec3,
}

/// Chooses between Y and Z by the shape. Where that says little, the format's `usual` axis stands.
pub(crate) fn guess(meshes: &[MeshData], instances: &Instances, primitive_count: u64, usual: Up) -> Guess {
    let mut samples = sample_surface(meshes, instances, (primitive_count as usize / SAMPLES).max(1));
    let inliers = subject::inlier_bounds(&Vec::from_iter(samples.iter().map(|sample| sample.point)));
    samples.retain(|sample| inliers.contains(sample.point));

    // Under about 0.5 either way, the shape says little.
    let bounds = Bounds::of(samples.iter().map(|sample| sample.point));
    let area = samples.iter().map(|sample| sample.normal.length()).sum::<f64>().max(f64::MIN_POSITIVE);
    let z_over_y = if samples.is_empty() {
        0.0
    } else {
        evidence(&samples, bounds, area, 2, 1) - evidence(&samples, bounds, area, 1, 2)
    };
    let margin = z_over_y + if usual == Up::Z { PRIOR_IF_USUALLY_Z } else { PRIOR_IF_USUALLY_Y };
    Guess { up: if margin > 0.0 { Up::Z } else { Up::Y }, is_uncertain: margin.abs() < MIN_CERTAIN_MARGIN }
}

/// The corners of one primitive in every `stride`.
fn sample_surface(meshes: &[MeshData], instances: &Instances, stride: usize) -> Vec<Sample> {
    let mut samples = Vec::new();
    for (&mesh, transform) in instances.meshes().iter().zip(instances.transforms()) {
        let mesh = &meshes[mesh as usize];
        let point = |&index: &u32| transform.transform_point3(mesh.positions[index as usize].as_dvec3());
        let vertex_normal = |index: u32| {
            mesh.normals.get(index as usize).map_or(DVec3::ZERO, |normal| normal.as_dvec3().normalize_or_zero())
        };
        for corners in mesh.indices.chunks_exact(mesh.topology.corners()).step_by(stride) {
            let normal = match corners {
                [a, b, c] => (point(b) - point(a)).cross(point(c) - point(a)),
                _ => vertex_normal(corners[0]),
            };
            samples.extend(corners.iter().map(|corner| Sample { point: point(corner), normal }));
        }
    }
    samples
}

/// How much the shape suggests that `axis` points up. X and `depth_axis` are then horizontal.
fn evidence(samples: &[Sample], bounds: Bounds, area: f64, axis: usize, depth_axis: usize) -> f64 {
    let points = || samples.iter().map(|sample| sample.point);

    let size = bounds.size();
    let height = |point: DVec3| (point[axis] - bounds.min[axis]) / size[axis].max(f64::MIN_POSITIVE);

    // Things stand on a base that is wider than their top, and authors put that base at zero.
    let width_at = |level: f64| {
        let slab = points().filter(|&point| (height(point) - level).abs() < SLAB_THICKNESS);
        let span = Bounds::of(slab).size() / size;
        if span.x > 0.0 && span[depth_axis] > 0.0 { (span.x * span[depth_axis]).sqrt() } else { 0.0 }
    };
    let base = width_at(0.0) - TOP_WEIGHT * width_at(1.0);
    let grounded = f64::from(bounds.min[axis].abs() < HEIGHT_TOLERANCE * size[axis]);

    // Terrain and scans are open below, so on the whole they face up.

    let facing_up = samples.iter().map(|sample| sample.normal[axis]).sum::<f64>() / area;

    // Nothing is its own mirror image from top to bottom, but most things are from side to side.
    let mean_height = points().map(height).sum::<f64>() / samples.len() as f64;
    let symmetric = f64::from((mean_height - 0.5).abs() < HEIGHT_TOLERANCE);

    BASE_WEIGHT * base + GROUNDED_WEIGHT * grounded + FACING_UP_WEIGHT * facing_up - SYMMETRY_WEIGHT * symmetric
}
