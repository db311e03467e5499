//! Creates graphics pipelines, all of which use dynamic rendering and one sample a pixel.

use std::hash::Hash;

use ash::vk;

use super::owned::Owned;
use super::pipeline_cache::cached_pipeline;
use super::shader::specialization_entries;
use crate::{Device, Error};

/// What differs between our graphics pipelines.
pub struct GraphicsPipelineSpec<'a> {
    pub layout: &'a Owned<vk::PipelineLayout>,
    pub vertex: vk::ShaderModule,
    pub fragment: Option<vk::ShaderModule>,
    /// For both shaders.
    pub specialization: &'a [u32],
    pub vertex_input: vk::PipelineVertexInputStateCreateInfo<'a>,
    pub topology: vk::PrimitiveTopology,
    pub color_formats: &'a [vk::Format],
    /// One for each of those.
    pub blends: &'a [vk::PipelineColorBlendAttachmentState],
    /// With one, depth is tested.
    pub depth_format: Option<vk::Format>,
    pub depth_compare: vk::CompareOp,
    pub writes_depth: bool,
    /// Besides the viewport and the scissor.
    pub dynamic: &'a [vk::DynamicState],
}

impl GraphicsPipelineSpec<'_> {
    /// `source` is the shaders' code and all that the state follows from. It is the pipeline's key on disk.
    pub fn create(&self, source: impl Hash) -> Result<Owned<vk::Pipeline>, Error> {
        let entries = specialization_entries(self.specialization.len());
        let values =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(self.specialization));
        let stage = |stage, module| {
            vk::PipelineShaderStageCreateInfo::default()
                .stage(stage)
                .module(module)
                .name(c"main")
                .specialization_info(&values)
        };
        let mut stages = vec![stage(vk::ShaderStageFlags::VERTEX, self.vertex)];
        stages.extend(self.fragment.map(|module| stage(vk::ShaderStageFlags::FRAGMENT, module)));

        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(self.topology);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(self.depth_format.is_some())
            .depth_write_enable(self.writes_depth)
            .depth_compare_op(self.depth_compare);
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(self.blends);
        let dynamic = [&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR], self.dynamic].concat();
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(self.color_formats)
            .depth_attachment_format(self.depth_format.unwrap_or_default());

        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&self.vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(**self.layout)
            .push_next(&mut formats);
        let device = &self.layout.device;
        // SAFETY: all that `info` points to outlives the call.
        let create = |cache| unsafe { device.raw.create_graphics_pipelines(cache, &[info], None) };
        cached_pipeline(device, source, create)
    }
}

/// Sets the viewport and the scissor to the top left of the target.
pub fn set_area(device: &Device, cmd: vk::CommandBuffer, [width, height]: [u32; 2]) {
    let viewport = vk::Viewport { width: width as f32, height: height as f32, max_depth: 1.0, ..Default::default() };
    // SAFETY: `cmd` is recording.
    unsafe {
        device.raw.cmd_set_viewport(cmd, 0, &[viewport]);
        device.raw.cmd_set_scissor(cmd, 0, &[vk::Extent2D { width, height }.into()]);
    }
}
