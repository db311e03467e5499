//! Normals and tangents for meshes that come without them.

use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::data::position_ids;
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
        self.share_vertices();
        if self.normals.iter().any(|normal| *normal != Vec3::ZERO)
            || !self.is_small_triangle_mesh()
            || self.indices.is_empty()
        {
            return self;
        }
        self.indices.truncate(self.indices.len() / 3 * 3);
        let normals = self.corner_normals();

        // A vertex keeps the normal of the latest corner that used it, and is copied for one that has another.
        let mut sources = Vec::with_capacity(self.positions.len());
        let mut kept = Vec::with_capacity(self.positions.len());
        let mut latest = vec![u32::MAX; self.positions.len()];
        let renumber = |(&index, normal): (&u32, Vec3)| {
            let latest = &mut latest[index as usize];
            if kept.get(*latest as usize) != Some(&normal) {
                *latest = kept.len() as u32;
                sources.push(index);
                kept.push(normal);
            }
            *latest
        };
        let indices = self.indices.iter().zip(normals).map(renumber).collect();
        Self { indices, normals: kept, ..self.part(&sources) }
    }

    /// For each corner, the mean of the faces at its position that meet its own gently.
    fn corner_normals(&self) -> Vec<Vec3> {
        let scale =
            self.positions.iter().filter(|p| p.is_finite()).fold(1e-30, |max, p| p.abs().max_element().max(max));
        let face = |corners: &[u32; 3]| {
            let [a, b, c] = corners.map(|index| self.positions[index as usize]);
            let area = ((b - a) / scale).cross((c - a) / scale);
            (area, area.normalize_or_zero())
        };
        let (faces, at_positions): (Vec<(Vec3, Vec3)>, _) =
            rayon::join(|| self.indices.as_chunks().0.par_iter().map(face).collect(), || FacesAtPositions::new(self));

        let normal = |(corner, &index): (usize, &u32)| {
            let own = [corner as u32 / 3];
            let neighbours = Some(at_positions.of(index)).filter(|faces| faces.len() <= MAX_NEIGHBOURS).unwrap_or(&own);
            // A neighbour may be wound the other way.
            let contribution = |&other: &u32| {
                let (area, unit_normal) = faces[other as usize];
                let cosine = unit_normal.dot(faces[corner / 3].1);
                (cosine.abs() >= MIN_SMOOTH_COSINE).then(|| area * cosine.signum())
            };
            neighbours.iter().filter_map(contribution).sum::<Vec3>().normalize_or_zero()
        };
        self.indices.par_iter().enumerate().map(normal).collect()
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

/// The faces that touch each of a mesh's distinct positions.
struct FacesAtPositions {
    /// Each vertex's position.
    ids: Vec<u32>,
    /// Where each position's faces start, and the end of the last.
    starts: Vec<u32>,
    faces: Vec<u32>,
}

impl FacesAtPositions {
    fn new(mesh: &MeshData) -> Self {
        let (count, ids) = position_ids(mesh.positions.iter().copied());
        let mut starts = vec![0; count + 1];
        mesh.indices.iter().for_each(|&index| starts[ids[index as usize] as usize] += 1);
        (0..count).for_each(|id| starts[id + 1] += starts[id]);
        let mut faces = vec![0; mesh.indices.len()];
        for (corner, &index) in mesh.indices.iter().enumerate().rev() {
            let start = &mut starts[ids[index as usize] as usize];
            *start -= 1;
            faces[*start as usize] = corner as u32 / 3;
        }
        Self { ids, starts, faces }
    }

    fn of(&self, vertex: u32) -> &[u32] {
        let id = self.ids[vertex as usize] as usize;
        &self.faces[self.starts[id] as usize..self.starts[id + 1] as usize]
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
