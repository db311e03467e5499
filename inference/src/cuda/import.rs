//! Imports the renderer's exported memory and timeline semaphores.

use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::null_mut;

use cudarc::driver::result::external_memory;
use cudarc::driver::sys;

use super::driver::{Buffer, ErrorContext, Gpu, Owned};
use crate::error::{Error, Result};

/// The renderer's ring of tile buffers. Batches count from 1, and batch n is in slot (n - 1) % slots.
#[derive(Debug)]
pub struct ExportedTiles {
    /// Each starts with its tiles: consecutive squares of sRGB RGBA8, rows from top to bottom.
    pub slots: Vec<ExportedSlot>,
    /// Tiles in a slot.
    pub capacity: u32,
    /// Where a slot's statistics start, in bytes.
    pub statistics_offset: u64,
    /// Bytes of statistics a tile.
    pub statistics_stride: u64,
    /// Without them, the caller waits on the host for a batch to be rendered before it submits it.
    pub semaphores: Option<ExportedSemaphores>,
}

/// One Vulkan allocation, exported as an opaque descriptor.
#[derive(Debug)]
pub struct ExportedSlot {
    /// From `vkGetMemoryFdKHR`.
    pub memory: OwnedFd,
    /// The size of the allocation, which may exceed that of its buffer.
    pub allocation_size: u64,
    /// Whether it is a dedicated allocation.
    pub dedicated: bool,
}

/// Two timeline semaphores whose values are batch numbers, exported as opaque descriptors.
#[derive(Debug)]
pub struct ExportedSemaphores {
    /// The renderer signals it.
    pub rendered: OwnedFd,
    /// The scorer signals it.
    pub consumed: OwnedFd,
}

/// The renderer's slots and semaphores, as CUDA sees them.
pub struct ImportedTiles {
    slots: Vec<Slot>,
    semaphores: Option<ImportedSemaphores>,
    capacity: u32,
    tile_bytes: u64,
    statistics_offset: u64,
    statistics_stride: u64,
    /// The last batch that was taken.
    acquired: u64,
}

struct ImportedSemaphores {
    rendered: Owned<sys::CUexternalSemaphore>,
    consumed: Owned<sys::CUexternalSemaphore>,
}

/// Where a batch is in device memory.
pub struct BatchAddresses {
    /// One for each tile that is to be scored.
    pub tiles: Vec<u64>,
    /// The statistics of all its tiles.
    pub statistics: Range<u64>,
}

/// The mapping is freed before the import is destroyed.
struct Slot {
    mapping: Buffer,
    _memory: Owned<sys::CUexternalMemory>,
}

/// The error for a call that breaks the hand-off's rules.
pub fn protocol_error(cause: String) -> Error {
    Error::Cuda { action: "take tiles from the renderer", cause }
}

impl ImportedTiles {
    pub fn new(exported: ExportedTiles, tile_bytes: u64) -> Result<Self> {
        let ExportedTiles { slots, capacity, statistics_offset, statistics_stride, semaphores } = exported;
        let statistics_end = statistics_offset.saturating_add(statistics_stride.saturating_mul(capacity.into()));
        let needed = statistics_end.max(tile_bytes * u64::from(capacity));
        if slots.iter().map(|slot| slot.allocation_size).min().is_none_or(|size| size < needed) {
            return Err(protocol_error(format!("{capacity} tiles need slots of {needed} bytes")));
        }

        let slots = slots.into_iter().map(import_slot).collect::<Result<_>>()?;
        let semaphores = match semaphores {
            Some(pair) => Some(ImportedSemaphores {
                rendered: import_semaphore(pair.rendered)?,
                consumed: import_semaphore(pair.consumed)?,
            }),
            None => None,
        };
        Ok(Self { slots, semaphores, capacity, tile_bytes, statistics_offset, statistics_stride, acquired: 0 })
    }

