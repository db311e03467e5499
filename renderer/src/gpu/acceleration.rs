//! The driver's own tree over a list of triangles, for ray queries.

use std::sync::Arc;

use ash::khr::acceleration_structure;
use ash::vk;

use super::{Buffer, Device, MemoryLocation, commands};
use crate::Error;

/// The usage of a buffer that a tree is built from.
pub const BUILD_INPUT: vk::BufferUsageFlags = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
/// The most that Vulkan lets a driver ask of a scratch buffer's address.
const SCRATCH_ALIGNMENT: u64 = 256;
const CORNER_BYTES: usize = size_of::<[f32; 4]>();

/// One instance of all the triangles. None is opaque, so the shader is asked about each hit.
pub struct Acceleration {
    top: Structure,
    _bottom: Structure,
}

impl Acceleration {
    /// `corners` has three of four floats for each triangle, and the usage [`BUILD_INPUT`].
    pub fn new(device: &Arc<Device>, corners: &Buffer) -> Result<Self, Error> {
        let _span = tracing::info_span!("acceleration structure").entered();
        let address = |buffer: &Buffer| vk::DeviceOrHostAddressConstKHR { device_address: buffer.address() };
        let count = (corners.size / CORNER_BYTES) as u32;
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(address(corners))
            .vertex_stride(CORNER_BYTES as u64)
            .max_vertex(count - 1)
            .index_type(vk::IndexType::NONE_KHR);
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { triangles });
        let bottom = Structure::build(device, vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL, geometry, count / 3)?;

        let instance = vk::AccelerationStructureInstanceKHR {
            transform: vk::TransformMatrixKHR { matrix: [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0] },
            instance_custom_index_and_mask: vk::Packed24_8::new(0, u8::MAX),
            instance_shader_binding_table_record_offset_and_flags: vk::Packed24_8::new(0, 0),
            acceleration_structure_reference: vk::AccelerationStructureReferenceKHR { device_handle: bottom.address },
        };
        // SAFETY: the struct is 64 bytes of plain numbers, with no padding.
        let words: [u64; 8] = unsafe { std::mem::transmute(instance) };
        let table = Buffer::with_data(device, &words, BUILD_INPUT)?;
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(address(&table));
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
        let top = Structure::build(device, vk::AccelerationStructureTypeKHR::TOP_LEVEL, geometry, 1)?;
        Ok(Self { top, _bottom: bottom })
    }

    /// What a shader makes an `accelerationStructureEXT` of.
    pub fn address(&self) -> u64 {
        self.top.address
    }
}

/// One level.
struct Structure {
    raw: vk::AccelerationStructureKHR,
    address: u64,
    functions: acceleration_structure::Device,
    device: Arc<Device>,
    _storage: Buffer,
}

impl Structure {
    /// Over `count` primitives of `geometry`. It waits for the build.
    fn build(
        device: &Arc<Device>,
        level: vk::AccelerationStructureTypeKHR,
        geometry: vk::AccelerationStructureGeometryKHR,
        count: u32,
    ) -> Result<Self, Error> {
        use vk::BufferUsageFlags as Usage;
        let functions = acceleration_structure::Device::new(&device.instance.raw, &device.raw);
        let geometries = [geometry];
        let build = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(level)
            .flags(vk::BuildAccelerationStructureFlagsKHR::PREFER_FAST_TRACE)
            .geometries(&geometries);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: the device has the extension, and there is a count for each geometry.
        unsafe { functions.get_acceleration_structure_build_sizes(on_device, &build, &[count], &mut sizes) };
        let buffer = |size: u64, usage| {
            Buffer::new(device, size as usize, usage | Usage::SHADER_DEVICE_ADDRESS, MemoryLocation::Device)
        };
        let storage = buffer(sizes.acceleration_structure_size, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
        let scratch = buffer(sizes.build_scratch_size + SCRATCH_ALIGNMENT, Usage::STORAGE_BUFFER)?;

        let info =
            vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.raw).size(storage.size as u64).ty(level);
        // SAFETY: the storage has the size and the usage, and outlives the structure.
        let (raw, address) = unsafe {
            let raw = functions.create_acceleration_structure(&info, None)?;
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(raw);
            (raw, functions.get_acceleration_structure_device_address(&info))
        };
        let structure = Self { raw, address, functions, device: device.clone(), _storage: storage };

        let device_address = scratch.address().next_multiple_of(SCRATCH_ALIGNMENT);
        let build = build.dst_acceleration_structure(raw).scratch_data(vk::DeviceOrHostAddressKHR { device_address });
        let range = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count);
        commands::run(device, |recorder| {
            // SAFETY: the geometry's buffers, the scratch and the structure outlive `run`.
            unsafe { structure.functions.cmd_build_acceleration_structures(recorder.cmd(), &[build], &[&[range]]) };
            Ok(())
        })?;
        Ok(structure)
    }
}

impl Drop for Structure {
    fn drop(&mut self) {
        if !self.device.is_stuck() {
            // SAFETY: it is ours, and its work has been waited for.
            unsafe { self.functions.destroy_acceleration_structure(self.raw, None) }
        }
    }
}
