//! A mesh as an importer hands it over, and the validation that makes it safe to use.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::{Bounds, Error};

/// What a mesh's indices list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum Topology {
    #[default]
    Triangles,
    Lines,
    Points,
}

impl Topology {
    /// Indices in one primitive.
    pub fn corners(self) -> usize {
        match self {
            Self::Triangles => 3,
            Self::Lines => 2,
            Self::Points => 1,
        }
    }
}

/// One mesh with one material. An attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default)]
pub struct MeshData {
    /// What `indices` lists.
    pub topology: Topology,
    /// Triangles face the side from which they run anticlockwise.
    pub indices: Vec<u32>,
    /// In the mesh's own space.
    pub positions: Vec<Vec3>,
    /// Where absent or zero, faces are shaded flat.
    pub normals: Vec<Vec3>,
    /// With the bitangent's sign in `w`. Where absent, they follow from the texture coordinates.
    pub tangents: Vec<Vec4>,
    /// Two sets of texture coordinates, with the origin at the top left.
    pub uvs: [Vec<Vec2>; 2],
    /// Linear; multiplies the base colour.
    pub colors: Vec<Vec4>,
    /// An index from [`crate::SceneBuilder::add_material`].
    pub material: u32,
}

/// A vertex in its stored precision, interleaved so that equal ones can be found by their bytes.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: [i16; 4],
    pub tangent: [i16; 4],
    pub uvs: [Vec2; 2],
    pub color: [u16; 4],
}

impl MeshData {
    /// Stores `positions` about a point among them, so that f32 holds them far from the origin, and returns the
    /// transform that puts them back.
    pub fn set_positions(&mut self, positions: Vec<DVec3>) -> DAffine3 {
        let bounds = Bounds::of(positions.iter().copied().filter(|point| point.is_finite()));
        // A mesh round the origin loses nothing, and its middle may be that of a distant outlier.
        let origin = bounds.nearest_to_origin();
        self.positions = positions.into_iter().map(|point| (point - origin).as_vec3()).collect();
        DAffine3::from_translation(origin)
    }

    /// Gives each index a vertex of its own. The indices must be in range.
    pub(crate) fn unweld(&mut self) {
        if !self.is_unwelded() {
            *self = self.part(&self.indices);
        }
    }

    fn is_unwelded(&self) -> bool {
        self.indices.iter().copied().eq(0..self.positions.len() as u32)
    }

    /// If each corner has a vertex of its own, lets it share an equal one that was met shortly before. That is most of what
    /// welding does, in a tenth of the time, and shrinks the work of every later step.
    pub(crate) fn share_vertices(&mut self) {
        const MAX_RECENT: usize = 1 << 16;
        if self.topology != Topology::Triangles || !self.is_unwelded() {
            return;
        }
        let is_equal = |a: usize, b: usize| {
            self.positions[a] == self.positions[b]
                && self.normals.get(a) == self.normals.get(b)
                && self.uvs.iter().all(|set| set.get(a) == set.get(b))
                && self.colors.get(a) == self.colors.get(b)
                && self.tangents.get(a) == self.tangents.get(b)
        };
        // By a hash of its position: a corner, and the vertex that it got.
        let mut recent = vec![(0, 0); self.positions.len().next_power_of_two().min(MAX_RECENT)];
        let mask = recent.len() - 1;
        let mut sources = Vec::new();
        let vertex = |(corner, position): (usize, &Vec3)| {
            let slot = &mut recent[FxBuildHasher.hash_one(position.to_array().map(f32::to_bits)) as usize & mask];
            if corner == 0 || !is_equal(slot.0 as usize, corner) {
                *slot = (corner as u32, sources.len() as u32);
                sources.push(corner as u32);
            }
            slot.1
        };
        let indices = self.positions.iter().enumerate().map(vertex).collect();
        *self = Self { indices, ..self.part(&sources) };
    }

