//! The descriptor set layouts. Each matches the bindings of the GLSL file that its field names.

use std::sync::Arc;

use ash::vk::{DescriptorType as Type, ShaderStageFlags as Stages};
use belvedere_shaders::constants::{CORE_SLOTS, TEXTURE_CLASSES, TEXTURE_SLOTS};

use crate::gpu::SetLayout;
use crate::{Device, Error};

pub struct Layouts {
    /// lighting.glsl
    pub lighting: SetLayout,
    /// raster.frag
    pub material: SetLayout,
    /// raster.frag, for the textures beyond the core
    pub more_maps: SetLayout,
    /// refraction.comp
    pub refraction: SetLayout,
    /// canvas.glsl and post_process.glsl
    pub canvas: SetLayout,
    /// hit.glsl
    pub arrays: SetLayout,
    /// screen.glsl
    pub compositor: SetLayout,
    /// far.frag
    pub far: SetLayout,
    /// film.glsl and light_sampling.glsl
    pub film: SetLayout,
}

impl Layouts {
    pub fn new(device: &Arc<Device>) -> Result<Self, Error> {
        let uniform = (Type::UNIFORM_BUFFER, 1);
        let buffer = (Type::STORAGE_BUFFER, 1);
        let image = (Type::STORAGE_IMAGE, 1);
        let textures = |count| (Type::COMBINED_IMAGE_SAMPLER, count);
        let texture = textures(1);
        let everywhere = Stages::VERTEX | Stages::FRAGMENT | Stages::COMPUTE;
        Ok(Self {
            lighting: SetLayout::new(
                device,
                everywhere,
                &[uniform, texture, texture, texture, texture, texture, texture, texture],
            )?,
            material: SetLayout::new(device, Stages::FRAGMENT, &[uniform, textures(CORE_SLOTS)])?,
            more_maps: SetLayout::new(device, Stages::FRAGMENT, &[textures(TEXTURE_SLOTS - CORE_SLOTS)])?,
            refraction: SetLayout::new(device, Stages::COMPUTE, &[image])?,
            canvas: SetLayout::new(device, Stages::COMPUTE, &[image, image, buffer, buffer, buffer])?,
            arrays: SetLayout::new(device, Stages::COMPUTE, &[textures(TEXTURE_CLASSES)])?,
            compositor: SetLayout::new(device, Stages::VERTEX | Stages::FRAGMENT, &[texture, texture, buffer])?,
            far: SetLayout::new(device, Stages::FRAGMENT, &[texture, texture])?,
            film: SetLayout::new(device, Stages::COMPUTE, &[uniform, image, buffer, buffer, buffer])?,
        })
    }
}
