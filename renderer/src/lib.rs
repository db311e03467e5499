//! Belvedere's Vulkan renderer: hundreds of tiles a submit into exportable memory, and final pictures.
//!
//! Open a [`Device`], upload a scene with [`Renderer::new`], then draw through a [`TileRing`] or [`Pictures`].

mod canvas;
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
mod look;
mod materials;
mod occlusion;
pub mod pass;
mod pictures;
mod pipelines;
mod renderer;
mod sweep;
mod tile_memory;
mod tiles;
mod trace;
mod variants;
mod view;

pub use ash;
pub use belvedere_shaders::Statistics;
pub use canvas::{COLOR_FORMAT, DEPTH_FORMAT};
pub use environment::{Environment, Panorama, Sun};
pub use error::Error;
pub use gpu::{Adapter, Device, DeviceKind, Instance, Requirements, SharedQueue, Validation};
pub use import::ImportedRing;
pub use kit::Kit;
pub use look::{Background, Exposure, Look, Tonemap};
pub use pictures::Pictures;
pub use renderer::{Backend, Renderer};
pub use tile_memory::{Consumer, Export, ExportedSlot};
pub use tiles::{Batch, HostTiles, TileOptions, TileRing, Timings};
pub use variants::Variants;
pub use view::{Space, View, Window};
