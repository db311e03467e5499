//! Shader modules, pipeline layouts and specialisation constants.

use std::sync::Arc;

use ash::vk;
use belvedere_shaders::Shader;

use super::descriptors::SetLayout;
use super::owned::Owned;
use crate::{Device, Error};

pub fn module(device: &Arc<Device>, shader: Shader) -> Result<Owned<vk::ShaderModule>, Error> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(shader.code);
    // SAFETY: the words are valid SPIR-V, compiled at build time.
    Owned::new(device, unsafe {
        device.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
    })
}

/// A layout of `sets`, with `constants` bytes of push constants for `stages`.
pub fn pipeline_layout(
    sets: &[&SetLayout],
    stages: vk::ShaderStageFlags,
    constants: usize,
) -> Result<Owned<vk::PipelineLayout>, Error> {
    let device = &sets[0].raw.device;
    let sets: Vec<_> = sets.iter().map(|set| *set.raw).collect();
    let range = vk::PushConstantRange::default().stage_flags(stages).size(constants as u32);
    let ranges = (constants > 0).then_some(range);
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(ranges.as_slice());
    // SAFETY: all that `info` points to outlives the call.
    Owned::new(device, unsafe { device.raw.create_pipeline_layout(&info, None) })
}

/// Entries for `count` specialisation constants of four bytes, numbered from zero.
pub fn specialization_entries(count: usize) -> Vec<vk::SpecializationMapEntry> {
    (0..count as u32).map(|id| vk::SpecializationMapEntry { constant_id: id, offset: id * 4, size: 4 }).collect()
}
