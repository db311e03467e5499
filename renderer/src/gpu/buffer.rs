//! Buffers in vk-mem's memory.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use bytemuck::Pod;
use vk_mem::{Alloc, AllocationCreateFlags as Flags};

use super::{Device, commands};
use crate::Error;

/// Who touches a buffer's memory.
#[derive(Clone, Copy, PartialEq)]
pub enum MemoryLocation {
    /// Only the device.
    Device,
    /// The host writes it, front to back.
    Upload,
    /// The host reads it, so it is cached.
    Download,
}

pub struct Buffer {
    pub raw: vk::Buffer,
    pub size: usize,
    mapped: Option<NonNull<u8>>,
    allocation: vk_mem::Allocation,
    device: Arc<Device>,
}

// SAFETY: the mapping is reached only through `&self` for reading and `&mut self` for writing.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn new(
        device: &Arc<Device>,
        size: usize,
        usage: vk::BufferUsageFlags,
        location: MemoryLocation,
    ) -> Result<Self, Error> {
        let info = vk::BufferCreateInfo::default().size(size.max(16) as u64).usage(usage);
        let coherent = vk::MemoryPropertyFlags::HOST_COHERENT;
        let (flags, required_flags) = match location {
            MemoryLocation::Device => (Flags::empty(), vk::MemoryPropertyFlags::empty()),
            MemoryLocation::Upload => (Flags::MAPPED | Flags::HOST_ACCESS_SEQUENTIAL_WRITE, coherent),
            MemoryLocation::Download => (Flags::MAPPED | Flags::HOST_ACCESS_RANDOM, coherent),
        };
        let request = vk_mem::AllocationCreateInfo {
            usage: vk_mem::MemoryUsage::Auto,
            flags,
            required_flags,
            ..Default::default()
        };
        // SAFETY: `info` is valid, and the buffer is destroyed before its allocator.
        let (raw, allocation) = unsafe { device.allocator.create_buffer_with_alignment(&info, &request, 16) }?;
        let mapped = NonNull::new(device.allocator.get_allocation_info(&allocation).mapped_data.cast());
        Ok(Self { raw, size, mapped, allocation, device: device.clone() })
    }

    /// A buffer that the host writes, of at least `size`: the one that was `kept`, or a larger one.
    pub fn reserve<'a>(
        kept: &'a mut Option<Self>,
        device: &Arc<Device>,
        size: usize,
        usage: vk::BufferUsageFlags,
    ) -> Result<&'a mut Self, Error> {
        let buffer = kept.take().filter(|buffer| buffer.size >= size);
        Ok(kept.insert(buffer.map_or_else(|| Self::new(device, size * 3 / 2, usage, MemoryLocation::Upload), Ok)?))
    }

    /// A device buffer that holds `data` and has an address.
    pub fn with_data<T: Pod>(device: &Arc<Device>, data: &[T], usage: vk::BufferUsageFlags) -> Result<Self, Error> {
        // Large data goes up in parts, so that staging does not double its memory.
        const PART: usize = 32 << 20;
        let bytes: &[u8] = bytemuck::cast_slice(data);
        let usage = usage | vk::BufferUsageFlags::TRANSFER_DST | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let buffer = Self::new(device, bytes.len(), usage, MemoryLocation::Device)?;
        let mut staging =
            Self::new(device, bytes.len().min(PART), vk::BufferUsageFlags::TRANSFER_SRC, MemoryLocation::Upload)?;
        for (index, part) in bytes.chunks(PART).enumerate() {
            staging.slice_mut(part.len()).copy_from_slice(part);
            let region = vk::BufferCopy::default().dst_offset((index * PART) as u64).size(part.len() as u64);
            commands::run(device, |recorder| {
                // SAFETY: both buffers hold the region and outlive `run`.
                unsafe { device.raw.cmd_copy_buffer(recorder.cmd(), staging.raw, buffer.raw, &[region]) };
                Ok(())
            })?;
        }
        Ok(buffer)
    }

    /// The address of a buffer from [`Buffer::with_data`].
    pub fn address(&self) -> u64 {
        // SAFETY: the buffer is alive and bound.
        unsafe { self.device.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(self.raw)) }
    }

    /// The whole mapping. The owner has waited for the work that writes it.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping covers `size` bytes for as long as the buffer lives.
        unsafe { std::slice::from_raw_parts(self.mapped.expect("the buffer is mapped").as_ptr(), self.size) }
    }

    /// The first `count` elements of the mapping. The owner has waited for the work that reads it.
    pub fn slice_mut<T: Pod>(&mut self, count: usize) -> &mut [T] {
        // SAFETY: as in `bytes`, and `&mut self` makes this the only reference.
        let bytes =
            unsafe { std::slice::from_raw_parts_mut(self.mapped.expect("the buffer is mapped").as_ptr(), self.size) };
        bytemuck::cast_slice_mut(&mut bytes[..count * size_of::<T>()])
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.device.is_stuck() {
            return;
        }
        // SAFETY: both are ours, and the owner has waited for the work that uses them.
        unsafe { self.device.allocator.destroy_buffer(self.raw, &mut self.allocation) }
    }
}
