//! The instance table and the BVH that rays walk.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::{Scene, visibility};
use belvedere_shaders::InstanceRecord;
use belvedere_shaders::constants::FEATURE_NO_SHADOW;
use glam::{DAffine3, DMat4, DVec3};

use crate::gpu::{Acceleration, Buffer};
use crate::resources::bvh::DeviceBvh;
use crate::view::camera_view::rows;
use crate::{Error, RenderSpace, Renderer};

/// What rays need of one revision of the instance table.
pub struct InstanceTables {
    /// The flat BVH, or the bottom level.
    pub triangles: Arc<DeviceBvh>,
    /// Unless the BVH is flat.
    pub top_level: Option<DeviceBvh>,
    /// The driver's tree over a flat BVH's triangles, if paths use ray queries.
    pub acceleration: Option<Acceleration>,
    pub instances: Buffer,
    pub revision: u64,
}

impl InstanceTables {
    pub fn new(renderer: &Renderer, scene: &Scene, is_final: bool) -> Result<Self, Error> {
        let for_paths = is_final && renderer.traces_paths();
        let space = RenderSpace::of(scene);
        let instances = scene.instances();
        let scene_from_render =
            DAffine3::from_translation(space.origin) * DAffine3::from_scale(DVec3::splat(space.unit));
        let light = for_paths.then(|| renderer.scene_light(scene));
        let stops_light = |i: usize| light.as_ref().is_none_or(|light| light.occluders[i].stops_light);
        let record = |i: usize| {
            let mesh = &scene.geometry().meshes[instances.meshes()[i] as usize];
            InstanceRecord {
                mesh_from_render: rows((scene.inverse_transforms()[i] * scene_from_render).into()),
                render_from_mesh: rows(DMat4::from_mat3(instances.transforms()[i].matrix3 / space.unit)),
                root: mesh
                    .root_node
                    .filter(|_| instances.masks()[i] & visibility::CAMERA != 0 && mesh.splats.is_none())
                    .unwrap_or(u32::MAX),
                material: mesh.material,
                features: renderer.variants.of(instances.meshes()[i]).features
                    | if stops_light(i) { 0 } else { FEATURE_NO_SHADOW },
                textures: renderer.variants.of(instances.meshes()[i]).textures,
            }
        };
        let records: Vec<_> = (0..instances.len()).map(record).collect();
        let (triangles, top_level) = match renderer.flat_bvh(scene) {
            Some(flat) => (flat, None),
            None => (renderer.bottom_level(scene)?, Some(DeviceBvh::top_level(&renderer.device, scene)?)),
        };
        let instances = Buffer::with_data(&renderer.device, &records, vk::BufferUsageFlags::STORAGE_BUFFER)?;
        let queries_rays =
            for_paths && renderer.device.adapter.queries_rays && top_level.is_none() && triangles.items.size > 0;
        let acceleration = queries_rays.then(|| Acceleration::new(&renderer.device, &triangles.items)).transpose()?;
        Ok(Self { triangles, top_level, acceleration, instances, revision: scene.revision() })
    }
}
