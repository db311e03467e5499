//! Recording, submitting and waiting.

use std::sync::Arc;

use ash::vk;

use super::{Device, Owned};
use crate::Error;

/// Long enough for lavapipe to draw the largest scene, and short enough that a hung driver does not hang the job.
const WAIT_SECONDS: u64 = 300;

/// A timeline semaphore that starts at zero.
pub struct Timeline(pub Owned<vk::Semaphore>);

impl Timeline {
    pub fn new(device: &Arc<Device>, exportable: bool) -> Result<Self, Error> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let mut export =
            vk::ExportSemaphoreCreateInfo::default().handle_types(vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD);
        let mut info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        if exportable {
            info = info.push_next(&mut export);
        }
        // SAFETY: all that `info` points to outlives the call.
        Owned::new(device, unsafe { device.raw.create_semaphore(&info, None) }).map(Self)
    }

    /// The point at which it reaches `value`, to wait for or to signal.
    pub fn at(&self, value: u64) -> vk::SemaphoreSubmitInfo<'static> {
        vk::SemaphoreSubmitInfo::default()
            .semaphore(*self.0)
            .value(value)
            .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
    }

    pub fn wait(&self, value: u64) -> Result<(), Error> {
        let (semaphores, values) = ([*self.0], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        let seconds = if self.0.device.is_stuck() { 0 } else { WAIT_SECONDS };
        // SAFETY: the semaphore is alive.
        match unsafe { self.0.device.raw.wait_semaphores(&info, seconds * 1_000_000_000) } {
            Err(vk::Result::TIMEOUT) => {
                self.0.device.stuck.store(true, std::sync::atomic::Ordering::Relaxed);
                Err(Error::Timeout(WAIT_SECONDS))
            }
            other => Ok(other?),
        }
    }

    pub fn has_reached(&self, value: u64) -> Result<bool, Error> {
        // SAFETY: the semaphore is alive.
        Ok(unsafe { self.0.device.raw.get_semaphore_counter_value(*self.0) }? >= value)
    }

    /// Signals `value` from the host, unless it has been reached.
    pub fn raise(&self, value: u64) -> Result<(), Error> {
        if !self.has_reached(value)? {
            let info = vk::SemaphoreSignalInfo::default().semaphore(*self.0).value(value);
            // SAFETY: the semaphore is alive, and the value is an increase.
            unsafe { self.0.device.raw.signal_semaphore(&info) }?;
        }
        Ok(())
    }
}

/// A command buffer with a pool of its own.
pub struct CommandBuffer {
    pool: Owned<vk::CommandPool>,
    raw: vk::CommandBuffer,
}

impl CommandBuffer {
    pub fn new(device: &Arc<Device>) -> Result<Self, Error> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.queue_family);
        // SAFETY: the family is the device's, and the buffer is freed with its pool.
        unsafe {
            let pool = Owned::new(device, device.raw.create_command_pool(&info, None))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
            Ok(Self { raw: device.raw.allocate_command_buffers(&info)?[0], pool })
        }
    }

    /// Records and submits. The work sees all that was submitted before it, and the host sees its results.
    ///
    /// # Safety
    /// The previous submit is done, and all that `record` uses stays alive until `signals` are reached.
    pub unsafe fn submit(
        &mut self,
        wait: Option<vk::SemaphoreSubmitInfo>,
        signals: &[vk::SemaphoreSubmitInfo],
        record: impl FnOnce(vk::CommandBuffer) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let device = &self.pool.device;
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(self.raw)];
        let submit = vk::SubmitInfo2::default().command_buffer_infos(&buffers).signal_semaphore_infos(signals);
        // SAFETY: the caller's promise; `&mut self` gives us the pool.
        unsafe {
            device.raw.reset_command_pool(*self.pool, vk::CommandPoolResetFlags::empty())?;
            device.raw.begin_command_buffer(self.raw, &once)?;
            barrier(device, self.raw);
            record(self.raw)?;
            barrier_to(device, self.raw, vk::PipelineStageFlags2::HOST, vk::AccessFlags2::HOST_READ);
            device.raw.end_command_buffer(self.raw)?;
            device.submit(submit.wait_semaphore_infos(wait.as_slice()))
        }
    }
}

/// Records, submits and waits.
pub fn run(device: &Arc<Device>, record: impl FnOnce(vk::CommandBuffer) -> Result<(), Error>) -> Result<(), Error> {
    let (mut commands, done) = (CommandBuffer::new(device)?, Timeline::new(device, false)?);
    // SAFETY: the buffer is new, and what `record` borrows outlives the wait.
    unsafe { commands.submit(None, &[done.at(1)], record) }?;
    done.wait(1)
}

/// Makes later commands wait for all earlier ones and see what they wrote.
pub fn barrier(device: &Device, cmd: vk::CommandBuffer) {
    let access = vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE;
    barrier_to(device, cmd, vk::PipelineStageFlags2::ALL_COMMANDS, access);
}

fn barrier_to(device: &Device, cmd: vk::CommandBuffer, stage: vk::PipelineStageFlags2, access: vk::AccessFlags2) {
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
        .dst_stage_mask(stage)
        .dst_access_mask(access)];
    // SAFETY: `cmd` is recording, outside any rendering.
    unsafe { device.raw.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&barriers)) }
}
