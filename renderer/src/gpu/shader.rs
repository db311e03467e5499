//! Shader modules, pipeline layouts and compute pipelines.

use std::sync::Arc;

use ash::vk;
use belvedere_shaders::Shader;

use super::{Device, Owned, SetLayout, barrier};
use crate::Error;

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

/// A compute pipeline whose push constants are a `C`.
pub struct Compute<C> {
    pipeline: Owned<vk::Pipeline>,
    layout: Owned<vk::PipelineLayout>,
    constants: std::marker::PhantomData<C>,
}

impl<C: bytemuck::Pod> Compute<C> {
    pub fn new(shader: Shader, sets: &[&SetLayout], specialization: &[u32]) -> Result<Self, Error> {
        let layout = pipeline_layout(sets, vk::ShaderStageFlags::COMPUTE, size_of::<C>())?;
        let device = &layout.device;
        let (module, entries) = (module(device, shader)?, specialization_entries(specialization.len()));
        let values = vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(specialization));
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage.module(*module).specialization_info(&values));
        // SAFETY: all that `info` points to outlives the call.
        let created =
            unsafe { device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info.layout(*layout)], None) };
        let pipeline = Owned::new(device, created.map(|pipelines| pipelines[0]).map_err(|failure| failure.1))?;
        Ok(Self { pipeline, layout, constants: std::marker::PhantomData })
    }

    /// Runs after all earlier commands. `sets` are of the layouts that the pipeline was made with.
    pub fn dispatch(&self, cmd: vk::CommandBuffer, sets: &[vk::DescriptorSet], constants: &C, [x, y, z]: [u32; 3]) {
        let device = &self.layout.device;
        barrier(device, cmd);
        // SAFETY: `cmd` is recording, outside any rendering, and the sets and constants fit the layout.
        unsafe {
            device.raw.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::COMPUTE, *self.pipeline);
            device.raw.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::COMPUTE, *self.layout, 0, sets, &[]);
            device.raw.cmd_push_constants(
                cmd,
                *self.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytemuck::bytes_of(constants),
            );
            device.raw.cmd_dispatch(cmd, x, y, z);
        }
    }

    /// Runs a shader that has one thread for each pixel of each layer.
    pub fn dispatch_pixels(
        &self,
        cmd: vk::CommandBuffer,
        sets: &[vk::DescriptorSet],
        constants: &C,
        size: [u32; 2],
        layers: u32,
    ) {
        let [x, y] = size.map(|side| side.div_ceil(belvedere_shaders::constants::GROUP_SIDE));
        self.dispatch(cmd, sets, constants, [x, y, layers]);
    }
}
