//! The `trace` back end's tables and dispatch.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::{Bvh, BvhNode, Geometry, Scene, visibility};
use belvedere_shaders::constants::{TRACE_STACK, TRIANGLE_BIAS};
use belvedere_shaders::{InstanceRecord, TRACE, TraceConstants};
use glam::{DAffine3, DMat4, DVec3};

use crate::gpu::{self, Buffer, Compute, DescriptorSets, Image, ImageSpec, Placement};
use crate::view::{NEAR, rows};
use crate::{Device, Error, Renderer, Space};

// A ray holds one entry for each level of both trees, and one for the rest of a top-level leaf.
const _: () = assert!(TRACE_STACK as usize > 2 * Bvh::MAX_DEPTH + 1);

/// One level of the BVH on the device.
pub struct DeviceBvh {
    nodes: Buffer,
    items: Buffer,
}

impl DeviceBvh {
    fn new<T: bytemuck::Pod>(device: &Arc<Device>, nodes: &[BvhNode], items: &[T]) -> Result<Self, Error> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
        Ok(Self { nodes: Buffer::with_data(device, nodes, usage)?, items: Buffer::with_data(device, items, usage)? })
    }

    /// The bottom level. Its leaves hold their triangles' corners, which saves each test two dependent loads.
    pub fn of_triangles(device: &Arc<Device>, geometry: &Geometry) -> Result<Self, Error> {
        let corner = |start: u32, k: usize| geometry.positions[geometry.indices[start as usize + k] as usize];
        let triangle = |&start: &u32| [0, 1, 2].map(|k| corner(start, k).extend(f32::from_bits(start + TRIANGLE_BIAS)));
        Self::new(device, &geometry.bvh.nodes, &Vec::from_iter(geometry.bvh.items.iter().map(triangle)))
    }
}

/// The instance table and the top level of the BVH, in render space.
struct TopLevel {
    tree: DeviceBvh,
    instances: Buffer,
}

impl TopLevel {
    fn new(renderer: &Renderer, scene: &Scene) -> Result<Self, Error> {
        let (space, instances) = (Space::of(scene), scene.instances());
        let mut tree = scene.top_level().clone();
        for node in &mut tree.nodes {
            let scaled = |corner: glam::Vec3| (corner.as_dvec3() / space.unit).as_vec3();
            *node = BvhNode { min: scaled(node.min), max: scaled(node.max), ..*node };
            if node.count > 0 {
                // The shader takes a leaf's instances one at a time, until it meets this mark.
                tree.items[(node.first + node.count - 1) as usize] |= 1 << 31;
            }
        }
        let scene_from_render =
            DAffine3::from_translation(space.origin) * DAffine3::from_scale(DVec3::splat(space.unit));
        let record = |i: usize| {
            let mesh = &scene.geometry().meshes[instances.meshes()[i] as usize];
            InstanceRecord {
                mesh_from_render: rows((scene.inverse_transforms()[i] * scene_from_render).into()),
                render_from_mesh: rows(DMat4::from_mat3(instances.transforms()[i].matrix3 / space.unit)),
                root: mesh.root_node.filter(|_| instances.masks()[i] & visibility::CAMERA != 0).unwrap_or(u32::MAX),
                material: mesh.material,
                features: renderer.variants.of(instances.meshes()[i]).0.features,
                textures: renderer.variants.of(instances.meshes()[i]).0.textures,
            }
        };
        let records: Vec<_> = (0..instances.len()).map(record).collect();
        Ok(Self {
            tree: DeviceBvh::new(&renderer.device, &tree.nodes, &tree.items)?,
            instances: Buffer::with_data(&renderer.device, &records, vk::BufferUsageFlags::STORAGE_BUFFER)?,
        })
    }
}

pub struct Tracer {
    pipeline: Arc<Compute<TraceConstants>>,
    arrays: DescriptorSets,
    top: TopLevel,
    /// The scene's revision that `top` shows.
    revision: u64,
    /// The rays' depths, on their way to the image that lines and points are tested against.
    depths: Option<Buffer>,
}

impl Tracer {
    /// With a `depth` image, tracing fills it.
    pub fn new(renderer: &Renderer, scene: &Scene, is_final: bool, depth: Option<&Image>) -> Result<Self, Error> {
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let bytes = |ImageSpec { size: [width, height], layers, .. }| (width * height * layers) as usize * 4;
        let (layouts, (arrays, present)) = (&renderer.kit.layouts, renderer.materials.all_arrays());
        let features = renderer.variants.features() | renderer.features(is_final);
        Ok(Self {
            pipeline: renderer.kit.compute(
                TRACE,
                &[&layouts.lighting, &layouts.canvas, &layouts.arrays],
                &[
                    features,
                    renderer.variants.textures(),
                    present,
                    renderer.device.adapter.filters_anisotropically().into(),
                ],
            )?,
            arrays: DescriptorSets::new(&layouts.arrays, &[arrays])?,
            top: TopLevel::new(renderer, scene)?,
            revision: scene.revision(),
            depths: depth
                .map(|depth| Buffer::new(&renderer.device, bytes(depth.spec), usage, Placement::Device))
                .transpose()?,
        })
    }

    /// Follows a change in the instance table. The upload waits for earlier work, so the old tables are then free.
    pub fn update(&mut self, renderer: &Renderer, scene: &Scene) -> Result<(), Error> {
        if self.revision != scene.revision() {
            (self.top, self.revision) = (TopLevel::new(renderer, scene)?, scene.revision());
        }
        Ok(())
    }

    /// Fills the canvas of `sets` for `views` views of `size` samples.
    pub fn record(
        &self,
        cmd: vk::CommandBuffer,
        renderer: &Renderer,
        sets: &[vk::DescriptorSet; 2],
        size: [u32; 2],
        views: u32,
        depth: Option<&Image>,
    ) {
        let bottom = renderer.bottom_level.as_ref().expect("a renderer that traces has uploaded its BVH");
        let [positions, normals, tangents, uvs, colors] = renderer.geometry.streams().map(Buffer::address);
        let constants = TraceConstants {
            top_nodes: self.top.tree.nodes.address(),
            top_items: self.top.tree.items.address(),
            instances: self.top.instances.address(),
            nodes: bottom.nodes.address(),
            triangles: bottom.items.address(),
            indices: renderer.geometry.indices.address(),
            positions,
            normals,
            tangents,
            uvs,
            colors,
            materials: renderer.materials.table.address(),
            depths: self.depths.as_ref().map_or(0, Buffer::address),
            size,
            near: NEAR as f32,
            has_geometry: (self.top.tree.nodes.size > 0).into(),
        };
        self.pipeline.dispatch_pixels(cmd, &[sets[0], sets[1], self.arrays.sets[0]], &constants, size, views);
        if let Some((depth, depths)) = depth.zip(self.depths.as_ref()) {
            gpu::barrier(&renderer.device, cmd);
            depth.copy_from(cmd, depths, &[depth.region(0, size, 0..views)]);
        }
    }
}
