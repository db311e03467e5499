//! Belvedere's Vulkan renderer: hundreds of tiles a submit into exportable memory, and final pictures.
//!
//! Open a [`Device`], upload a scene with [`Renderer::new`], then draw through a [`TileRing`], [`Pictures`] or
//! [`Frames`]. [`AdaptiveQuality`] chooses the scale of frames.

mod adaptive;
mod canvas;
mod device_bvh;
mod environment;
mod error;
mod geometry;
mod glass;
mod gpu;
mod ground;
mod import;
mod kit;
mod lamps;
mod last_stage;
mod layouts;
mod lighting;
mod live;
mod look;
mod materials;
mod occlusion;
mod panels;
pub mod pass;
mod patch;
mod pictures;
mod pipelines;
mod renderer;
mod sweep;
mod tile_memory;
mod tiles;
mod trace;
mod trace_counts;
mod variants;
mod view;

pub use adaptive::{AdaptiveQuality, Change, Closeness, Policy, Setting};
pub use ash;
pub use belvedere_shaders::constants::FAR_BIAS;
pub use belvedere_shaders::{Quad, Statistics};
pub use canvas::{COLOR_FORMAT, DEPTH_FORMAT};
pub use environment::{Environment, Panorama, Sun};
pub use error::Error;
pub use gpu::{Adapter, Device, DeviceKind, Instance, Requirements, SharedQueue, Validation};
pub use import::ImportedRing;
pub use kit::Kit;
pub use live::{ATLAS_SIZE, Content, Far, FarTile, FrameReport, Frames, MAX_QUADS, Scenery, Surface, Swapchain};
pub use look::{Background, Exposure, Look, Tonemap};
pub use panels::{Panel, Panels};
pub use patch::Patch;
pub use pictures::Pictures;
pub use renderer::{Backend, Renderer};
pub use tile_memory::{Consumer, Export, ExportedSlot};
pub use tiles::{Batch, HostTiles, TileOptions, TileRing, Timings};
pub use trace_counts::TraceCounts;
pub use variants::Variants;
pub use view::{Space, View, Window};
