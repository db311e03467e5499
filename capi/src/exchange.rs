//! Tile buffers that cross between Vulkan devices, or to CUDA.

use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};

use belvedere::renderer::ash::vk;
use belvedere::renderer::{Export, ExportedSlot};

use crate::status::{Result, usage};

pub const BV_MOST_SLOTS: usize = 8;

/// A dedicated allocation, with its buffer at offset 0.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct BvSlot {
    pub allocation_size: u64,
    /// From vkGetMemoryFdKHR, as an opaque descriptor.
    pub fd: i32,
    pub memory_type: u32,
}

/// A ring of exported tile buffers. Batches count from 1, and batch n is in slot (n - 1) % slot_count.
///
/// A buffer starts with its tiles: one square of packed RGBA after another. The producer releases it to
/// VK_QUEUE_FAMILY_EXTERNAL and signals `rendered` with n; the consumer signals `consumed` with n. Where the driver
/// cannot export timeline semaphores, the hosts keep order instead. The descriptors are always the engine's to close.
#[repr(C)]
pub struct BvExchange {
    pub size: usize,
    pub slots: [BvSlot; BV_MOST_SLOTS],
    pub buffer_size: u64,
    /// Where a BvStatistics for each tile starts, in buffers that Belvedere draws.
    pub statistics_offset: u64,
    pub slot_count: u32,
    /// The buffers' VkBufferUsageFlags, which include VK_BUFFER_USAGE_TRANSFER_SRC_BIT.
    pub usage: u32,
    /// If zero, the next two are not used.
    pub has_semaphores: u32,
    /// Timeline semaphores that start at zero, as opaque descriptors.
    pub rendered_fd: i32,
    pub consumed_fd: i32,
}

impl From<Export> for BvExchange {
    fn from(Export { slots, buffer_size, usage, statistics_offset, semaphores }: Export) -> Self {
        let slot_count = slots.len() as u32;
        let has_semaphores = semaphores.is_some().into();
        let mut slots = slots.into_iter();
        let slot = |ExportedSlot { memory, allocation_size, memory_type }| BvSlot {
            allocation_size,
            fd: memory.into_raw_fd(),
            memory_type,
        };
        let slots = std::array::from_fn(|_| slots.next().map_or(BvSlot { fd: -1, ..BvSlot::default() }, slot));
        let [rendered_fd, consumed_fd] = semaphores.map_or([-1; 2], |pair| pair.map(IntoRawFd::into_raw_fd));
        Self {
            size: 0,
            slots,
            buffer_size,
            statistics_offset,
            slot_count,
            usage: usage.as_raw(),
            has_semaphores,
            rendered_fd,
            consumed_fd,
        }
    }
}

fn duplicate(descriptor: i32) -> Result<OwnedFd> {
    // SAFETY: any number may be asked about, and a result that is not negative is a new descriptor of ours.
    unsafe {
        match libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) {
            ..0 => {
                Err(usage(format!("the descriptor {descriptor} cannot be used ({})", std::io::Error::last_os_error())))
            }
            copy => Ok(OwnedFd::from_raw_fd(copy)),
        }
    }
}

impl BvExchange {
    /// With descriptors of our own.
    pub(crate) fn duplicate(&self) -> Result<Export> {
        let slots = self
            .slots
            .get(..self.slot_count as usize)
            .ok_or_else(|| usage(format!("there may be up to {BV_MOST_SLOTS} slots")))?;
        let slot = |&BvSlot { allocation_size, fd, memory_type }| {
            Ok(ExportedSlot { memory: duplicate(fd)?, allocation_size, memory_type })
        };
        let semaphores = || -> Result<_> { Ok([duplicate(self.rendered_fd)?, duplicate(self.consumed_fd)?]) };
        Ok(Export {
            slots: slots.iter().map(slot).collect::<Result<_>>()?,
            buffer_size: self.buffer_size,
            usage: vk::BufferUsageFlags::from_raw(self.usage),
            statistics_offset: 0,
            semaphores: (self.has_semaphores != 0).then(semaphores).transpose()?,
        })
    }
}
