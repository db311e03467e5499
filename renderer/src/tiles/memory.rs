//! The memory that tiles land in, and its export.

use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::Arc;

use ash::vk;

use crate::draw::canvas::CanvasShape;
use crate::gpu::external::{self, HANDLE};
use crate::gpu::{self, Buffer, MemoryLocation, OUTPUT_USAGE, Owned};
use crate::{Device, Error};

/// Who reads the tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consumer {
    /// This process, in place, from cached host memory.
    Host,
    /// CUDA or another Vulkan device, from exported device memory. The host reads only their statistics.
    External,
    /// Other work on the same device, through [`crate::TileRing::buffer`].
    Device,
    /// Nobody. The pixels stay on the device, and the host reads only their statistics.
    Statistics,
}

/// One slot's memory: a dedicated allocation with the buffer at offset 0.
#[derive(Debug)]
pub struct ExportedSlot {
    /// An opaque descriptor.
    pub memory: OwnedFd,
    /// The size to import, which may exceed the buffer's.
    pub allocation_size: u64,
    /// The memory type, for a Vulkan importer.
    pub memory_type: u32,
}

/// All that a consumer needs to read a ring's tiles.
#[derive(Debug)]
pub struct Export {
    /// Batch `n` lands in slot `(n - 1) % slots.len()`.
    pub slots: Vec<ExportedSlot>,
    /// The size of each slot's buffer. Its tiles start at 0, as rows of sRGB RGBA8 from the top.
    pub buffer_size: u64,
    /// The buffers' usage.
    pub usage: vk::BufferUsageFlags,
    /// Where the tiles' [`crate::Statistics`] start.
    pub statistics_offset: u64,
    /// The timelines `rendered` and `consumed`. Where the driver cannot export them, [`crate::TileRing::wait`] and
    /// [`crate::TileRing::release`] alone keep order.
    pub semaphores: Option<[OwnedFd; 2]>,
}

pub enum TileMemory {
    Host(Buffer),
    Device(Buffer),
    Statistics {
        buffer: Buffer,
        copy: StatisticsCopy,
    },
    External {
        buffer: Owned<vk::Buffer>,
        memory: Owned<vk::DeviceMemory>,
        allocation_size: u64,
        memory_type: u32,
        copy: StatisticsCopy,
    },
}

/// A slot's statistics, where the host can read them.
pub struct StatisticsCopy {
    pub buffer: Buffer,
    offset: u64,
    device: Arc<Device>,
}

impl StatisticsCopy {
    fn new(device: &Arc<Device>, shape: CanvasShape) -> Result<Self, Error> {
        let size = shape.output_bytes() - shape.statistics_offset();
        let buffer = Buffer::new(device, size, vk::BufferUsageFlags::TRANSFER_DST, MemoryLocation::Download)?;
        Ok(Self { buffer, offset: shape.statistics_offset() as u64, device: device.clone() })
    }

    fn record(&self, cmd: vk::CommandBuffer, slot: vk::Buffer) {
        let region = vk::BufferCopy::default().src_offset(self.offset).size(self.buffer.size as u64);
        gpu::barrier(&self.device, cmd);
        // SAFETY: `cmd` is recording, outside any rendering, and the region lies inside both buffers.
        unsafe { self.device.raw.cmd_copy_buffer(cmd, slot, self.buffer.raw, &[region]) };
    }
}

impl TileMemory {
    pub fn new(device: &Arc<Device>, shape: CanvasShape, consumer: Consumer) -> Result<Self, Error> {
        let size = shape.output_bytes();
        if consumer == Consumer::Host {
            return Buffer::new(device, size, OUTPUT_USAGE, MemoryLocation::Download).map(Self::Host);
        }
        if consumer == Consumer::Device {
            return Buffer::new(device, size, OUTPUT_USAGE, MemoryLocation::Device).map(Self::Device);
        }
        if consumer == Consumer::Statistics {
            let buffer = Buffer::new(device, size, OUTPUT_USAGE, MemoryLocation::Device)?;
            return Ok(Self::Statistics { buffer, copy: StatisticsCopy::new(device, shape)? });
        }
        if !device.adapter.exports_memory {
            return Err(device.adapter.unsupported("memory export (VK_KHR_external_memory_fd)"));
        }
        // vk-mem decides by itself whether an allocation is dedicated, and the importer must be told, so this is raw.
        let buffer = external::buffer(device, size as u64, OUTPUT_USAGE)?;
        // SAFETY: the adapter exports such buffers, and the memory is allocated to the buffer's own requirements.
        unsafe {
            let needs = device.raw.get_buffer_memory_requirements(*buffer);
            let memory = device.instance.raw.get_physical_device_memory_properties(device.adapter.raw);
            let fits = |&index: &u32| {
                let local =
                    memory.memory_types[index as usize].property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL);
                local && needs.memory_type_bits & 1 << index != 0
            };
            let memory_type = (0..memory.memory_type_count).find(fits).ok_or(Error::OutOfMemory)?;
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(HANDLE);
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(*buffer);
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(memory_type);
            let memory = Owned::new(
                device,
                device.raw.allocate_memory(&info.push_next(&mut export).push_next(&mut dedicated), None),
            )?;
            device.raw.bind_buffer_memory(*buffer, *memory, 0)?;
            Ok(Self::External {
                buffer,
                memory,
                allocation_size: needs.size,
                memory_type,
                copy: StatisticsCopy::new(device, shape)?,
            })
        }
    }

    pub fn raw(&self) -> vk::Buffer {
        match self {
            Self::Host(buffer) | Self::Device(buffer) | Self::Statistics { buffer, .. } => buffer.raw,
            Self::External { buffer, .. } => **buffer,
        }
    }

    pub fn export(&self) -> Result<ExportedSlot, Error> {
        let Self::External { memory, allocation_size, memory_type, .. } = self else {
            panic!("only a ring with an external consumer exports its memory");
        };
        let functions = ash::khr::external_memory_fd::Device::new(&memory.device.instance.raw, &memory.device.raw);
        let info = vk::MemoryGetFdInfoKHR::default().memory(**memory).handle_type(HANDLE);
        // SAFETY: the memory was allocated for export, and each call gives a new descriptor that is ours.
        let memory = unsafe { OwnedFd::from_raw_fd(functions.get_memory_fd(&info)?) };
        Ok(ExportedSlot { memory, allocation_size: *allocation_size, memory_type: *memory_type })
    }

    /// Takes exported memory from its consumer, before drawing.
    pub fn acquire(&self, cmd: vk::CommandBuffer) {
        if let Self::External { buffer, .. } = self {
            external::acquire(buffer, cmd);
        }
    }

    /// Hands the memory to its consumer, after drawing.
    pub fn release(&self, cmd: vk::CommandBuffer) {
        if let Self::Statistics { copy, .. } | Self::External { copy, .. } = self {
            copy.record(cmd, self.raw());
        }
        if let Self::External { buffer, .. } = self {
            external::release(buffer, cmd);
        }
    }
}
