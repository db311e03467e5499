//! Graphics pipelines that draw quads with no vertex buffer.

use std::ops::Range;

use ash::vk;
use belvedere_shaders::Shader;

use super::{Device, Owned, SetLayout, module, pipeline_layout, specialization_entries};
use crate::Error;

const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL_GRAPHICS;

pub struct QuadsSpec<'a> {
    /// The vertex and the fragment shader.
    pub shaders: [Shader; 2],
    /// Specialisation constant 0.
    pub option: bool,
    pub colors: &'a [vk::Format],
    /// A depth attachment, which is written and not tested.
    pub depth: Option<vk::Format>,
    /// With straight alpha.
    pub blends: bool,
}

/// A pipeline whose push constants are a `C`.
pub struct Quads<C> {
    pipeline: Owned<vk::Pipeline>,
    layout: Owned<vk::PipelineLayout>,
    constants: std::marker::PhantomData<C>,
}

impl<C: bytemuck::Pod> Quads<C> {
    pub fn new(set: &SetLayout, spec: QuadsSpec) -> Result<Self, Error> {
        let layout = pipeline_layout(&[set], STAGES, size_of::<C>())?;
        let device = &layout.device;
        let modules = [module(device, spec.shaders[0])?, module(device, spec.shaders[1])?];
        let entries = specialization_entries(1);
        let value = u32::from(spec.option).to_ne_bytes();
        let values = vk::SpecializationInfo::default().map_entries(&entries).data(&value);
        let stages = [(vk::ShaderStageFlags::VERTEX, 0), (vk::ShaderStageFlags::FRAGMENT, 1)].map(|(stage, index)| {
            let info = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(*modules[index]);
            info.name(c"main").specialization_info(&values)
        });
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(spec.depth.is_some())
            .depth_write_enable(spec.depth.is_some())
            .depth_compare_op(vk::CompareOp::ALWAYS);
        let over = vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(spec.blends)
            .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
            .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let blends = vec![over; spec.colors.len()];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let mut formats = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(spec.colors)
            .depth_attachment_format(spec.depth.unwrap_or_default());
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(*layout)
            .push_next(&mut formats);
        // SAFETY: all that `info` points to outlives the call.
        let create = |cache| unsafe { device.raw.create_graphics_pipelines(cache, &[info], None) };
        let source = (spec.shaders.map(|shader| shader.code), spec.option, spec.colors, spec.depth, spec.blends);
        let pipeline = super::cached_pipeline(device, source, create)?;
        Ok(Self { pipeline, layout, constants: std::marker::PhantomData })
    }

    /// Draws one instance for each of `quads`, in a target of `size` that is being rendered to.
    pub fn draw(
        &self,
        cmd: vk::CommandBuffer,
        size: [u32; 2],
        set: vk::DescriptorSet,
        constants: &C,
        quads: Range<u32>,
    ) {
        let device = &self.layout.device;
        set_area(device, cmd, size);
        // SAFETY: rendering is active with the pipeline's formats, and the set and constants fit the layout.
        unsafe {
            device.raw.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, *self.pipeline);
            device.raw.cmd_bind_descriptor_sets(cmd, vk::PipelineBindPoint::GRAPHICS, *self.layout, 0, &[set], &[]);
            device.raw.cmd_push_constants(cmd, *self.layout, STAGES, 0, bytemuck::bytes_of(constants));
            device.raw.cmd_draw(cmd, 4, quads.len() as u32, 0, quads.start);
        }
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
