//! What lies behind glass in a final picture: the same picture without the glass, at every level of blur.

use std::sync::Arc;

use ash::vk;
use belvedere_shaders::GLASS;

use crate::gpu::{Compute, Descriptor, DescriptorSets, Image, Owned};
use crate::{Error, Renderer};

pub struct Glass {
    keep: Arc<Compute<f32>>,
    sets: DescriptorSets,
    _first_level: Owned<vk::ImageView>,
}

impl Glass {
    /// Writes into `behind`, from a canvas that is `supersample` times as wide.
    pub fn new(renderer: &Renderer, behind: &Image, supersample: u32) -> Result<Self, Error> {
        let (layouts, view) = (&renderer.kit.layouts, behind.first_level()?);
        let target = vk::DescriptorImageInfo::default().image_view(*view).image_layout(vk::ImageLayout::GENERAL);
        Ok(Self {
            keep: renderer.kit.compute(GLASS, &[&layouts.lighting, &layouts.canvas, &layouts.glass], &[supersample])?,
            sets: DescriptorSets::new(&layouts.glass, &[[Descriptor::Image(target)]])?,
            _first_level: view,
        })
    }

    /// Keeps what the canvas of `sets` holds, for a picture that is exposed by `exposure` stops.
    pub fn record(&self, cmd: vk::CommandBuffer, sets: [vk::DescriptorSet; 2], behind: &Image, exposure: f32) {
        self.keep.dispatch_pixels(cmd, &[sets[0], sets[1], self.sets.sets[0]], &exposure.exp2(), behind.spec.size, 1);
        behind.make_levels(cmd);
    }
}
