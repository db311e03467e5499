//! The graphics pipelines of the `raster` back end, made when a draw first needs them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use ash::vk;
use belvedere_scene::Topology;
use belvedere_shaders::constants::FEATURE_DEPTH_ONLY;
use belvedere_shaders::{DrawRecord, RASTER_FRAGMENT, RASTER_VERTEX};

use super::geometry::STREAM_FORMATS;
use super::layouts::Layouts;
use crate::gpu::{self, GraphicsPipelineSpec, Owned};
use crate::{COLOR_FORMAT, DEPTH_FORMAT, Device, Error};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PipelineKey {
    pub features: u32,
    pub textures: u32,
    pub topology: Topology,
    pub blends: bool,
    /// The target has colour attachments, whether or not the pipeline writes them.
    pub has_color: bool,
}

impl PipelineKey {
    pub fn has_fragment_shader(&self) -> bool {
        self.features != FEATURE_DEPTH_ONLY
    }
}

pub struct RasterPipelines {
    made: Mutex<HashMap<PipelineKey, Owned<vk::Pipeline>>>,
    pub layout: Owned<vk::PipelineLayout>,
    vertex: Owned<vk::ShaderModule>,
    fragment: Owned<vk::ShaderModule>,
}

impl RasterPipelines {
    pub fn new(device: &Arc<Device>, layouts: &Layouts) -> Result<Self, Error> {
        Ok(Self {
            made: Mutex::default(),
            layout: gpu::pipeline_layout(
                &[&layouts.lighting, &layouts.material, &layouts.more_maps],
                vk::ShaderStageFlags::empty(),
                0,
            )?,
            vertex: gpu::module(device, RASTER_VERTEX)?,
            fragment: gpu::module(device, RASTER_FRAGMENT)?,
        })
    }

    pub fn get(&self, key: PipelineKey) -> Result<vk::Pipeline, Error> {
        // The lock is not held while compiling, which would hold up another thread's frame.
        let made = || self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = made().get(&key) {
            return Ok(**known);
        }
        let pipeline = self.make(key)?;
        Ok(**made().entry(key).or_insert(pipeline))
    }

    fn make(&self, key: PipelineKey) -> Result<Owned<vk::Pipeline>, Error> {
        use vk::DynamicState as State;

        let (bindings, attributes) = vertex_input();
        let targets = if key.has_color { 2 } else { 0 };
        GraphicsPipelineSpec {
            layout: &self.layout,
            vertex: *self.vertex,
            fragment: key.has_fragment_shader().then_some(*self.fragment),
            specialization: &[key.features, key.textures],
            vertex_input: vk::PipelineVertexInputStateCreateInfo::default()
                .vertex_binding_descriptions(&bindings)
                .vertex_attribute_descriptions(&attributes),
            topology: match key.topology {
                Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
                Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
                Topology::Points => vk::PrimitiveTopology::POINT_LIST,
            },
            color_formats: &[COLOR_FORMAT; 2][..targets],
            blends: &blend_states(key)[..targets],
            depth_format: Some(DEPTH_FORMAT),
            // Equal depth passes after a prepass, and fails where a blended mesh has already drawn its solid part.
            depth_compare: if key.blends { vk::CompareOp::GREATER } else { vk::CompareOp::GREATER_OR_EQUAL },
            writes_depth: !key.blends,
            dynamic: &[State::LINE_WIDTH, State::CULL_MODE, State::FRONT_FACE],
        }
        .create((RASTER_VERTEX.code, RASTER_FRAGMENT.code, key))
    }
}

/// A binding for each vertex stream, then one for the draw records, which arrive as vectors of four floats.
fn vertex_input() -> (Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>) {
    let mut bindings = Vec::new();
    let mut attributes = Vec::new();
    for (binding, (format, stride)) in (0..).zip(STREAM_FORMATS) {
        bindings.push(vk::VertexInputBindingDescription { binding, stride, input_rate: vk::VertexInputRate::VERTEX });
        attributes.push(vk::VertexInputAttributeDescription { location: binding, binding, format, offset: 0 });
    }
    let binding = bindings.len() as u32;
    let stride = size_of::<DrawRecord>() as u32;
    bindings.push(vk::VertexInputBindingDescription { binding, stride, input_rate: vk::VertexInputRate::INSTANCE });
    attributes.extend((0..stride / 16).map(|vector| vk::VertexInputAttributeDescription {
        location: binding + vector,
        binding,
        format: vk::Format::R32G32B32A32_SFLOAT,
        offset: vector * 16,
    }));
    (bindings, attributes)
}

/// For the lit and the unlit image. The second one's alpha holds the opaque surface's depth, which blending keeps.
fn blend_states(key: PipelineKey) -> [vk::PipelineColorBlendAttachmentState; 2] {
    use vk::ColorComponentFlags as Channels;
    let over = vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(key.blends)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC_ALPHA);
    let masks = match (key.features & FEATURE_DEPTH_ONLY != 0, key.blends) {
        (true, _) => [Channels::empty(); 2],
        (false, true) => [Channels::RGBA, Channels::R | Channels::G | Channels::B],
        (false, false) => [Channels::RGBA; 2],
    };
    masks.map(|mask| over.color_write_mask(mask))
}
