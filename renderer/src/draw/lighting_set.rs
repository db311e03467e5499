//! The descriptor set that lights a canvas: the lighting record, and the maps that lighting.glsl and post-processing
//! read.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::constants::BACKGROUND_MAP;
use belvedere_shaders::{LightRecord, LightingRecord};

use crate::gpu::{Buffer, Descriptor, DescriptorSets, Image, ImageSpec, MemoryLocation, Owned, sampler};
use crate::resources::environment_maps::EnvironmentMaps;
use crate::transport::ground_shadow::GroundShadow;
use crate::{Background, COLOR_FORMAT, DEPTH_FORMAT, Error, Renderer, Sun};

/// Texels along a side of the shadow map.
const SHADOW_SIZE: u32 = 2048;

/// The size of each map. One that is not read has a single texel.
#[derive(Clone, Copy)]
pub struct MapSizes {
    pub shadow: u32,
    pub light: [u32; 2],
    pub light_layers: u32,
    pub behind_glass: [u32; 2],
    pub bloom: [u32; 2],
}

impl MapSizes {
    pub const SMALLEST: Self = Self { shadow: 1, light: [1; 2], light_layers: 1, behind_glass: [1; 2], bloom: [1; 2] };
}

pub struct LightingSet {
    /// What [`LightingSet::upload`] sends.
    pub record: LightingRecord,
    pub light_map: Image,
    pub scene_color: Image,
    pub shadow: Image,
    pub bloom: Image,
    ground: Image,
    sets: DescriptorSets,
    buffer: Buffer,
    _comparison: Owned<vk::Sampler>,
    _environment: Arc<EnvironmentMaps>,
}

impl LightingSet {
    /// For tiles and frames.
    pub fn for_tiles(renderer: &Renderer) -> Result<Self, Error> {
        let has_shadows = renderer.look.environment.sun.is_some() && renderer.variants.any_lit();
        let sizes = MapSizes { shadow: if has_shadows { SHADOW_SIZE } else { 1 }, ..MapSizes::SMALLEST };
        let mut lighting = Self::new(renderer, renderer.environment.clone(), sizes)?;
        lighting.record.sky =
            renderer.look.environment.daylight.map(|sky| sky.0.groundless_record()).unwrap_or_default();
        Ok(lighting)
    }

    pub fn for_pictures(renderer: &Renderer, scene: &Scene, sizes: MapSizes) -> Result<Self, Error> {
        let light = renderer.scene_light(scene);
        let mut lighting = Self::new(renderer, renderer.cache.environment(&light.environment)?, sizes)?;
        if let Some((daylight, _)) = light.environment.daylight {
            lighting.record.sky =
                if renderer.look.is_physical { daylight.groundless_record() } else { daylight.record() };
        }
        Ok(lighting)
    }

    fn new(renderer: &Renderer, environment: Arc<EnvironmentMaps>, sizes: MapSizes) -> Result<Self, Error> {
        use vk::{BufferUsageFlags as BufferUsage, ImageUsageFlags as Usage};
        let device = &renderer.device;
        let usage = Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED;
        let shadow = Image::new(device, ImageSpec::layered(DEPTH_FORMAT, [sizes.shadow; 2], 1, usage))?;
        let usage = Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let levels = sizes.behind_glass[0].max(sizes.behind_glass[1]).ilog2() + 1;
        let scene_color =
            Image::new(device, ImageSpec { levels, ..ImageSpec::flat(COLOR_FORMAT, sizes.behind_glass, usage) })?;
        let uploaded = Usage::SAMPLED | Usage::TRANSFER_DST;
        let light_map =
            Image::new(device, ImageSpec::layered(COLOR_FORMAT, sizes.light, sizes.light_layers, uploaded))?;
        let bloom = Image::new(device, ImageSpec::flat(COLOR_FORMAT, sizes.bloom, uploaded))?;
        let ground_side = GroundShadow::side_under(&renderer.look.environment) as u32;
        let ground = Image::new(device, ImageSpec::flat(vk::Format::R8_UNORM, [ground_side; 2], uploaded))?;
        let usage = BufferUsage::UNIFORM_BUFFER | BufferUsage::TRANSFER_DST;
        let buffer = Buffer::new(device, size_of::<LightingRecord>(), usage, MemoryLocation::Device)?;
        // The border is zero: infinitely far from the sun, so all outside the map is lit.
        let info = sampler::bilinear(vk::SamplerAddressMode::CLAMP_TO_BORDER);
        let comparison =
            sampler::create(device, info.compare_enable(true).compare_op(vk::CompareOp::GREATER_OR_EQUAL))?;
        let filtered = |image| Descriptor::sampled(image, *environment.sampler);
        let content = [
            Descriptor::range(buffer.raw, 0, buffer.size),
            filtered(&environment.prefiltered),
            filtered(&environment.reflectance),
            Descriptor::sampled(&shadow, *comparison),
            filtered(&light_map),
            filtered(&scene_color),
            filtered(&ground),
            filtered(&bloom),
        ];
        let sets = DescriptorSets::new(&renderer.cache.layouts.lighting, &[content])?;
        let look = &renderer.look;
        let record = LightingRecord {
            irradiance: environment.irradiance,
            shows_environment: (look.background == Background::Environment
                && look.environment.backdrop == BACKGROUND_MAP)
                .into(),
            ..bytemuck::Zeroable::zeroed()
        };
        let mut lighting = Self {
            record,
            light_map,
            scene_color,
            shadow,
            bloom,
            ground,
            sets,
            buffer,
            _comparison: comparison,
            _environment: environment,
        };
        lighting.set_sun(look.environment.sun);
        Ok(lighting)
    }

    pub fn set(&self) -> vk::DescriptorSet {
        self.sets.sets[0]
    }

    pub fn set_sun(&mut self, sun: Option<Sun>) {
        self.record.sun_direction = sun.map_or(glam::Vec4::Y, |sun| sun.direction.extend(sun.spread)).to_array();
        self.record.sun_color = sun.map_or([0.0; 4], |sun| sun.color.extend(0.0).to_array());
    }

    /// No more than the record holds.
    pub fn set_lamps(&mut self, lamps: &[LightRecord]) {
        self.record.lights[..lamps.len()].copy_from_slice(lamps);
        self.record.light_count = lamps.len() as u32;
    }

    /// Uploads the shadow on the ground, and waits for that.
    pub fn set_ground(&mut self, shadow: Option<&GroundShadow>) -> Result<(), Error> {
        self.record.ground = shadow.map_or([0.0; 4], |shadow| shadow.place);
        shadow.map_or(Ok(()), |shadow| self.ground.upload(0, &[&shadow.texels]))
    }

    /// Sends the record, for the commands that follow the next barrier.
    pub fn upload(&self, renderer: &Renderer, cmd: vk::CommandBuffer) {
        // SAFETY: `cmd` is recording, outside any rendering, and the buffer holds one record.
        unsafe { renderer.device.raw.cmd_update_buffer(cmd, self.buffer.raw, 0, bytemuck::bytes_of(&self.record)) }
    }
}
