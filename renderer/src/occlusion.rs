//! Ambient occlusion and soft shadows for a final picture, from the depth of the whole picture at a reduced size.

use std::sync::Arc;

use ash::vk::{self, ImageUsageFlags as Usage};
use belvedere_scene::{Camera, Scene};
use belvedere_shaders::{OCCLUSION, OCCLUSION_BLUR, OcclusionConstants};

use crate::canvas::{COLOR_FORMAT, DEPTH_FORMAT};
use crate::gpu::{self, Compute, Descriptor, DescriptorSets, DeviceKind, Image, ImageSpec, Owned, PixelWork, cost};
use crate::lighting::Lighting;
use crate::pass::PassBuilder;
use crate::view::NEAR;
use crate::{Error, Renderer, Space, View, Window};

/// How far occluders are looked for, as a share of the picture's height.
const REACH: f32 = 0.2;

pub struct Occlusion {
    estimate: Arc<Compute<OcclusionConstants>>,
    blur: Arc<Compute<OcclusionConstants>>,
    sets: DescriptorSets,
    depth: Image,
    _raw: Image,
    _sampler: Owned<vk::Sampler>,
}

impl Occlusion {
    /// The size of the occlusion map for a picture of `size`.
    pub fn size_for(renderer: &Renderer, size: [u32; 2]) -> [u32; 2] {
        let most = if renderer.device.adapter.kind == DeviceKind::Software { 0.55e6 } else { 4e6 };
        let scale = (most / (f64::from(size[0]) * f64::from(size[1]))).sqrt().min(1.0);
        size.map(|side| (f64::from(side) * scale).ceil() as u32)
    }

    /// Writes into `lighting`'s occlusion map.
    pub fn new(renderer: &Renderer, lighting: &Lighting) -> Result<Self, Error> {
        let device = &renderer.device;
        let layout = &renderer.kit.layouts.occlusion;
        let size = lighting.occlusion.spec.size;
        let depth = Image::new(
            device,
            ImageSpec::layered(DEPTH_FORMAT, size, 1, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED),
        )?;
        let raw = Image::new(device, ImageSpec::flat(COLOR_FORMAT, size, Usage::STORAGE))?;
        // SAFETY: the default sampler uses no optional feature.
        let sampler = Owned::new(device, unsafe { device.raw.create_sampler(&Default::default(), None) })?;
        let content = [
            Descriptor::sampled(&depth, *sampler),
            Descriptor::storage(&raw),
            Descriptor::storage(&lighting.occlusion),
            Descriptor::sampled(&lighting.shadow, *sampler),
        ];
        Ok(Self {
            estimate: renderer.kit.compute(
                OCCLUSION,
                &[&renderer.kit.layouts.lighting, layout],
                &[renderer.look.environment.sun.is_some().into()],
            )?,
            blur: renderer.kit.compute(OCCLUSION_BLUR, &[&renderer.kit.layouts.lighting, layout], &[])?,
            sets: DescriptorSets::new(layout, &[content])?,
            depth,
            _raw: raw,
            _sampler: sampler,
        })
    }

    /// Computes the map for `camera`, and waits for it.
    pub fn compute(
        &self,
        renderer: &Renderer,
        scene: &Scene,
        lighting: &Lighting,
        camera: &Camera,
        aspect: f64,
    ) -> Result<(), Error> {
        let _span = tracing::info_span!("occlusion").entered();
        let views = [View::perspective(Space::of(scene), camera, aspect, Window::WHOLE)];
        lighting.draw_depth(renderer, scene, PassBuilder::new(scene, &renderer.variants, &views), &self.depth)?;
        let half_extent = camera.half_extent(aspect).as_vec2().to_array();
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
