//! One tree over every placed triangle.
//!
//! Exporters split a world by material, so the boxes of its instances overlap nearly everywhere, and a ray through the
//! two-level BVH walks most of their trees in turn. A flat tree is walked once. It costs memory for every copy of a mesh
//! and must be built again when an instance moves, so it serves only work with many rays.

use glam::Vec3;
use rayon::prelude::*;

use crate::{Bvh, Scene};

/// Triangles in a leaf, at most.
const LEAF_TRIANGLES: u32 = 4;
/// Corners further out than this many radii are left to the two-level BVH: their products overflow f32.
const MAX_COORDINATE: f64 = 1e9;

/// A triangle where an instance has put it.
#[derive(Clone, Copy, Debug)]
pub struct PlacedTriangle {
    /// Relative to [`Scene::origin`], in radii of the subject, and in the mesh's order.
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

    /// `None` if the scene has no triangle, too many, or some that are too far away.
    pub(crate) fn new(scene: &Scene) -> Option<Self> {
        let _span = tracing::info_span!("flat BVH").entered();
        let geometry = scene.geometry();
        let instances = scene.instances();
        let origin = scene.origin();
        let radius = scene.subject().radius();
        let shown: Vec<u32> =
            scene.top_level().items.iter().copied().filter(|&i| instances.masks()[i as usize] != 0).collect();
        let is_near = |&instance: &u32| {
            let bounds = scene.instance_bounds()[instance as usize];
            (bounds.center().distance(origin) + bounds.radius()) / radius < MAX_COORDINATE
        };
        if shown.is_empty() || scene.primitive_count() > Self::MAX_TRIANGLES || !shown.iter().all(is_near) {
            return None;
        }

        let place = |&instance: &u32| {
            let mesh = &geometry.meshes[instances.meshes()[instance as usize] as usize];
            let transform = &instances.transforms()[instance as usize];
            let mirrored = transform.matrix3.determinant() < 0.0;
            let corner = move |index: u32| {
                let position = geometry.positions[geometry.indices[index as usize] as usize].as_dvec3();
                ((transform.transform_point3(position) - origin) / radius).as_vec3()
            };
            (mesh.first_index..mesh.first_index + mesh.index_count).step_by(3).map(move |start| PlacedTriangle {
                corners: [start, start + 1, start + 2].map(corner),
                instance,
                start,
                mirrored,
            })
        };
        let triangles: Vec<PlacedTriangle> = shown.par_iter().flat_map_iter(place).collect();
        let bounds = |&PlacedTriangle { corners: [a, b, c], .. }: &PlacedTriangle| (a.min(b).min(c), a.max(b).max(c));
        let boxes: Vec<_> = triangles.iter().map(bounds).collect();
        Some(Self { tree: Bvh::build(&boxes, LEAF_TRIANGLES, |triangle| triangle), triangles })
    }
}