    /// A mesh with a vertex of its own for each of these `indices`, which must be in range.
    pub(crate) fn part(&self, indices: &[u32]) -> Self {
        fn gather<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
            if values.is_empty() { Vec::new() } else { indices.iter().map(|&index| values[index as usize]).collect() }
        }
        Self {
            indices: (0..indices.len() as u32).collect(),
            positions: gather(&self.positions, indices),
            normals: gather(&self.normals, indices),
            tangents: gather(&self.tangents, indices),
            uvs: self.uvs.each_ref().map(|set| gather(set, indices)),
            colors: gather(&self.colors, indices),
            ..*self
        }
    }

    /// Checks that the attributes agree in length and that the indices lie inside them.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let count = self.positions.len();
        let lengths =
            [self.normals.len(), self.tangents.len(), self.uvs[0].len(), self.uvs[1].len(), self.colors.len()];
        if let Some(length) = lengths.into_iter().find(|&length| length != 0 && length != count) {
            return Err(Error::Damaged(format!("a mesh has {count} positions and an attribute of {length} values")));
        }
        match self.indices.iter().find(|&&index| index as usize >= count) {
            Some(index) => Err(Error::Damaged(format!("index {index} is out of range in a mesh of {count} vertices"))),
            None => Ok(()),
        }
    }

    /// Removes primitives with a corner that is not a usable number, and counts them.
    pub(crate) fn drop_invalid(&mut self) -> usize {
        // Lengths are squared in f32, which overflows from 1.8e19.
        let usable = |index: &u32| self.positions[*index as usize].abs().cmplt(Vec3::splat(1e18)).all();
        let primitives = self.indices.chunks_exact(self.topology.corners());
        let total = primitives.len();
        self.indices = primitives.filter(|corners| corners.iter().all(usable)).flatten().copied().collect();
        total - self.indices.len() / self.topology.corners()
    }

    /// The distinct vertices in use, and indices into them.
    pub(crate) fn welded(&self) -> (Vec<Vertex>, Vec<u32>) {
        let snorm = |v: Vec3, w: f32| (v.normalize_or_zero().extend(w) * 32767.0).round().to_array().map(|c| c as i16);
        let uv = |set: &[Vec2], i: usize| set.get(i).copied().filter(|uv| uv.is_finite()).unwrap_or_default();
        let vertex = |i: usize| Vertex {
            position: self.positions[i],
            normal: self.normals.get(i).map_or([0; 4], |&normal| snorm(normal, 0.0)),
            tangent: self.tangents.get(i).map_or([0; 4], |tangent| snorm(tangent.truncate(), tangent.w.signum())),
            uvs: [uv(&self.uvs[0], i), uv(&self.uvs[1], i)],
            color: self.colors.get(i).map_or([u16::MAX; 4], |&c| (c * 65535.0).round().to_array().map(|c| c as u16)),
        };
        // Meshes often use a few vertices of a buffer that they share, so only those are packed.
        let used = match self.indices.len() < self.positions.len() {
            true => distinct(&self.indices),
            false => {
                let mut is_used = vec![false; self.positions.len()];
                self.indices.iter().for_each(|&index| is_used[index as usize] = true);
                (0..).zip(is_used).filter_map(|(index, is_used)| is_used.then_some(index)).collect()
            }
        };
        let vertices: Vec<Vertex> = used.par_iter().map(|&i| vertex(i as usize)).collect();
        let (count, remap) = meshopt::generate_vertex_remap(&vertices, None);
        let renumber = |index: &u32| match used.len() == self.positions.len() {
            true => remap[*index as usize],
            false => remap[used.partition_point(|other| other < index)],
        };
        (meshopt::remap_vertex_buffer(&vertices, count, &remap), self.indices.iter().map(renumber).collect())
    }
}

/// The distinct `indices`, in ascending order.
pub fn distinct(indices: &[u32]) -> Vec<u32> {
    let mut distinct = indices.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    distinct
}

/// How many distinct `positions` there are, and for each, the id that it shares with those equal to it.
pub fn position_ids(positions: impl Iterator<Item = Vec3>) -> (usize, Vec<u32>) {
    // They are compared by their bytes, and adding zero turns -0 into 0.
    let positions: Vec<Vec3> = positions.map(|position| position + Vec3::ZERO).collect();
    meshopt::generate_vertex_remap(&positions, None)
}
