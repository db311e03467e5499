//! A scene's BVH on the device, in render space: flat where it can be, and otherwise in two levels.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::{Bounds, Bvh, BvhNode, FlatBvh, Geometry, PlacedTriangle, Scene, visibility};
use belvedere_shaders::constants::{TRACE_STACK, TRIANGLE_BIAS};
use glam::{Vec3, Vec3Swizzles, Vec4};

use crate::gpu::{BUILD_INPUT, Buffer};
use crate::{Device, Error, RenderSpace};

// A ray holds one entry for each level of both trees, and one for the rest of a top-level leaf.
const _: () = assert!(TRACE_STACK as usize > 2 * Bvh::MAX_DEPTH + 1);

/// Marks the last instance of a leaf of the top level. The shader takes them one at a time, until it meets this.
const LAST_IN_LEAF: u32 = 1 << 31;

/// A flat tree over this many triangles is built in under a tenth of a second.
const QUICK_TRIANGLES: u64 = 250_000;
/// A larger one is built only if a ray through the subject enters this many instances' boxes on average.
const MUCH_OVERLAP: f64 = 2.0;

/// Whether a job's rays would win back the time to build a flat tree.
pub fn flattening_pays(scene: &Scene) -> bool {
    // The chance that a ray enters a box goes with its surface.
    let surface = |bounds: Bounds| if bounds.is_empty() { 0.0 } else { bounds.size().dot(bounds.size().yzx()) };
    let entered: f64 =
        scene.instance_bounds().iter().map(|&bounds| surface(bounds.intersection(scene.subject()))).sum();
    scene.instances().len() > 1
        && (scene.primitive_count() <= QUICK_TRIANGLES || entered >= MUCH_OVERLAP * surface(scene.subject()))
}

/// One tree, or one level of trees.
pub struct DeviceBvh {
    pub nodes: Buffer,
    pub items: Buffer,
}

/// A number among floats.
fn biased(number: u32) -> f32 {
    f32::from_bits(number + TRIANGLE_BIAS)
}

impl DeviceBvh {
    fn new<T: bytemuck::Pod>(device: &Arc<Device>, nodes: &[BvhNode], items: &[T]) -> Result<Self, Error> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
        let item_usage = if device.adapter.queries_rays { usage | BUILD_INPUT } else { usage };
        Ok(Self {
            nodes: Buffer::with_data(device, nodes, usage)?,
            items: Buffer::with_data(device, items, item_usage)?,
        })
    }

    /// Each item is a triangle's corners. Their fourth words are where it starts in the indices, its instance, and the
    /// side that is drawn: 1 for anticlockwise, -1 for clockwise and 0 for both.
    pub fn flat(device: &Arc<Device>, scene: &Scene, flat: &FlatBvh) -> Result<Self, Error> {
        let item = |&index: &u32| {
            let PlacedTriangle { corners: [a, b, c], instance, start, mirrored } = flat.triangles[index as usize];
            let mesh = &scene.geometry().meshes[scene.instances().meshes()[instance as usize] as usize];
            if scene.instances().masks()[instance as usize] & visibility::CAMERA == 0 || mesh.splats.is_some() {
                // No ray hits a point.
                return [Vec4::ZERO; 3];
            }
            let side = match (scene.materials()[mesh.material as usize].double_sided, mirrored) {
                (true, _) => 0.0,
                (false, true) => -1.0,
                (false, false) => 1.0,
            };
            [a.extend(biased(start)), b.extend(biased(instance)), c.extend(side)]
        };
        Self::new(device, &flat.tree.nodes, &Vec::from_iter(flat.tree.items.iter().map(item)))
    }

    /// Each item is a triangle's corners, which saves each test two dependent loads, and where it starts in the
    /// indices.
    pub fn bottom_level(device: &Arc<Device>, geometry: &Geometry) -> Result<Self, Error> {
        let corner = |start: u32, k: usize| geometry.positions[geometry.indices[start as usize + k] as usize];
        let item = |&start: &u32| [0, 1, 2].map(|k| corner(start, k).extend(biased(start)));
        Self::new(device, &geometry.bvh.nodes, &Vec::from_iter(geometry.bvh.items.iter().map(item)))
    }

    /// Each item is an instance.
    pub fn top_level(device: &Arc<Device>, scene: &Scene) -> Result<Self, Error> {
        let unit = RenderSpace::of(scene).unit;
        let mut tree = scene.top_level().clone();
        let scaled = |corner: Vec3| (corner.as_dvec3() / unit).as_vec3();
        for node in &mut tree.nodes {
            *node = BvhNode { min: scaled(node.min), max: scaled(node.max), ..*node };
            if node.count > 0 {
                tree.items[(node.first + node.count - 1) as usize] |= LAST_IN_LEAF;
            }
        }
        Self::new(device, &tree.nodes, &tree.items)
    }
}
