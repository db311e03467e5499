//! Graphics pipelines that draw quads with no vertex buffer.

use std::ops::Range;

use ash::vk;
use belvedere_shaders::Shader;

use super::graphics_pipeline::{GraphicsPipelineSpec, set_area};
use super::{Owned, SetLayout, module, pipeline_layout};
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
        let vertex = module(device, spec.shaders[0])?;
        let fragment = module(device, spec.shaders[1])?;
        let over = vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(spec.blends)
            .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
            .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA);

        let pipeline = GraphicsPipelineSpec {
            layout: &layout,
            vertex: *vertex,
            fragment: Some(*fragment),
            specialization: &[spec.option.into()],
            vertex_input: Default::default(),
            topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
            color_formats: spec.colors,
            blends: &vec![over; spec.colors.len()],
            depth_format: spec.depth,
            depth_compare: vk::CompareOp::ALWAYS,
            writes_depth: spec.depth.is_some(),
            dynamic: &[],
        }
        .create((spec.shaders.map(|shader| shader.code), spec.option, spec.colors, spec.depth, spec.blends))?;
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
