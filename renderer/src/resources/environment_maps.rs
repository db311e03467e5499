//! An environment on the device.

use std::sync::Arc;

use ash::vk;
use belvedere_shaders::constants::{ROUGHNESS_LEVELS, TABLE_SIZE};
use glam::Vec3;

use crate::gpu::{Image, ImageSpec, Owned, sampler};
use crate::lighting::prefilter;
use crate::{Device, Environment, Error};

pub struct EnvironmentMaps {
    pub irradiance: [[f32; 4]; 9],
    pub prefiltered: Image,
    pub reflectance: Image,
    /// Trilinear and clamped.
    pub sampler: Owned<vk::Sampler>,
}

impl EnvironmentMaps {
    pub fn new(device: &Arc<Device>, environment: &Environment) -> Result<Self, Error> {
        let _span = tracing::info_span!("environment").entered();
        let format = vk::Format::R16G16B16A16_SFLOAT;
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
        let faces = ImageSpec::layered(format, [prefilter::cube_size(&environment.panorama); 2], 6, usage);
        let prefiltered =
            Image::new(device, ImageSpec { levels: ROUGHNESS_LEVELS, view: vk::ImageViewType::CUBE, ..faces })?;
        for (face, levels) in (0..).zip(prefilter::specular(&environment.panorama)) {
            let levels: Vec<Vec<u8>> = levels.iter().map(|level| halves(level)).collect();
            prefiltered.upload(face, &levels.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        }
        let reflectance = Image::new(device, ImageSpec::flat(format, [TABLE_SIZE; 2], usage))?;
        reflectance.upload(0, &[&halves(&prefilter::brdf_lut())])?;

        let sampler = sampler::create(device, sampler::trilinear(vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
        let irradiance = environment.panorama.irradiance().map(|term| term.extend(0.0).to_array());
        Ok(Self { irradiance, prefiltered, reflectance, sampler })
    }
}

/// RGBA in half precision.
fn halves(texels: &[Vec3]) -> Vec<u8> {
    const LARGEST: Vec3 = Vec3::splat(6e4);
    let channels = texels.iter().flat_map(|texel| texel.min(LARGEST).extend(1.0).to_array());
    channels.flat_map(|channel| half::f16::from_f32(channel).to_le_bytes()).collect()
}
