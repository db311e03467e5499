//! Compute pipelines, and dispatches that are split to fit a submit.

use ash::vk;
use belvedere_shaders::Shader;
use belvedere_shaders::constants::GROUP_SIDE;

use super::pipeline_cache::cached_pipeline;
use super::shader::{module, pipeline_layout, specialization_entries};
use super::{Owned, Recorder, SetLayout, barrier};
use crate::Error;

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
        let module = module(device, shader)?;
        let entries = specialization_entries(specialization.len());
        let values = vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(specialization));
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::DISPATCH_BASE)
            .stage(stage.module(*module).specialization_info(&values))
            .layout(*layout);
        // SAFETY: all that `info` points to outlives the call.
        let create = |cache| unsafe { device.raw.create_compute_pipelines(cache, &[info], None) };
        let pipeline = cached_pipeline(device, (shader.code, specialization), create)?;
        Ok(Self { pipeline, layout, constants: std::marker::PhantomData })
    }

    /// Runs after all earlier commands. `sets` are of the layouts that the pipeline was made with.
    pub fn dispatch(&self, cmd: vk::CommandBuffer, sets: &[vk::DescriptorSet], constants: &C, groups: [u32; 3]) {
        self.dispatch_from(cmd, sets, constants, [0; 3], groups);
    }

    /// The same for the groups from `base` on.
    pub fn dispatch_from(
        &self,
        cmd: vk::CommandBuffer,
        sets: &[vk::DescriptorSet],
        constants: &C,
        [base_x, base_y, base_z]: [u32; 3],
        [x, y, z]: [u32; 3],
    ) {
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
            device.raw.cmd_dispatch_base(cmd, base_x, base_y, base_z, x, y, z);
        }
    }

    /// Runs a shader that has one thread for each pixel, in as many slices of layers or of rows as its cost needs.
    pub fn dispatch_pixels(
        &self,
        recorder: &mut Recorder,
        sets: &[vk::DescriptorSet],
        constants: &C,
        PixelWork { size, layers, cost }: PixelWork,
    ) -> Result<(), Error> {
        let [columns, rows] = size.map(|side| side.div_ceil(GROUP_SIDE));
        let row_cost = cost * f64::from(columns * GROUP_SIDE.pow(2));
        let affordable_rows = ((recorder.limit() / row_cost) as u32).max(1);
        let row_step = affordable_rows.min(rows);
        let layer_step = (affordable_rows / rows).clamp(1, layers);
        for layer in (0..layers).step_by(layer_step as usize) {
            for row in (0..rows).step_by(row_step as usize) {
                let groups = [columns, row_step.min(rows - row), layer_step.min(layers - layer)];
                recorder.spend(row_cost * f64::from(groups[1] * groups[2]))?;
                self.dispatch_from(recorder.cmd(), sets, constants, [0, row, layer], groups);
            }
        }
        Ok(())
    }
}

/// The pixels that a shader runs for.
#[derive(Clone, Copy)]
pub struct PixelWork {
    pub size: [u32; 2],
    pub layers: u32,
    /// Of one pixel; see [`super::cost`].
    pub cost: f64,
}
