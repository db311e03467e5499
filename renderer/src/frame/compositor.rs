//! Puts the eyes' pictures side by side at the screen's size, and an overlay on top.

use ash::vk::{self, ImageUsageFlags as Usage};
use belvedere_shaders::{OVERLAY, QUAD_VERTEX, Quad, ScreenConstants, UPSCALE};

use crate::gpu::{
    self, Buffer, Descriptor, DescriptorSets, Image, ImageSpec, MemoryLocation, Owned, Quads, QuadsSpec, sampler,
};
use crate::{Error, Renderer};

pub const BYTE_FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
/// The width and height of the picture that an overlay's quads take their texels from.
pub const ATLAS_SIZE: [u32; 2] = [2048, 512];
/// The most quads in an overlay.
pub const MAX_QUADS: usize = 8192;
/// The gain of the unsharp mask at half scale.
const SHARPNESS: f32 = 0.7;

pub struct Compositor {
    /// A layer for each eye, of which the top left has been drawn.
    pub pictures: Image,
    pub drawn: [u32; 2],
    pub atlas: Image,
    plain: Quads<ScreenConstants>,
    sharpening: Quads<ScreenConstants>,
    overlay: Quads<ScreenConstants>,
    sampler: Owned<vk::Sampler>,
}

/// What the host writes for one frame.
pub struct CompositorSlot {
    sets: DescriptorSets,
    quads: Buffer,
}

impl Compositor {
    /// For pictures of up to `size`, shown in images of `format`.
    pub fn new(renderer: &Renderer, size: [u32; 2], eyes: u32, format: vk::Format) -> Result<Self, Error> {
        let device = &renderer.device;
        let usage = Usage::SAMPLED | Usage::TRANSFER_DST;
        let pipeline = |fragment, option, blends| {
            let spec = QuadsSpec { shaders: [QUAD_VERTEX, fragment], option, colors: &[format], depth: None, blends };
            Quads::new(&renderer.cache.layouts.compositor, spec)
        };
        Ok(Self {
            pictures: Image::new(device, ImageSpec::layered(BYTE_FORMAT, size, eyes, usage))?,
            drawn: [1; 2],
            atlas: Image::new(device, ImageSpec::flat(BYTE_FORMAT, ATLAS_SIZE, usage))?,
            plain: pipeline(UPSCALE, false, false)?,
            sharpening: pipeline(UPSCALE, true, false)?,
            overlay: pipeline(OVERLAY, false, true)?,
            sampler: sampler::create(&renderer.device, sampler::bilinear(vk::SamplerAddressMode::CLAMP_TO_EDGE))?,
        })
    }

    pub fn slot(&self, renderer: &Renderer) -> Result<CompositorSlot, Error> {
        let size = (MAX_QUADS + self.pictures.spec.layers as usize) * size_of::<Quad>();
        let quads = Buffer::new(&renderer.device, size, vk::BufferUsageFlags::STORAGE_BUFFER, MemoryLocation::Upload)?;
        let [pictures, atlas] = [&self.pictures, &self.atlas].map(|image| Descriptor::sampled(image, *self.sampler));
        let content = [pictures, atlas, Descriptor::range(quads.raw, 0, size)];
        Ok(CompositorSlot { sets: DescriptorSets::new(&renderer.cache.layouts.compositor, &[content])?, quads })
    }

    /// Records a copy of every eye's picture of `size` from the start of `source`, after all earlier commands.
    pub fn copy_pictures(&mut self, cmd: vk::CommandBuffer, source: &Buffer, size: [u32; 2]) {
        gpu::barrier(&self.sampler.device, cmd);
        self.pictures.copy_from(cmd, source, &[self.pictures.region(0, size, 0..self.pictures.spec.layers)]);
        self.drawn = size;
    }

    /// Records the filling of the top left of `target`.
    pub fn record(
        &self,
        cmd: vk::CommandBuffer,
        slot: &mut CompositorSlot,
        target: vk::RenderingAttachmentInfo,
        size: [u32; 2],
        overlay: &[Quad],
    ) {
        let device = &self.sampler.device;
        let eyes = self.pictures.spec.layers;
        let [width, height] = size.map(|side| side as f32);
        let drawn = self.drawn.map(|side| side as f32);
        let picture = |eye: u32| {
            let [left, right] = [eye, eye + 1].map(|edge| (size[0] * edge / eyes) as f32);
            let corner = [left, 0.0];
            let across = [right - left, 0.0];
            let down = [0.0, height];
            Quad { texels: [0.0, 0.0, drawn[0], drawn[1]], corner, across, down, ..Quad::default() }
        };
        let count = eyes + overlay.len() as u32;
        let quads = (0..eyes).map(picture).chain(overlay.iter().copied());
        slot.quads.slice_mut(count as usize).iter_mut().zip(quads).for_each(|(place, quad)| *place = quad);

        let sharpness = SHARPNESS * (height / drawn[1] - 1.0).clamp(0.0, 1.0).sqrt();
        let constants = ScreenConstants { size: [width, height], drawn, sharpness };
        let area = vk::Extent2D { width: size[0], height: size[1] };
        let targets = [target];
        let info = vk::RenderingInfo::default().render_area(area.into()).layer_count(1).color_attachments(&targets);
        gpu::barrier(device, cmd);
        // SAFETY: `cmd` is recording, and the target is of the pipelines' format and at least this size.
        unsafe { device.raw.cmd_begin_rendering(cmd, &info) };
        let upscale = if sharpness > 0.0 { &self.sharpening } else { &self.plain };
        upscale.draw(cmd, size, slot.sets.sets[0], &constants, 0..eyes);
        if count > eyes {
            self.overlay.draw(cmd, size, slot.sets.sets[0], &constants, eyes..count);
        }
        // SAFETY: rendering began above.
        unsafe { device.raw.cmd_end_rendering(cmd) };
    }
}
