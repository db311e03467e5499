//! Samplers.

use std::sync::Arc;

use ash::vk;

use super::{Device, Owned};
use crate::Error;

/// Bilinear filtering of the first mip level, with one way to `address` both axes.
pub fn bilinear(address: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::LINEAR)
        .min_filter(vk::Filter::LINEAR)
        .address_mode_u(address)
        .address_mode_v(address)
}

/// The same, between all mip levels too.
pub fn trilinear(address: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    bilinear(address).mipmap_mode(vk::SamplerMipmapMode::LINEAR).max_lod(vk::LOD_CLAMP_NONE)
}

/// Anisotropy is left off where the device lacks it.
pub fn create(device: &Arc<Device>, info: vk::SamplerCreateInfo<'static>) -> Result<Owned<vk::Sampler>, Error> {
    let info = info.anisotropy_enable(info.anisotropy_enable == vk::TRUE && device.adapter.filters_anisotropically());
    // SAFETY: anisotropy is the only optional feature that our samplers use, and a device that has it allows at least
    // 16.
    Owned::new(device, unsafe { device.raw.create_sampler(&info, None) })
}