    /// Has the stream wait until the next `batch` is rendered. It has this many `tiles`, and those at `indices`
    /// are to be scored.
    pub fn acquire(&mut self, gpu: &Gpu, batch: u64, tiles: u32, indices: &[u32]) -> Result<BatchAddresses> {
        if batch != self.acquired + 1 || tiles > self.capacity {
            return Err(protocol_error(format!(
                "batch {batch} of {tiles} tiles cannot follow batch {}",
                self.acquired
            )));
        }
        if let Some(index) = indices.iter().find(|&&index| index >= tiles) {
            return Err(protocol_error(format!("batch {batch} has no tile {index}")));
        }

        if let Some(ImportedSemaphores { rendered, .. }) = &self.semaphores {
            // SAFETY: zero is valid for every field of the parameters, and both handles are alive.
            let status = unsafe {
                let mut wait: sys::CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS = std::mem::zeroed();
                wait.params.fence.value = batch;
                sys::cuWaitExternalSemaphoresAsync(&rendered.handle, &wait, 1, gpu.stream())
            };
            status.context("wait for the renderer")?;
        }
        self.acquired = batch;

        let slot = self.slots[((batch - 1) % self.slots.len() as u64) as usize].mapping.handle;
        let addresses = indices.iter().map(|&index| slot + u64::from(index) * self.tile_bytes).collect();
        let statistics = slot + self.statistics_offset;
        Ok(BatchAddresses {
            tiles: addresses,
            statistics: statistics..statistics + u64::from(tiles) * self.statistics_stride,
        })
    }

    /// Has the stream tell the renderer, once all that is on it now is done, that the last batch is consumed.
    pub fn release(&self, gpu: &Gpu) -> Result<()> {
        let Some(ImportedSemaphores { consumed, .. }) = &self.semaphores else { return Ok(()) };
        // SAFETY: zero is valid for every field of the parameters, and both handles are alive.
        let status = unsafe {
            let mut signal: sys::CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS = std::mem::zeroed();
            signal.params.fence.value = self.acquired;
            sys::cuSignalExternalSemaphoresAsync(&consumed.handle, &signal, 1, gpu.stream())
        };
        status.context("signal the renderer")
    }
}

/// cudarc's own import cannot declare dedicated memory.
fn import_slot(slot: ExportedSlot) -> Result<Slot> {
    const ACTION: &str = "import the renderer's memory";
    let description = sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
        type_: sys::CUexternalMemoryHandleType::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
        handle: sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 { fd: slot.memory.as_raw_fd() },
        size: slot.allocation_size,
        flags: if slot.dedicated { sys::CUDA_EXTERNAL_MEMORY_DEDICATED } else { 0 },
        reserved: [0; 16],
    };
    // SAFETY: the descriptor is open, and each new handle is paired with the call that frees it.
    unsafe {
        let mut handle = null_mut();
        sys::cuImportExternalMemory(&mut handle, &description).context(ACTION)?;
        // Only a successful import hands the descriptor over to CUDA.
        std::mem::forget(slot.memory);
        let memory = Owned::new(handle, sys::cuDestroyExternalMemory);
        let address = external_memory::get_mapped_buffer(handle, 0, slot.allocation_size).context(ACTION)?;
        Ok(Slot { mapping: Owned::new(address, sys::cuMemFree_v2), _memory: memory })
    }
}

fn import_semaphore(descriptor: OwnedFd) -> Result<Owned<sys::CUexternalSemaphore>> {
    let description = sys::CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
        // Vulkan exports it as an opaque descriptor, but CUDA's type of that name is for binary semaphores.
        type_: sys::CUexternalSemaphoreHandleType::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
        handle: sys::CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1 { fd: descriptor.as_raw_fd() },
        flags: 0,
        reserved: [0; 16],
    };
    // SAFETY: the descriptor is open, and the new handle is paired with the call that frees it.
    unsafe {
        let mut handle = null_mut();
        sys::cuImportExternalSemaphore(&mut handle, &description).context("import the renderer's semaphores")?;
        std::mem::forget(descriptor);
        Ok(Owned::new(handle, sys::cuDestroyExternalSemaphore))
    }
}
