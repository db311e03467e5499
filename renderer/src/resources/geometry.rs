//! A scene's vertex streams and indices on the device. The rasteriser binds them; rays reach them by address.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::Geometry;

use crate::gpu::Buffer;
use crate::{Device, Error};

/// The format and stride of each of [`DeviceGeometry::streams`].
pub const STREAM_FORMATS: [(vk::Format, u32); 5] = [
    (vk::Format::R32G32B32_SFLOAT, 12),
    (vk::Format::R16G16B16A16_SNORM, 8),
    (vk::Format::R16G16B16A16_SNORM, 8),
    (vk::Format::R32G32B32A32_SFLOAT, 16),
    (vk::Format::R16G16B16A16_UNORM, 8),
];

pub struct DeviceGeometry {
    pub positions: Buffer,
    pub normals: Buffer,
    pub tangents: Buffer,
    pub uvs: Buffer,
    pub colors: Buffer,
    pub indices: Buffer,
}

impl DeviceGeometry {
    pub fn new(device: &Arc<Device>, geometry: &Geometry) -> Result<Self, Error> {
        let vertices = vk::BufferUsageFlags::VERTEX_BUFFER;
        Ok(Self {
            positions: Buffer::with_data(device, &geometry.positions, vertices)?,
            normals: Buffer::with_data(device, &geometry.normals, vertices)?,
            tangents: Buffer::with_data(device, &geometry.tangents, vertices)?,
            uvs: Buffer::with_data(device, &geometry.uvs, vertices)?,
            colors: Buffer::with_data(device, &geometry.colors, vertices)?,
            indices: Buffer::with_data(device, &geometry.indices, vk::BufferUsageFlags::INDEX_BUFFER)?,
        })
    }

    pub fn streams(&self) -> [&Buffer; 5] {
        [&self.positions, &self.normals, &self.tangents, &self.uvs, &self.colors]
    }
}
