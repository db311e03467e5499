//! Images in vk-mem's memory, each with one view of its whole.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use vk_mem::Alloc;

use super::{Buffer, Device, MemoryLocation, Owned, commands};
use crate::Error;

#[derive(Clone, Copy)]
pub struct ImageSpec {
    pub format: vk::Format,
    pub size: [u32; 2],
    pub layers: u32,
    pub levels: u32,
    pub view: vk::ImageViewType,
    pub usage: vk::ImageUsageFlags,
}

impl ImageSpec {
    /// An array without mipmaps.
    pub fn layered(format: vk::Format, size: [u32; 2], layers: u32, usage: vk::ImageUsageFlags) -> Self {
        Self { format, size, layers, levels: 1, view: vk::ImageViewType::TYPE_2D_ARRAY, usage }
    }

    fn aspect(&self) -> vk::ImageAspectFlags {
        if self.format == vk::Format::D32_SFLOAT { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
    }

    /// A single image without mipmaps.
    pub fn flat(format: vk::Format, size: [u32; 2], usage: vk::ImageUsageFlags) -> Self {
        Self { view: vk::ImageViewType::TYPE_2D, ..Self::layered(format, size, 1, usage) }
    }
}

pub struct Image {
    // Declared first, so that it is destroyed before the image.
    pub view: Owned<vk::ImageView>,
    pub spec: ImageSpec,
    memory: Memory,
}

struct Memory {
    raw: vk::Image,
    allocation: vk_mem::Allocation,
    device: Arc<Device>,
}

impl Image {
    /// An image in the general layout, with undefined content.
    pub fn new(device: &Arc<Device>, spec: ImageSpec) -> Result<Self, Error> {
        let [width, height] = spec.size;
        let limits = &device.adapter.limits;
        if width.max(height) > limits.max_image_dimension2_d || spec.layers > limits.max_image_array_layers {
            return Err(device.adapter.unsupported(format!("images of {width}x{height} in {} layers", spec.layers)));
        }
        let cube = spec.view == vk::ImageViewType::CUBE;
        let info = vk::ImageCreateInfo::default()
            .flags(if cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { vk::ImageCreateFlags::empty() })
            .image_type(vk::ImageType::TYPE_2D)
            .format(spec.format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(spec.levels)
            .array_layers(spec.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(spec.usage);
        // A target that spilled into system memory would be very slow. Failing lets the caller shrink its batch.
        let required_flags = match spec
            .usage
            .intersects(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT)
        {
            true => vk::MemoryPropertyFlags::DEVICE_LOCAL,
            false => vk::MemoryPropertyFlags::empty(),
        };
        let request = vk_mem::AllocationCreateInfo {
            usage: vk_mem::MemoryUsage::AutoPreferDevice,
            required_flags,
            ..Default::default()
        };
        // SAFETY: `info` is within the device's limits, and the image is destroyed before its allocator.
        let (raw, allocation) = unsafe { device.allocator.create_image(&info, &request) }?;
        let memory = Memory { raw, allocation, device: device.clone() };

        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(spec.aspect())
            .level_count(spec.levels)
            .layer_count(spec.layers);
        let info = vk::ImageViewCreateInfo::default()
            .image(raw)
            .view_type(spec.view)
            .format(spec.format)
            .subresource_range(whole);
        // SAFETY: the view matches its image.
        let view = Owned::new(device, unsafe { device.raw.create_image_view(&info, None) })?;
        let image = Self { view, spec, memory };
        commands::run(device, |recorder| {
            image.transition(recorder.cmd(), whole, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
            Ok(())
        })?;
        Ok(image)
    }

    fn transition(
        &self,
        cmd: vk::CommandBuffer,
        range: vk::ImageSubresourceRange,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) {
        transition(&self.memory.device, cmd, self.memory.raw, range, [from, to]);
    }

    /// One level of the first layer of a colour image.
    pub fn level(index: u32) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .base_mip_level(index)
            .level_count(1)
            .layer_count(1)
    }

    /// A view of a flat colour image's first level alone.
    pub fn first_level(&self) -> Result<Owned<vk::ImageView>, Error> {
        let info = vk::ImageViewCreateInfo::default()
            .image(self.memory.raw)
            .view_type(self.spec.view)
            .format(self.spec.format);
        // SAFETY: the view matches its image.
        Owned::new(&self.memory.device, unsafe {
            self.memory.device.raw.create_image_view(&info.subresource_range(Self::level(0)), None)
        })
    }

    /// Records the making of each level of a flat colour image from the one before, after all earlier commands.
    pub fn generate_mipmaps(&self, cmd: vk::CommandBuffer) {
        use vk::ImageLayout as Layout;
        let image = self.memory.raw;
        let device = &self.memory.device.raw;
        for level in 1..self.spec.levels {
            let ends = [(level - 1, Layout::TRANSFER_SRC_OPTIMAL), (level, Layout::TRANSFER_DST_OPTIMAL)];
            let [(src_subresource, src_offsets), (dst_subresource, dst_offsets)] = ends.map(|(level, layout)| {
                self.transition(cmd, Self::level(level), Layout::GENERAL, layout);
                let [x, y] = self.spec.size.map(|side| (side >> level).max(1) as i32);
                let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
                (layers.mip_level(level).layer_count(1), [vk::Offset3D::default(), vk::Offset3D { x, y, z: 1 }])
            });
            let blit = vk::ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets };
            // SAFETY: `cmd` is recording, outside any rendering, and both levels are in these layouts.
            unsafe { device.cmd_blit_image(cmd, image, ends[0].1, image, ends[1].1, &[blit], vk::Filter::LINEAR) };
            ends.into_iter()
                .for_each(|(level, layout)| self.transition(cmd, Self::level(level), layout, Layout::GENERAL));
        }
    }

    /// Fills one layer from tightly packed levels, largest first.
    pub fn upload(&self, layer: u32, levels: &[&[u8]]) -> Result<(), Error> {
        let device = &self.memory.device;
        let total = levels.iter().map(|level| level.len()).sum();
        let mut staging = Buffer::new(device, total, vk::BufferUsageFlags::TRANSFER_SRC, MemoryLocation::Upload)?;
        let mut regions = Vec::new();
        let mut offset = 0;
        for (level, bytes) in (0..).zip(levels) {
            staging.slice_mut::<u8>(total)[offset..][..bytes.len()].copy_from_slice(bytes);
            let [width, height] = self.spec.size.map(|side| (side >> level).max(1));
            regions.push(vk::BufferImageCopy {
                buffer_offset: offset as u64,
                image_subresource: vk::ImageSubresourceLayers {
                    aspect_mask: vk::ImageAspectFlags::COLOR,
                    mip_level: level,
                    base_array_layer: layer,
                    layer_count: 1,
                },
                image_extent: vk::Extent3D { width, height, depth: 1 },
                ..Default::default()
            });
            offset += bytes.len();
        }
        commands::run(device, |recorder| {
            self.copy_from(recorder.cmd(), &staging, &regions);
            Ok(())
        })
    }

    /// The top left of some layers, tightly packed in a buffer from `offset` on.
    pub fn region(&self, offset: usize, [width, height]: [u32; 2], layers: Range<u32>) -> vk::BufferImageCopy {
        let image_subresource = vk::ImageSubresourceLayers {
            aspect_mask: self.spec.aspect(),
            mip_level: 0,
            base_array_layer: layers.start,
            layer_count: layers.len() as u32,
        };
        let image_extent = vk::Extent3D { width, height, depth: 1 };
        vk::BufferImageCopy { buffer_offset: offset as u64, image_subresource, image_extent, ..Default::default() }
    }

    /// Records a copy of a [`Image::region`] into `target`, after all earlier commands. `target` outlives the work.
    pub fn copy_to(&self, cmd: vk::CommandBuffer, target: &Buffer, region: vk::BufferImageCopy) {
        let vk::ImageSubresourceLayers { aspect_mask, base_array_layer, layer_count, .. } = region.image_subresource;
        let range =
            vk::ImageSubresourceRange { aspect_mask, base_mip_level: 0, level_count: 1, base_array_layer, layer_count };
        let readable = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
        self.transition(cmd, range, vk::ImageLayout::GENERAL, readable);
        // SAFETY: `cmd` is recording, outside any rendering, and the region lies inside both.
        unsafe {
            self.memory.device.raw.cmd_copy_image_to_buffer(cmd, self.memory.raw, readable, target.raw, &[region])
        };
        self.transition(cmd, range, readable, vk::ImageLayout::GENERAL);
    }

    /// As an attachment that starts with `load`. One that is cleared becomes zero.
    pub fn attachment(&self, load: vk::AttachmentLoadOp) -> vk::RenderingAttachmentInfo<'static> {
        vk::RenderingAttachmentInfo::default()
            .image_view(*self.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(load)
    }

    /// Records a copy into the first levels of some layers, one region a level. `source` outlives the work.
    pub fn copy_from(&self, cmd: vk::CommandBuffer, source: &Buffer, regions: &[vk::BufferImageCopy]) {
        let vk::ImageSubresourceLayers { aspect_mask, base_array_layer, layer_count, .. } =
            regions[0].image_subresource;
        let level_count = regions.len() as u32;
        let range =
            vk::ImageSubresourceRange { aspect_mask, base_mip_level: 0, level_count, base_array_layer, layer_count };
        let writable = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
        self.transition(cmd, range, vk::ImageLayout::GENERAL, writable);
        // SAFETY: `cmd` is recording, outside any rendering, and the regions lie inside both.
        unsafe { self.memory.device.raw.cmd_copy_buffer_to_image(cmd, source.raw, self.memory.raw, writable, regions) };
        self.transition(cmd, range, writable, vk::ImageLayout::GENERAL);
    }
}

/// Takes part of an image from one layout to another, between all earlier and all later commands.
pub fn transition(
    device: &Device,
    cmd: vk::CommandBuffer,
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    [from, to]: [vk::ImageLayout; 2],
) {
    let barriers = [vk::ImageMemoryBarrier2::default()
        .image(image)
        .subresource_range(range)
        .old_layout(from)
        .new_layout(to)
        .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
    let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
    // SAFETY: `cmd` is recording, outside any rendering, and the image outlives the work.
    unsafe { device.raw.cmd_pipeline_barrier2(cmd, &dependency) }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.device.is_stuck() {
            return;
        }
        // SAFETY: both are ours, and the owner has waited for the work that uses them.
        unsafe { self.device.allocator.destroy_image(self.raw, &mut self.allocation) }
    }
}
