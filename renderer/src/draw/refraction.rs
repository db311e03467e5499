//! Screen-space refraction. It keeps what lies behind glass in a final picture: the same picture without the glass, at
//! every level of blur.

use std::sync::Arc;

use ash::vk;
use belvedere_shaders::REFRACTION;

use crate::gpu::{Compute, Descriptor, DescriptorSets, Image, Owned, PixelWork, Recorder, cost};
use crate::{Error, Renderer};

pub struct Refraction {
    downsample: Arc<Compute<f32>>,
    sets: DescriptorSets,
    pixel_cost: f64,
    _first_level: Owned<vk::ImageView>,
}

impl Refraction {
    /// Writes into `scene_color`, from a canvas that is `supersample` times as wide.
    pub fn new(renderer: &Renderer, scene_color: &Image, supersample: u32) -> Result<Self, Error> {
        let layouts = &renderer.cache.layouts;
        let view = scene_color.first_level()?;
        let target = vk::DescriptorImageInfo::default().image_view(*view).image_layout(vk::ImageLayout::GENERAL);
        Ok(Self {
            downsample: renderer.cache.compute(
                REFRACTION,
                &[&layouts.lighting, &layouts.canvas, &layouts.refraction],
                &[supersample],
            )?,
            sets: DescriptorSets::new(&layouts.refraction, &[[Descriptor::Image(target)]])?,
            pixel_cost: cost::FILTERED_SAMPLE * f64::from(supersample.pow(2)),
            _first_level: view,
        })
    }

    /// Keeps what the canvas of `sets` holds, for a picture that is exposed by `exposure` stops.
    pub fn record(
        &self,
        recorder: &mut Recorder,
        [lighting, canvas]: [vk::DescriptorSet; 2],
        scene_color: &Image,
        exposure: f32,
    ) -> Result<(), Error> {
        let work = PixelWork { size: scene_color.spec.size, layers: 1, cost: self.pixel_cost };
        self.downsample.dispatch_pixels(recorder, &[lighting, canvas, self.sets.sets[0]], &exposure.exp2(), work)?;
        scene_color.generate_mipmaps(recorder.cmd());
        Ok(())
    }
}
