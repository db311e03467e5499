//! One tree over every placed triangle.
//!
//! Exporters split a world by material, so the boxes of its instances overlap nearly everywhere, and a ray through the
//! two-level BVH walks most of their trees in turn. A flat tree is walked once. It costs memory for every copy of a
//! mesh and must be built again when an instance moves, so it serves only work with many rays.

use glam::Vec3;

use super::binary::{Aabb, Bvh};

const MAX_LEAF_TRIANGLES: u32 = 4;

/// A triangle where an instance has put it.
#[derive(Clone, Copy, Debug)]
pub struct PlacedTriangle {
    /// Relative to [`crate::Scene::origin`], in radii of the subject, and in the mesh's order.
    pub corners: [Vec3; 3],
    /// The instance.
    pub instance: u32,
    /// Where it starts in the geometry's indices.
    pub start: u32,
    /// The instance is mirrored, so the corners run clockwise from the front.
    pub mirrored: bool,
}

/// The triangles of every instance that is not hidden, under one tree.
#[derive(Debug)]
pub struct FlatBvh {
    /// Its root is node 0, and its items index `triangles`.
    pub tree: Bvh,
    /// At least one.
    pub triangles: Vec<PlacedTriangle>,
}

impl FlatBvh {
    /// Scenes that place more triangles keep to the two-level BVH. This many take about 300 MB.
    pub const MAX_TRIANGLES: u64 = 2_000_000;

    pub(crate) fn new(triangles: Vec<PlacedTriangle>) -> Self {
        let boxes: Vec<Aabb> = triangles.iter().map(|triangle| Aabb::of_triangle(triangle.corners)).collect();
        Self { tree: Bvh::build(&boxes, MAX_LEAF_TRIANGLES, |triangle| triangle), triangles }
    }
}
