//! Buffers and timelines that are shared with CUDA or another Vulkan device, through file descriptors.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use ash::vk;

use super::commands::Timeline;
use super::owned::Owned;
use crate::{Device, Error};

pub const HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// A buffer with no memory yet, which may be exported or imported.
pub fn buffer(device: &Arc<Device>, size: u64, usage: vk::BufferUsageFlags) -> Result<Owned<vk::Buffer>, Error> {
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE);
    let info = vk::BufferCreateInfo::default().size(size).usage(usage).push_next(&mut external);
    // SAFETY: all that `info` points to outlives the call.
    Owned::new(device, unsafe { device.raw.create_buffer(&info, None) })
}

/// Takes a shared buffer from the other side.
pub fn acquire(buffer: &Owned<vk::Buffer>, cmd: vk::CommandBuffer) {
    transfer(buffer, cmd, |barrier, ours| {
        let barrier = barrier.src_queue_family_index(vk::QUEUE_FAMILY_EXTERNAL).dst_queue_family_index(ours);
        barrier.dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
    });
}

/// Hands a shared buffer to the other side.
pub fn release(buffer: &Owned<vk::Buffer>, cmd: vk::CommandBuffer) {
    transfer(buffer, cmd, |barrier, ours| {
        let barrier = barrier.src_queue_family_index(ours).dst_queue_family_index(vk::QUEUE_FAMILY_EXTERNAL);
        barrier.src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
    });
}

fn transfer(
    buffer: &Owned<vk::Buffer>,
    cmd: vk::CommandBuffer,
    direct: impl FnOnce(vk::BufferMemoryBarrier2, u32) -> vk::BufferMemoryBarrier2,
) {
    let whole = vk::BufferMemoryBarrier2::default()
        .buffer(**buffer)
        .size(vk::WHOLE_SIZE)
        .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
    let barriers = [direct(whole, buffer.device.adapter.queue_family)];
    let info = vk::DependencyInfo::default().buffer_memory_barriers(&barriers);
    // SAFETY: `cmd` is recording, outside any rendering.
    unsafe { buffer.device.raw.cmd_pipeline_barrier2(cmd, &info) }
}

/// A descriptor for a timeline that was created exportable.
pub fn export_timeline(timeline: &Timeline) -> Result<OwnedFd, Error> {
    let device = &timeline.0.device;
    let functions = ash::khr::external_semaphore_fd::Device::new(&device.instance.raw, &device.raw);
    let info = vk::SemaphoreGetFdInfoKHR::default()
        .semaphore(*timeline.0)
        .handle_type(vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD);
    // SAFETY: the semaphore was created for export, and each call gives a new descriptor that is ours.
    Ok(unsafe { OwnedFd::from_raw_fd(functions.get_semaphore_fd(&info)?) })
}

pub fn import_timeline(device: &Arc<Device>, descriptor: OwnedFd) -> Result<Timeline, Error> {
    let timeline = Timeline::new(device, false)?;
    let info = vk::ImportSemaphoreFdInfoKHR::default()
        .semaphore(*timeline.0)
        .handle_type(vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD)
        .fd(descriptor.as_raw_fd());
    let functions = ash::khr::external_semaphore_fd::Device::new(&device.instance.raw, &device.raw);
    // SAFETY: the semaphore is new, and the extension is enabled.
    unsafe { functions.import_semaphore_fd(&info) }.map_err(refused)?;
    std::mem::forget(descriptor);
    Ok(timeline)
}

pub fn refused(result: vk::Result) -> Error {
    Error::Import(format!("the driver refused a descriptor ({result:?}); export it from the same GPU and driver"))
}
