//! Normals and tangents for meshes that come without them.

use glam::{Vec3, Vec4};
use rayon::prelude::*;

use crate::{MeshData, Topology};

/// Past this many triangles a face is about a pixel, and neither smoothing nor exact tangents would show.
const MAX_TRIANGLES: usize = 2_000_000;
/// The cosine of 35°. Faces that meet more sharply keep their edge.
const MIN_SMOOTH_COSINE: f32 = 0.82;
/// The tip of a fan with more faces than this stays flat, which bounds the work.
const MAX_NEIGHBOURS: usize = 256;

impl MeshData {
    fn is_small_triangle_mesh(&self) -> bool {
        self.topology == Topology::Triangles && self.indices.len() <= MAX_TRIANGLES * 3
    }

    /// With smooth normals and sharp creases, unless it has normals. Its indices must be in range.
    pub(crate) fn with_smooth_normals(mut self) -> Self {
        if self.normals.iter().any(|normal| *normal != Vec3::ZERO)
            || !self.is_small_triangle_mesh()
            || self.indices.is_empty()
        {
            return self;
        }
        self.unweld();
        let scale =
            self.positions.iter().filter(|p| p.is_finite()).fold(1e-30, |max, p| p.abs().max_element().max(max));
        let face = |&[a, b, c]: &[Vec3; 3]| ((b - a) / scale).cross((c - a) / scale);
        let faces: Vec<Vec3> = self.positions.as_chunks().0.iter().map(face).collect();
        let unit_normals: Vec<Vec3> = faces.iter().map(|face| face.normalize_or_zero()).collect();

        let position_key = |&corner: &u32| (self.positions[corner as usize] + Vec3::ZERO).to_array().map(f32::to_bits);
        let mut corners: Vec<u32> = (0..faces.len() as u32 * 3).collect();
        corners.par_sort_by_cached_key(position_key);

        let mut normals = vec![Vec3::ZERO; self.positions.len()];
        for group in corners.chunk_by(|a, b| position_key(a) == position_key(b)) {
            for &corner in group {
                let own = unit_normals[corner as usize / 3];
                let neighbours = if group.len() <= MAX_NEIGHBOURS { group } else { std::slice::from_ref(&corner) };
                // A neighbour may be wound the other way.
                let contribution = |&other: &u32| {
                    let cosine = unit_normals[other as usize / 3].dot(own);
                    (cosine.abs() >= MIN_SMOOTH_COSINE).then(|| faces[other as usize / 3] * cosine.signum())
                };
                normals[corner as usize] = neighbours.iter().filter_map(contribution).sum::<Vec3>().normalize_or_zero();
            }
        }
        Self { normals, ..self }
    }

    /// Adds MikkTSpace tangents for a set of texture coordinates, unless it has tangents. Where this cannot, the
    /// shader derives them.
    pub(crate) fn add_tangents(&mut self, uv_set: usize) {
        if self.tangents.is_empty()
            && !self.normals.is_empty()
            && !self.uvs[uv_set].is_empty()
            && self.is_small_triangle_mesh()
        {
            self.unweld();
            self.tangents = vec![Vec4::ZERO; self.positions.len()];
            // Its error type has no values.
            let _ = bevy_mikktspace::generate_tangents(&mut TangentInput { mesh: self, uv_set });
        }
    }
}

/// An unwelded mesh, as MikkTSpace reads it.
struct TangentInput<'a> {
    mesh: &'a mut MeshData,
    uv_set: usize,
}

impl bevy_mikktspace::Geometry for TangentInput<'_> {
    fn num_faces(&self) -> usize {
        self.mesh.positions.len() / 3
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.positions[face * 3 + corner].into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.normals[face * 3 + corner].normalize_or_zero().into()
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        let uv = self.mesh.uvs[self.uv_set][face * 3 + corner];
        if uv.is_finite() { [uv.x, 1.0 - uv.y] } else { [0.0; 2] }
    }

    fn set_tangent(&mut self, space: Option<bevy_mikktspace::TangentSpace>, face: usize, corner: usize) {
        self.mesh.tangents[face * 3 + corner] = space.map_or(Vec4::ZERO, |space| space.tangent_encoded().into());
    }
}
