//! A second Vulkan device reads the exported tiles.

use std::os::fd::IntoRawFd;

use belvedere_renderer::ash::{self, vk};
use belvedere_renderer::*;
use belvedere_samples::room;

use crate::common::*;

/// Imports a slot into `device`, copies it to host memory there, and returns its bytes.
fn import_and_read(instance: &Instance, device: &Device, export: &Export, slot: ExportedSlot) -> Vec<u8> {
    let (adapter, device): (_, &ash::Device) = (device.adapter(), device.raw());
    let handle = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    let size = export.buffer_size;
    // SAFETY: the import matches the export, the work is waited for, and every object is destroyed once.
    unsafe {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(handle);
        let info = vk::BufferCreateInfo::default().size(size);
        let source = device.create_buffer(&info.usage(export.usage).push_next(&mut external), None).unwrap();
        let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(handle).fd(slot.memory.into_raw_fd());
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(source);
        let request = vk::MemoryAllocateInfo::default().allocation_size(slot.allocation_size);
        let imported = request.memory_type_index(slot.memory_type).push_next(&mut import).push_next(&mut dedicated);
        let imported = device.allocate_memory(&imported, None).unwrap();
        device.bind_buffer_memory(source, imported, 0).unwrap();

        let copy = device.create_buffer(&info.usage(vk::BufferUsageFlags::TRANSFER_DST), None).unwrap();
        let types = instance.raw().get_physical_device_memory_properties(adapter.raw).memory_types;
        let coherent = types.iter().position(|t| t.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT));
        let host = device.allocate_memory(&request.memory_type_index(coherent.unwrap() as u32), None).unwrap();
        device.bind_buffer_memory(copy, host, 0).unwrap();

        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(adapter.queue_family);
        let pool = device.create_command_pool(&pool, None).unwrap();
        let buffers = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let buffers = device.allocate_command_buffers(&buffers).unwrap();
        device.begin_command_buffer(buffers[0], &Default::default()).unwrap();
        let acquire = [vk::BufferMemoryBarrier2::default()
            .buffer(source)
            .size(size)
            .src_queue_family_index(vk::QUEUE_FAMILY_EXTERNAL)
            .dst_queue_family_index(adapter.queue_family)
            .dst_stage_mask(vk::PipelineStageFlags2::TRANSFER)
            .dst_access_mask(vk::AccessFlags2::TRANSFER_READ)];
        device.cmd_pipeline_barrier2(buffers[0], &vk::DependencyInfo::default().buffer_memory_barriers(&acquire));
        device.cmd_copy_buffer(buffers[0], source, copy, &[vk::BufferCopy::default().size(size)]);
        device.end_command_buffer(buffers[0]).unwrap();
        let submit = vk::SubmitInfo::default().command_buffers(&buffers);
        device.queue_submit(device.get_device_queue(adapter.queue_family, 0), &[submit], vk::Fence::null()).unwrap();
        device.device_wait_idle().unwrap();

        let mapped = device.map_memory(host, 0, size, Default::default()).unwrap();
        let bytes = std::slice::from_raw_parts(mapped.cast::<u8>(), size as usize).to_vec();
        device.destroy_command_pool(pool, None);
        [source, copy].into_iter().for_each(|buffer| device.destroy_buffer(buffer, None));
        [imported, host].into_iter().for_each(|memory| device.free_memory(memory, None));
        bytes
    }
}

#[test]
fn a_second_device_reads_the_same_pixels_and_statistics() {
    with_instance(|instance, device| {
        let scene = room().scene();
        let cameras = tour(6);
        let second = Device::new(instance, device.adapter()).unwrap();
        for backend in BACKENDS {
            let renderer = Renderer::new(device, &scene, sky(), backend).unwrap();
            let expected = draw(&mut TileRing::new(&renderer, &scene, SMALL).unwrap(), &scene, &cameras);
            let options = TileOptions { consumer: Consumer::External, ..SMALL };
            let mut ring = TileRing::new(&renderer, &scene, options).unwrap();
            let mut export = ring.export().unwrap();
            let batches: Vec<_> = cameras.chunks(3).map(|part| ring.submit(&scene, part, 1.0, &[]).unwrap()).collect();
            for ((batch, slot), tiles) in batches.iter().zip(std::mem::take(&mut export.slots)).zip(expected.chunks(3))
            {
                ring.wait(batch).unwrap();
                let bytes = import_and_read(instance, &second, &export, slot);
                let pixels: Vec<u8> = tiles.iter().flat_map(|tile| tile.pixels.as_flattened()).copied().collect();
                let statistics: Vec<Statistics> = tiles.iter().map(|tile| tile.statistics).collect();
                assert!(bytes.starts_with(&pixels));
                assert!(bytes[export.statistics_offset as usize..].starts_with(bytemuck::cast_slice(&statistics)));
            }
        }
    });
}
