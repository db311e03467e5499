//! Dispatches trace.comp.

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::{TRACE, TraceConstants};

use super::instance_tables::InstanceTables;
use crate::gpu::{
    self, Acceleration, Buffer, DescriptorSets, Image, ImageSpec, MemoryLocation, PixelWork, Recorder, cost,
};
use crate::view::camera_view::NEAR;
use crate::{Error, Renderer};

pub struct Tracer {
    arrays: DescriptorSets,
    tables: InstanceTables,
    is_final: bool,
    /// The rays' depths, on their way to the image that lines and points are tested against.
    depths: Option<Buffer>,
    /// If rays count their work, which they then write in place of their depths.
    counts: Option<Buffer>,
}

impl Tracer {
    /// With a `depth` image, tracing fills it.
    pub fn new(renderer: &Renderer, scene: &Scene, is_final: bool, depth: Option<&Image>) -> Result<Self, Error> {
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let bytes = |ImageSpec { size: [width, height], layers, .. }| (width * height * layers) as usize * 4;
        let depths = depth.map(|depth| Buffer::new(&renderer.device, bytes(depth.spec), usage, MemoryLocation::Device));
        Ok(Self {
            arrays: DescriptorSets::new(&renderer.cache.layouts.arrays, &[renderer.materials.all_arrays().0])?,
            tables: InstanceTables::new(renderer, scene, is_final)?,
            is_final,
            depths: depths.transpose()?,
            counts: None,
        })
    }

    /// From now on, up to this many `rays` count their work.
    pub fn count_work(&mut self, renderer: &Renderer, rays: usize) -> Result<(), Error> {
        let size = rays * size_of::<[u32; 4]>();
        let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        self.counts = Some(Buffer::new(&renderer.device, size, usage, MemoryLocation::Download)?);
        Ok(())
    }

    /// Each ray's steps, triangle tests, walks and texture reads. The work is done.
    pub fn counts(&self) -> &[[u32; 4]] {
        self.counts.as_ref().map_or(&[], |counts| bytemuck::cast_slice(counts.bytes()))
    }

    /// Follows a change in the instance table. The upload waits for earlier work, so the old tables are then free.
    pub fn update(&mut self, renderer: &Renderer, scene: &Scene) -> Result<(), Error> {
        if self.tables.revision != scene.revision() {
            self.tables = InstanceTables::new(renderer, scene, self.is_final)?;
        }
        Ok(())
    }

    /// Whether [`Tracer::constants`] are for a shader with ray queries.
    pub fn queries_rays(&self) -> bool {
        self.tables.acceleration.is_some()
    }

    /// The set of the texture arrays.
    pub fn arrays(&self) -> vk::DescriptorSet {
        self.arrays.sets[0]
    }

    /// The constants of hit.glsl and ray_scene.glsl, for a shader that needs these `features` beside the scene's.
    pub fn specialization(&self, renderer: &Renderer, features: u32) -> [u32; 6] {
        [
            renderer.variants.features() | renderer.features(self.is_final) | features,
            renderer.variants.textures(),
            renderer.materials.all_arrays().1,
            renderer.device.adapter.filters_anisotropically().into(),
            self.tables.top_level.is_none().into(),
            self.counts.is_some().into(),
        ]
    }

    /// For views of `size` samples.
    pub fn constants(&self, renderer: &Renderer, size: [u32; 2]) -> TraceConstants {
        let InstanceTables { triangles, top_level, acceleration, instances, .. } = &self.tables;
        let first = top_level.as_ref().unwrap_or(triangles);
        let [positions, normals, tangents, uvs, colors] = renderer.geometry.streams().map(Buffer::address);
        TraceConstants {
            top_nodes: acceleration.as_ref().map_or(first.nodes.address(), Acceleration::address),
            top_items: first.items.address(),
            instances: instances.address(),
            nodes: triangles.nodes.address(),
            triangles: triangles.items.address(),
            indices: renderer.geometry.indices.address(),
            positions,
            normals,
            tangents,
            uvs,
            colors,
            materials: renderer.materials.table.address(),
            depths: self.counts.as_ref().or(self.depths.as_ref()).map_or(0, Buffer::address),
            size,
            near: NEAR as f32,
            has_geometry: (first.nodes.size > 0).into(),
            ..TraceConstants::default()
        }
    }

    /// Fills the canvas of `sets` for `views` views of `size` samples.
    pub fn record(
        &self,
        recorder: &mut Recorder,
        renderer: &Renderer,
        [lighting, canvas]: [vk::DescriptorSet; 2],
        size: [u32; 2],
        views: u32,
    ) -> Result<(), Error> {
        let layouts = &renderer.cache.layouts;
        let layouts = [&layouts.lighting, &layouts.canvas, &layouts.arrays];
        let pipeline = renderer.cache.compute(TRACE, &layouts, &self.specialization(renderer, 0))?;
        let work = PixelWork { size, layers: views, cost: cost::RAY };
        pipeline.dispatch_pixels(recorder, &[lighting, canvas, self.arrays()], &self.constants(renderer, size), work)
    }

    /// Gives the rays' depths to the image that lines and points are tested against.
    pub fn copy_depths(&self, renderer: &Renderer, cmd: vk::CommandBuffer, depth: &Image, size: [u32; 2], views: u32) {
        if let Some(depths) = &self.depths {
            gpu::barrier(&renderer.device, cmd);
            depth.copy_from(cmd, depths, &[depth.region(0, size, 0..views)]);
        }
    }
}
