//! Ambient occlusion and soft shadows for a final picture, from the depth of the whole picture at a reduced size.

use std::sync::Arc;

use ash::vk::{self, ImageUsageFlags as Usage};
use belvedere_scene::Scene;
use belvedere_shaders::{OCCLUSION, OCCLUSION_BLUR, OcclusionConstants};
use glam::DVec2;

use super::lighting_set::LightingSet;
use crate::gpu::{self, Compute, Descriptor, DescriptorSets, Image, ImageSpec, Owned, PixelWork, cost, sampler};
use crate::pass::PassBuilder;
use crate::view::camera_view::NEAR;
use crate::{COLOR_FORMAT, DEPTH_FORMAT, DeviceKind, Error, Renderer, View};

/// How far occluders are looked for, as a share of the picture's height.
const REACH: f32 = 0.2;

/// The size of the map, at most.
const MAX_PIXELS: f64 = 4e6;
const MAX_SOFTWARE_PIXELS: f64 = 0.55e6;

pub struct AmbientOcclusion {
    estimate: Arc<Compute<OcclusionConstants>>,
    blur: Arc<Compute<OcclusionConstants>>,
    sets: DescriptorSets,
    depth: Image,
    _raw: Image,
    _sampler: Owned<vk::Sampler>,
}

impl AmbientOcclusion {
    /// The size of the occlusion map for a picture of `size`.
    pub fn size_for(renderer: &Renderer, size: [u32; 2]) -> [u32; 2] {
        let max_pixels =
            if renderer.device.adapter.kind == DeviceKind::Software { MAX_SOFTWARE_PIXELS } else { MAX_PIXELS };
        let scale = (max_pixels / (f64::from(size[0]) * f64::from(size[1]))).sqrt().min(1.0);
        size.map(|side| (f64::from(side) * scale).ceil() as u32)
    }

    /// Writes into `lighting`'s occlusion map.
    pub fn new(renderer: &Renderer, lighting: &LightingSet) -> Result<Self, Error> {
        let device = &renderer.device;
        let layout = &renderer.cache.layouts.occlusion;
        let size = lighting.occlusion.spec.size;
        let depth = Image::new(
            device,
            ImageSpec::layered(DEPTH_FORMAT, size, 1, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED),
        )?;
        let raw = Image::new(device, ImageSpec::flat(COLOR_FORMAT, size, Usage::STORAGE))?;
        let sampler = sampler::create(device, Default::default())?;
        let content = [
            Descriptor::sampled(&depth, *sampler),
            Descriptor::storage(&raw),
            Descriptor::storage(&lighting.occlusion),
            Descriptor::sampled(&lighting.shadow, *sampler),
        ];
        Ok(Self {
            estimate: renderer.cache.compute(
                OCCLUSION,
                &[&renderer.cache.layouts.lighting, layout],
                &[renderer.look.environment.sun.is_some().into()],
            )?,
            blur: renderer.cache.compute(OCCLUSION_BLUR, &[&renderer.cache.layouts.lighting, layout], &[])?,
            sets: DescriptorSets::new(layout, &[content])?,
            depth,
            _raw: raw,
            _sampler: sampler,
        })
    }

    /// Computes the map for a view of the whole picture, which has this `half_extent` at unit depth, and waits for it.
    pub fn compute(
        &self,
        renderer: &Renderer,
        scene: &Scene,
        lighting: &LightingSet,
        views: &[View; 1],
        half_extent: DVec2,
    ) -> Result<(), Error> {
        let _span = tracing::info_span!("occlusion").entered();

        lighting.draw_depth(renderer, scene, PassBuilder::new(scene, &renderer.variants, views), &self.depth)?;
        let half_extent = half_extent.as_vec2().to_array();
        let constants = OcclusionConstants { half_extent, near: NEAR as f32, reach: REACH };
        gpu::run(&renderer.device, |recorder| {
            lighting.upload(renderer, recorder.cmd());
            let work = PixelWork { size: self.depth.spec.size, layers: 1, cost: cost::OCCLUSION_PIXEL };
            for stage in [&self.estimate, &self.blur] {
                stage.dispatch_pixels(recorder, &[lighting.set(), self.sets.sets[0]], &constants, work)?;
            }
            Ok(())
        })
    }
}
