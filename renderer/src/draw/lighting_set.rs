//! A canvas's lighting set: the lighting record, and the maps of shadow, occlusion and what lies behind glass.

use ash::vk;
use belvedere_scene::{Scene, visibility};
use belvedere_shaders::LightingRecord;
use belvedere_shaders::constants::BACKGROUND_MAP;
use glam::{DMat4, DVec3};

use crate::gpu::{self, Buffer, Descriptor, DescriptorSets, Image, ImageSpec, MemoryLocation, Owned};
use crate::lighting::{ground_shadow, lights};
use crate::pass::{DrawBuffers, PassArena, PassBuilder, Stage, Target};
use crate::view::camera_view::rows;
use crate::{Background, COLOR_FORMAT, DEPTH_FORMAT, Error, RenderSpace, Renderer, View};

const SHADOW_SIZE: u32 = 2048;

pub struct LightingSet {
    /// What [`LightingSet::upload`] sends.
    pub record: LightingRecord,
    pub occlusion: Image,
    pub behind: Image,
    pub shadow: Image,
    ground: Image,
    sets: DescriptorSets,
    buffer: Buffer,
    _comparison: Owned<vk::Sampler>,
}

impl LightingSet {
    pub fn new(
        renderer: &Renderer,
        cascades: u32,
        occlusion_size: [u32; 2],
        behind_size: [u32; 2],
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
        let levels = behind_size[0].max(behind_size[1]).ilog2() + 1;
        let behind = Image::new(device, ImageSpec { levels, ..ImageSpec::flat(COLOR_FORMAT, behind_size, usage) })?;
        let usage = Usage::SAMPLED | Usage::TRANSFER_DST;
        let ground = Image::new(device, ImageSpec::flat(vk::Format::R8_UNORM, [ground_shadow::SIDE as u32; 2], usage))?;
        let usage = BufferUsage::UNIFORM_BUFFER | BufferUsage::TRANSFER_DST;
        let buffer = Buffer::new(device, size_of::<LightingRecord>(), usage, MemoryLocation::Device)?;
        // The border is zero: infinitely far from the sun, so all outside the map is lit.
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_BORDER)
            .address_mode_v(vk::SamplerAddressMode::CLAMP_TO_BORDER)
            .compare_enable(true)
            .compare_op(vk::CompareOp::GREATER_OR_EQUAL);
        // SAFETY: `info` uses no optional feature.
        let comparison = Owned::new(device, unsafe { device.raw.create_sampler(&info, None) })?;
        let content = [
            Descriptor::range(buffer.raw, 0, buffer.size),
            Descriptor::sampled(&environment.prefiltered, *environment.sampler),
            Descriptor::sampled(&environment.reflectance, *environment.sampler),
            Descriptor::sampled(&shadow, *comparison),
            Descriptor::sampled(&occlusion, *environment.sampler),
            Descriptor::sampled(&behind, *environment.sampler),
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
        Ok(Self { record, occlusion, behind, ground, sets, buffer, shadow, _comparison: comparison })
    }

    pub fn set(&self) -> vk::DescriptorSet {
        self.sets.sets[0]
    }

    /// Places the lights and draws their shadows, with each cascade fitted to one list of points in the scene, and
    /// waits for that.
    pub fn cast_shadows(&mut self, renderer: &Renderer, scene: &Scene, cascades: &[&[DVec3]]) -> Result<(), Error> {
        let _span = tracing::info_span!("shadows").entered();
        if scene.subject().is_empty() {
            self.record.ground = [0.0; 4];
            return Ok(());
        }
        self.record.unit = RenderSpace::of(scene).unit as f32;
        for (record, light) in self.record.lights.iter_mut().zip(&renderer.lights) {
            *record = lights::record(light, RenderSpace::of(scene));
        }
        if let Some(shadow) = renderer.ground_shadow(scene) {
            self.record.ground = shadow.place;
            self.ground.upload(0, &[&shadow.texels])?;
        }
        let Some(sun) = renderer.look.environment.sun.filter(|_| renderer.variants.any_lit()) else { return Ok(()) };
        let to_uv = DMat4::from_translation(DVec3::new(0.5, 0.5, 0.0)) * DMat4::from_scale(DVec3::new(0.5, 0.5, 1.0));
        let mut views = Vec::new();
        for (cascade, receivers) in cascades.iter().enumerate() {
            let (view, side) =
                View::from_sun(RenderSpace::of(scene), sun.direction.as_dvec3(), receivers, scene.subject());
            self.record.shadow_rows[cascade * 3..][..3].copy_from_slice(&rows(to_uv * view.clip_from_relative));
            self.record.texels[cascade] = side as f32 / SHADOW_SIZE as f32;
            views.push(view);
        }
        let pass = PassBuilder::new(scene, &renderer.variants, &views).visibility(visibility::SHADOW);
        self.draw_depth(renderer, scene, pass, &self.shadow)
    }

    /// Draws the depth of `pass` into `depth`, and waits for it.
    pub fn draw_depth(
        &self,
        renderer: &Renderer,
        scene: &Scene,
        pass: PassBuilder,
        depth: &Image,
    ) -> Result<(), Error> {
        let mut arena = PassArena::default();
        let mut records = DrawBuffers::default();
        let pass = pass.stages(&[Stage::Depth]).build(&mut arena);
        let target = Target {
            color: None,
            depth,
            size: depth.spec.size,
            preserves_contents: false,
            lighting: self.set(),
            is_final: false,
            line_width: 1.0,
            culls_occluded: false,
        };
        gpu::run(&renderer.device, |recorder| pass.record(recorder, renderer, scene, &target, &mut records).map(drop))
    }

    /// Sends the record, for the commands that follow the next barrier.
    pub fn upload(&self, renderer: &Renderer, cmd: vk::CommandBuffer) {
        // SAFETY: `cmd` is recording, outside any rendering, and the buffer holds one record.
        unsafe { renderer.device.raw.cmd_update_buffer(cmd, self.buffer.raw, 0, bytemuck::bytes_of(&self.record)) }
    }
}
