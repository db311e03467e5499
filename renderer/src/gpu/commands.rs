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
        let semaphores = [*self.0];
        let values = [value];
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

/// A pool of command buffers for one piece of work at a time. Most work needs one buffer.
pub struct CommandBuffer {
    pool: Owned<vk::CommandPool>,
    buffers: Vec<vk::CommandBuffer>,
    /// Counts the parts that were submitted ahead of the rest of their work, once there has been one.
    parts: Option<(Timeline, u64)>,
}

impl CommandBuffer {
    pub fn new(device: &Arc<Device>) -> Result<Self, Error> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.queue_family);
        // SAFETY: the family is the device's.
        let pool = Owned::new(device, unsafe { device.raw.create_command_pool(&info, None) })?;
        Ok(Self { pool, buffers: Vec::new(), parts: None })
    }

    /// Records and submits. The work sees all that was submitted before it, and the host sees its results. After an
    /// error, none of it is still running.
    ///
    /// # Safety
    /// The previous submit is done, and all that `record` uses stays alive until `signals` are reached.
    pub unsafe fn submit(
        &mut self,
        wait: Option<vk::SemaphoreSubmitInfo<'static>>,
        signals: &[vk::SemaphoreSubmitInfo],
        record: impl FnOnce(&mut Recorder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise; `&mut self` gives us the pool.
        unsafe { self.pool.device.raw.reset_command_pool(*self.pool, vk::CommandPoolResetFlags::empty()) }?;
        let mut recorder = Recorder { commands: self, wait, used: 0, spent: 0.0 };
        let outcome = recorder.begin().and_then(|()| record(&mut recorder)).and_then(|()| recorder.end(signals));
        outcome.inspect_err(|_| drop(self.wait_for_parts()))
    }

    fn wait_for_parts(&self) -> Result<(), Error> {
        self.parts.as_ref().map_or(Ok(()), |(done, count)| done.wait(*count))
    }
}

/// Work that is being recorded. It goes to the device in parts, each within the adapter's limit on [`super::cost`].
pub struct Recorder<'a> {
    commands: &'a mut CommandBuffer,
    /// What the first part waits for.
    wait: Option<vk::SemaphoreSubmitInfo<'static>>,
    /// The buffers that have been begun.
    used: usize,
    /// The cost of the part so far.
    spent: f64,
}

impl Recorder<'_> {
    /// The buffer that is recording. It changes with each part.
    pub fn cmd(&self) -> vk::CommandBuffer {
        self.commands.buffers[self.used - 1]
    }

    /// The most that a part may cost.
    pub fn limit(&self) -> f64 {
        self.commands.pool.device.adapter.submit_limit
    }

    /// Counts `cost` towards this part, unless that has no room for it. An empty part takes anything.
    pub fn try_spend(&mut self, cost: f64) -> bool {
        let has_room = self.spent == 0.0 || self.spent + cost <= self.limit();
        self.spent += if has_room { cost } else { 0.0 };
        has_room
    }

    /// Counts `cost`, in a new part if need be. No rendering is active.
    pub fn spend(&mut self, cost: f64) -> Result<(), Error> {
        while !self.try_spend(cost) {
            self.flush()?;
        }
        Ok(())
    }

    /// Submits this part and begins the next, in which nothing is bound. No rendering is active.
    pub fn flush(&mut self) -> Result<(), Error> {
        let new = || Timeline::new(&self.commands.pool.device, false).map(|done| (done, 0));
        let (done, count) = self.commands.parts.take().map_or_else(new, Ok)?;
        let ended = self.end(&[done.at(count + 1)]);
        self.commands.parts = Some((done, count + u64::from(ended.is_ok())));
        ended.and_then(|()| self.begin())
    }

    /// The same, and waits until all so far is done.
    pub fn flush_and_wait(&mut self) -> Result<(), Error> {
        self.flush().and_then(|()| self.commands.wait_for_parts())
    }

    fn begin(&mut self) -> Result<(), Error> {
        let CommandBuffer { pool, buffers, .. } = self.commands;
        if self.used == buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(**pool).command_buffer_count(1);
            // SAFETY: we have the pool to ourselves, and the buffer is freed with it.
            buffers.extend(unsafe { pool.device.raw.allocate_command_buffers(&info) }?);
        }
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is new, or was reset with its pool.
        unsafe { pool.device.raw.begin_command_buffer(buffers[self.used], &once) }?;
        barrier(&pool.device, buffers[self.used]);
        self.used += 1;
        self.spent = 0.0;
        Ok(())
    }

    fn end(&mut self, signals: &[vk::SemaphoreSubmitInfo]) -> Result<(), Error> {
        let cmd = self.cmd();
        let wait = self.wait.take();
        let device = &self.commands.pool.device;
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
        let submit = vk::SubmitInfo2::default().command_buffer_infos(&buffers).signal_semaphore_infos(signals);
        barrier_to(device, cmd, vk::PipelineStageFlags2::HOST, vk::AccessFlags2::HOST_READ);
        // SAFETY: the buffer is recording, and what it uses stays alive as was promised to `CommandBuffer::submit`.
        unsafe {
            device.raw.end_command_buffer(cmd)?;
            device.submit(submit.wait_semaphore_infos(wait.as_slice()))
        }
    }
}

/// Records, submits and waits.
pub fn run(device: &Arc<Device>, record: impl FnOnce(&mut Recorder) -> Result<(), Error>) -> Result<(), Error> {
    let mut commands = CommandBuffer::new(device)?;
    let done = Timeline::new(device, false)?;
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
