//! Prepares a mesh for the geometry table: welds and reorders its vertices, and builds its clusters and its BVH.

use glam::Vec3;

use super::cluster::{self, Cluster};
use super::data::{MeshData, Topology, Vertex};
use crate::bvh::binary::{Aabb, Bvh};

/// How many outermost vertices a mesh keeps: two along each axis and each diagonal of a cube and its faces.
pub const EXTREME_POINTS: usize = 26;
const MAX_LEAF_TRIANGLES: u32 = 4;

/// A mesh with its trees built, numbered from zero. Meshes are prepared in parallel and then appended in order.
#[derive(Default)]
pub struct PreparedMesh {
    pub topology: Topology,
    pub material: u32,
    pub vertices: Vec<Vertex>,
    /// Full detail, and then the coarser levels.
    pub indices: Vec<u32>,
    /// At full detail.
    pub index_count: usize,
    pub clusters: Vec<Cluster>,
    pub bvh: Bvh,
}

impl PreparedMesh {
    /// Only one that `is_drawn` gets clusters.
    pub fn new(data: MeshData, is_drawn: bool) -> Self {
        let MeshData { topology, material, .. } = data;
        if data.indices.is_empty() {
            return Self { topology, material, ..Self::default() };
        }
        let (vertices, mut indices) = data.welded();
        drop(data);
        cluster::sort_spatially(&mut indices, &vertices, topology);
        let mut vertices = in_order_of_use(&mut indices, &vertices);
        if topology == Topology::Points {
            cluster::measure_spacing(&indices, &mut vertices);
        }
        let index_count = indices.len();

        let triangles = if topology == Topology::Triangles { indices.as_chunks::<3>().0 } else { &[] };
        let corners = triangles.iter().map(|triangle| triangle.map(|i| vertices[i as usize].position));
        let boxes: Vec<Aabb> = corners.map(Aabb::of_triangle).collect();
        let (clusters, bvh) = rayon::join(
            || if is_drawn { cluster::build(&mut indices, &vertices, topology) } else { Vec::new() },
            || Bvh::build(&boxes, MAX_LEAF_TRIANGLES, |triangle| triangle * 3),
        );
        Self { topology, material, vertices, indices, index_count, clusters, bvh }
    }

    /// Its [`EXTREME_POINTS`] outermost vertices, or none if it is empty.
    pub fn extreme_points(&self) -> Vec<Vec3> {
        #[derive(Clone, Copy)]
        struct Extreme {
            projection: f32,
            position: Vec3,
        }
        let Some(first) = self.vertices.first() else { return Vec::new() };
        let directions: [Vec3; EXTREME_POINTS / 2] =
            std::array::from_fn(|i| Vec3::from([i % 3, i / 3 % 3, i / 9].map(|digit| digit as f32)) - 1.0);
        let project = |position: Vec3, direction: Vec3| Extreme { projection: direction.dot(position), position };

        let mut ends = directions.map(|direction| [project(first.position, direction); 2]);
        for vertex in &self.vertices {
            for ([low, high], direction) in ends.iter_mut().zip(directions) {
                let candidate = project(vertex.position, direction);
                if candidate.projection < low.projection {
                    *low = candidate;
                } else if candidate.projection > high.projection {
                    *high = candidate;
                }
            }
        }
        ends.as_flattened().iter().map(|end| end.position).collect()
    }
}

/// Renumbers vertices by first use, so that a cluster's vertices lie together.
fn in_order_of_use(indices: &mut [u32], vertices: &[Vertex]) -> Vec<Vertex> {
    let mut ordered = Vec::with_capacity(vertices.len());
    let mut remap = vec![u32::MAX; vertices.len()];
    for index in indices {
        let new_index = &mut remap[*index as usize];
        if *new_index == u32::MAX {
            *new_index = ordered.len() as u32;
            ordered.push(vertices[*index as usize]);
        }
        *index = *new_index;
    }
    ordered
}
