//! A thin layer over Vulkan in which every object is owned by a type that frees it.
//!
//! Images stay in the general layout, and stages are separated by whole-device memory barriers. A batch has only a
//! handful of stages, each of which needs all of the one before, so finer barriers would buy nothing.

mod acceleration;
mod adapter;
mod buffer;
mod commands;
mod compute;
pub(crate) mod cost;
mod descriptors;
mod device;
pub(crate) mod external;
mod graphics_pipeline;
mod image;
mod instance;
mod owned;
mod pipeline_cache;
mod quads;
pub(crate) mod sampler;
mod shader;
mod timestamps;

pub(crate) use acceleration::{Acceleration, BUILD_INPUT};
pub(crate) use adapter::OUTPUT_USAGE;
pub use adapter::{Adapter, DeviceKind, Requirements};
pub(crate) use buffer::{Buffer, MemoryLocation};
pub(crate) use commands::{CommandBuffer, Recorder, Timeline, barrier, run};
pub(crate) use compute::{Compute, PixelWork};
pub(crate) use descriptors::{Descriptor, DescriptorSets, SetLayout};
pub use device::{Device, SharedQueue};
pub(crate) use graphics_pipeline::{GraphicsPipelineSpec, set_area};
pub(crate) use image::{Image, ImageSpec, transition};
pub use instance::{Instance, Validation};
pub(crate) use owned::Owned;
pub(crate) use quads::{Quads, QuadsSpec};
pub(crate) use shader::{module, pipeline_layout};
pub(crate) use timestamps::Timestamps;
