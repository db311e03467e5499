//! The descriptor set that lights a canvas: the lighting record, and the maps of shadow, occlusion and what lies behind
//! glass.

use ash::vk;
use belvedere_shaders::LightingRecord;
use belvedere_shaders::constants::BACKGROUND_MAP;

use crate::gpu::{Buffer, Descriptor, DescriptorSets, Image, ImageSpec, MemoryLocation, Owned, sampler};
use crate::lighting::ground_shadow;
use crate::{Background, COLOR_FORMAT, DEPTH_FORMAT, Error, Renderer};

/// Texels along a side of each cascade.
const SHADOW_SIZE: u32 = 2048;

pub struct LightingSet {
    /// What [`LightingSet::upload`] sends.
    pub record: LightingRecord,
    pub occlusion: Image,
    pub scene_color: Image,
    pub shadow: Image,
    pub ground: Image,
    sets: DescriptorSets,
    buffer: Buffer,
    _comparison: Owned<vk::Sampler>,
}

impl LightingSet {
    pub fn new(
        renderer: &Renderer,
        cascades: u32,
        occlusion_size: [u32; 2],
        scene_color_size: [u32; 2],
    ) -> Result<Self, Error> {
        use vk::{BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage};
        let device = &renderer.device;
        let environment = &renderer.environment;
        let sun = renderer.look.environment.sun;
        let size = if sun.is_some() && renderer.variants.any_lit() { SHADOW_SIZE } else { 1 };
        let usage = Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED;
        let shadow = Image::new(device, ImageSpec::layered(DEPTH_FORMAT, [size; 2], cascades, usage))?;
        let occlusion =
            Image::new(device, ImageSpec::flat(COLOR_FORMAT, occlusion_size, Usage::STORAGE | Usage::SAMPLED))?;
        let usage = Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let levels = scene_color_size[0].max(scene_color_size[1]).ilog2() + 1;
        let scene_color =
            Image::new(device, ImageSpec { levels, ..ImageSpec::flat(COLOR_FORMAT, scene_color_size, usage) })?;
        let usage = Usage::SAMPLED | Usage::TRANSFER_DST;
        let ground = Image::new(device, ImageSpec::flat(vk::Format::R8_UNORM, [ground_shadow::SIDE as u32; 2], usage))?;
        let usage = BufferUsage::UNIFORM_BUFFER | BufferUsage::TRANSFER_DST;
        let buffer = Buffer::new(device, size_of::<LightingRecord>(), usage, MemoryLocation::Device)?;
        // The border is zero: infinitely far from the sun, so all outside the map is lit.
        let info = sampler::bilinear(vk::SamplerAddressMode::CLAMP_TO_BORDER);
        let comparison =
            sampler::create(device, info.compare_enable(true).compare_op(vk::CompareOp::GREATER_OR_EQUAL))?;
        let content = [
            Descriptor::range(buffer.raw, 0, buffer.size),
            Descriptor::sampled(&environment.prefiltered, *environment.sampler),
            Descriptor::sampled(&environment.reflectance, *environment.sampler),
            Descriptor::sampled(&shadow, *comparison),
            Descriptor::sampled(&occlusion, *environment.sampler),
            Descriptor::sampled(&scene_color, *environment.sampler),
            Descriptor::sampled(&ground, *environment.sampler),
        ];
        let sets = DescriptorSets::new(&renderer.cache.layouts.lighting, &[content])?;
        let record = LightingRecord {
            irradiance: environment.irradiance,
            sun_direction: sun.map_or(glam::Vec4::Y, |sun| sun.direction.extend(sun.spread)).to_array(),
            sun_color: sun.map_or([0.0; 4], |sun| sun.color.extend(0.0).to_array()),
            texels: [0.0, 0.0, 1.0 / size as f32, 1.0],
            light_count: renderer.lights.len() as u32,
            shows_environment: (renderer.look.background == Background::Environment
                && renderer.look.environment.backdrop == BACKGROUND_MAP)
                .into(),
            ..bytemuck::Zeroable::zeroed()
        };
        Ok(Self { record, occlusion, scene_color, ground, sets, buffer, shadow, _comparison: comparison })
    }

    pub fn set(&self) -> vk::DescriptorSet {
        self.sets.sets[0]
    }

    /// Sends the record, for the commands that follow the next barrier.
    pub fn upload(&self, renderer: &Renderer, cmd: vk::CommandBuffer) {
        // SAFETY: `cmd` is recording, outside any rendering, and the buffer holds one record.
        unsafe { renderer.device.raw.cmd_update_buffer(cmd, self.buffer.raw, 0, bytemuck::bytes_of(&self.record)) }
    }
}
