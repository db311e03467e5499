//! A mesh, or Gaussian splats, in an engine's memory.

use std::ffi::c_void;

use belvedere::glam::Vec3;
use belvedere::scene::{MeshData, Splat, SplatData, Topology, limits};
use bytemuck::Pod;

use crate::input::{flags, given, one_of, set};
use crate::memory::{INDEX_BYTES, SPLAT_BYTES, VERTEX_BYTES};
use crate::status::{Result, usage};

const MAX_STRIDE: usize = 1 << 16;

/// One attribute of every vertex, as floats.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BvStream {
    /// The first vertex's. Null if the mesh lacks the attribute.
    pub data: *const c_void,
    /// Bytes from one vertex to the next. By default they are packed.
    pub stride: usize,
}

pub const BV_TRIANGLES: u32 = 0;
pub const BV_LINES: u32 = 1;
pub const BV_POINTS: u32 = 2;
/// Indices are uint16_t, not uint32_t.
pub const BV_MESH_SHORT_INDICES: u32 = 1;
/// Triangles face the side from which they run clockwise, in right-handed axes. Not for a left-handed engine,
/// whose transforms mirror instead.
pub const BV_MESH_CLOCKWISE: u32 = 2;
/// The splats were trained with anti-aliasing.
pub const BV_SPLATS_ANTIALIASED: u32 = 1;

#[repr(C)]
pub struct BvMeshDesc {
    pub size: usize,
    pub vertex_count: usize,
    /// Three floats.
    pub positions: BvStream,
    /// Three. Without them, faces are flat.
    pub normals: BvStream,
    /// Four, the last the bitangent's sign. Without them, MikkTSpace's are made where needed.
    pub tangents: BvStream,
    /// Two in each set, from the image's top left corner.
    pub uvs: [BvStream; 2],
    /// Four, which multiply the base colour.
    pub colors: BvStream,
    /// By default, the vertices in order.
    pub indices: *const c_void,
    pub index_count: usize,
    /// BV_TRIANGLES, BV_LINES or BV_POINTS.
    pub topology: u32,
    /// By default, clay.
    pub material: u32,
    /// BV_MESH_ bits.
    pub flags: u32,
}

#[repr(C)]
pub struct BvSplatsDesc {
    pub size: usize,
    pub count: usize,
    /// Three floats.
    pub positions: BvStream,
    /// Three standard deviations.
    pub scales: BvStream,
    /// A quaternion, with its real part last.
    pub rotations: BvStream,
    /// Four: sRGB, and the opacity.
    pub colors: BvStream,
    /// For each splat, the red, green and blue of each coefficient of its spherical harmonics, from degree 1. Packed.
    pub harmonics: *const f32,
    /// 0, 3, 8 or 15.
    pub coefficient_count: usize,
    /// BV_SPLATS_ bits.
    pub flags: u32,
}

impl BvStream {
    unsafe fn read<T: Pod>(self, count: usize) -> Result<Vec<T>> {
        let stride = set(self.stride).unwrap_or(size_of::<T>());
        match stride {
            _ if self.data.is_null() => Ok(Vec::new()),
            _ if !(size_of::<T>()..=MAX_STRIDE).contains(&stride) => {
                Err(usage(format!("a stride of {stride} bytes does not suit values of {}", size_of::<T>())))
            }
            _ => Ok((0..count).map(|index| self.data.byte_add(index * stride).cast::<T>().read_unaligned()).collect()),
        }
    }
}

impl BvMeshDesc {
    /// Checks the counts, and says what the mesh will take.
    pub(crate) fn bytes(&self) -> Result<u64> {
        limits::VERTICES.check(self.vertex_count as u64)?;
        limits::INDICES.check(self.index_count as u64)?;
        Ok(self.vertex_count as u64 * VERTEX_BYTES
            + set(self.index_count).unwrap_or(self.vertex_count) as u64 * INDEX_BYTES)
    }

    /// A copy, with no material yet.
    pub(crate) unsafe fn read(&self) -> Result<MeshData> {
        let [is_short, is_clockwise] = flags(self.flags)?;
        let count = self.vertex_count;
        let topology =
            one_of(self.topology, &[Topology::Triangles, Topology::Lines, Topology::Points], "the topology")?;
        given(self.positions.data.cast::<u8>(), "the stream of positions")?;
        let stream = BvStream { data: self.indices, stride: 0 };
        let mut indices = match (self.indices.is_null(), self.index_count) {
            (true, 0) => (0..count as u32).collect(),
            (true, _) => return Err(usage("the indices are null")),
            (false, count) if is_short => stream.read::<u16>(count)?.into_iter().map(u32::from).collect(),
            (false, count) => stream.read::<u32>(count)?,
        };
        if indices.is_empty() || indices.len() % topology.corners() != 0 {
            return Err(usage(format!(
                "a mesh has {} indices, and needs a positive multiple of {}",
                indices.len(),
                topology.corners()
            )));
        }
        if is_clockwise {
            indices.chunks_exact_mut(topology.corners()).for_each(<[u32]>::reverse);
        }
        Ok(MeshData {
            topology,
            indices,
            positions: self.positions.read(count)?,
            normals: self.normals.read(count)?,
            tangents: self.tangents.read(count)?,
            uvs: [self.uvs[0].read(count)?, self.uvs[1].read(count)?],
            colors: self.colors.read(count)?,
            material: 0,
        })
    }
}

impl BvSplatsDesc {
    /// Checks the counts, and says what the splats will take.
    pub(crate) fn bytes(&self) -> Result<u64> {
        limits::SPLATS.check(self.count as u64)?;
        match [0, 3, 8, 15].contains(&self.coefficient_count) && self.count > 0 {
            true => Ok(self.count as u64 * SPLAT_BYTES),
            false => Err(usage("splats need a positive count, and 0, 3, 8 or 15 coefficients")),
        }
    }

    /// A copy.
    pub(crate) unsafe fn read(&self) -> Result<SplatData> {
        for stream in [self.positions, self.scales, self.rotations, self.colors] {
            given(stream.data.cast::<u8>(), "a stream of the splats")?;
        }
        if self.coefficient_count > 0 {
            given(self.harmonics, "the pointer to the harmonics")?;
        }
        let [is_antialiased] = flags(self.flags)?;
        let shapes = self.scales.read(self.count)?.into_iter().zip(self.rotations.read(self.count)?);
        let splat = |((position, (scale, rotation)), [red, green, blue, opacity]): (_, [f32; 4])| Splat {
            position,
            scale,
            rotation,
            color: Vec3::new(red, green, blue),
            opacity,
        };
        Ok(SplatData {
            splats: self
                .positions
                .read(self.count)?
                .into_iter()
                .zip(shapes)
                .zip(self.colors.read(self.count)?)
                .map(splat)
                .collect(),
            harmonics: BvStream { data: self.harmonics.cast(), stride: 0 }.read(self.count * self.coefficient_count)?,
            is_antialiased,
        })
    }
}
