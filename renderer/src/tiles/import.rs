//! Reads tiles that another Vulkan device drew into exported memory.

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use ash::vk;

use crate::gpu::external::{self, HANDLE, import_timeline, refused};
use crate::gpu::{Buffer, CommandBuffer, MemoryLocation, Owned, Recorder, Timeline};
use crate::{Device, Error, Export, ExportedSlot};

/// The consumer's side of an [`Export`], for a consumer on the host.
pub struct ImportedRing {
    slots: Vec<(Owned<vk::Buffer>, Owned<vk::DeviceMemory>)>,
    /// `rendered` and `consumed`.
    timelines: Option<[Timeline; 2]>,
    copy: Buffer,
    commands: CommandBuffer,
    /// Reaches the number of copies that have been made.
    done: Timeline,
    copies: u64,
}

impl ImportedRing {
    /// `device` is on the same GPU and driver as the exporter. The export's statistics are not used.
    pub fn new(device: &Arc<Device>, export: Export) -> Result<Self, Error> {
        if !device.adapter.exports_memory || export.semaphores.is_some() && !device.adapter.exports_semaphores {
            return Err(device.adapter.unsupported("the import of these descriptors"));
        }
        let Export { slots, buffer_size, usage, semaphores, .. } = export;
        if slots.is_empty() || buffer_size == 0 || !usage.contains(vk::BufferUsageFlags::TRANSFER_SRC) {
            return Err(Error::Import(
                "there must be a buffer with a size, and its usage must include TRANSFER_SRC".into(),
            ));
        }
        let slots = slots.into_iter().map(|slot| import_slot(device, slot, buffer_size, usage));
        let timelines =
            |[a, b]: [OwnedFd; 2]| Ok::<_, Error>([import_timeline(device, a)?, import_timeline(device, b)?]);
        Ok(Self {
            slots: slots.collect::<Result<_, _>>()?,
            timelines: semaphores.map(timelines).transpose()?,
            copy: Buffer::new(
                device,
                buffer_size as usize,
                vk::BufferUsageFlags::TRANSFER_DST,
                MemoryLocation::Download,
            )?,
            commands: CommandBuffer::new(device)?,
            done: Timeline::new(device, false)?,
            copies: 0,
        })
    }

    /// Whether `rendered` has reached `batch`. Without semaphores, the exporter has waited for that.
    pub fn is_drawn(&self, batch: u64) -> Result<bool, Error> {
        self.timelines.as_ref().map_or(Ok(true), |[rendered, _]| rendered.has_reached(batch))
    }

    /// Waits for `batch`, copies the first `length` bytes of its slot, and signals `consumed`. Batches count from 1,
    /// and are read in order.
    ///
    /// # Panics
    /// If the buffers are shorter than `length`.
    pub fn read(&mut self, batch: u64, length: usize) -> Result<&[u8], Error> {
        assert!(length <= self.copy.size, "the buffers are too short");
        let buffer = &self.slots[((batch - 1) % self.slots.len() as u64) as usize].0;
        // On the host, since an exporter that never signals would otherwise stop the queue.
        self.timelines.iter().try_for_each(|[rendered, _]| rendered.wait(batch))?;
        let record = |recorder: &mut Recorder| {
            let cmd = recorder.cmd();
            external::acquire(buffer, cmd);
            let region = vk::BufferCopy::default().size(length.max(1) as u64);
            // SAFETY: `cmd` is recording, and the region lies inside both buffers.
            unsafe { buffer.device.raw.cmd_copy_buffer(cmd, **buffer, self.copy.raw, &[region]) };
            external::release(buffer, cmd);
            Ok(())
        };
        let consumed = self.timelines.iter().map(|[_, consumed]| consumed.at(batch));
        let signals: Vec<_> = consumed.chain([self.done.at(self.copies + 1)]).collect();
        // SAFETY: each submit is waited for.
        unsafe { self.commands.submit(None, &signals, record) }?;
        self.copies += 1;
        self.done.wait(self.copies)?;
        Ok(&self.copy.bytes()[..length])
    }
}

fn import_slot(
    device: &Arc<Device>,
    slot: ExportedSlot,
    size: u64,
    usage: vk::BufferUsageFlags,
) -> Result<(Owned<vk::Buffer>, Owned<vk::DeviceMemory>), Error> {
    if slot.allocation_size < size {
        return Err(Error::Import(format!("an allocation of {} bytes cannot hold {size}", slot.allocation_size)));
    }
    let buffer = external::buffer(device, size, usage)?;
    // SAFETY: the adapter imports such buffers, and the memory is checked against the buffer's requirements.
    unsafe {
        let needs = device.raw.get_buffer_memory_requirements(*buffer);
        if needs.size > slot.allocation_size
            || needs.memory_type_bits.checked_shr(slot.memory_type).unwrap_or(0) & 1 == 0
        {
            return Err(Error::Import("a slot's size or memory type does not suit its buffer".into()));
        }
        let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(HANDLE).fd(slot.memory.as_raw_fd());
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(*buffer);
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(slot.allocation_size).memory_type_index(slot.memory_type);
        let imported = device.raw.allocate_memory(&info.push_next(&mut import).push_next(&mut dedicated), None);
        let memory = Owned::new(device, Ok(imported.map_err(refused)?))?;
        // Only a successful import hands the descriptor over.
        std::mem::forget(slot.memory);
        device.raw.bind_buffer_memory(*buffer, *memory, 0)?;
        Ok((buffer, memory))
    }
}
