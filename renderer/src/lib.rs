//! Belvedere's Vulkan renderer: hundreds of tiles a submit into exportable memory, and final pictures.
//!
//! Open a [`Device`], upload a scene with [`Renderer::new`], then draw through a [`TileRing`], [`PictureRenderer`] or
//! [`Frames`]. [`AdaptiveQuality`] chooses the scale of frames.

mod draw;
mod error;
mod frame;
mod gpu;
mod lighting;
pub mod pass;
mod path;
mod pictures;
mod resources;
mod splats;
mod staging;
mod tiles;
mod trace;
mod transport;
mod view;

pub use ash;
pub use belvedere_shaders::constants::FAR_BIAS;
pub use belvedere_shaders::{Quad, Statistics};
pub use error::Error;
pub use frame::adaptive::controller::{AdaptiveQuality, Change, Policy, Setting};
pub use frame::adaptive::distance_scale::DistanceScale;
pub use frame::compositor::{ATLAS_SIZE, MAX_QUADS};
pub use frame::far_layer::{Far, FarTile};
pub use frame::frames::{Content, FrameReport, Frames};
pub use frame::surface::Surface;
pub use frame::swapchain::Swapchain;
pub use frame::viewport::SceneFrame;
pub use gpu::{Adapter, Device, DeviceKind, Instance, Requirements, SharedQueue, Validation};
pub use lighting::daylight::Daylight;
pub use lighting::environment::Environment;
pub use lighting::look::{Background, Exposure, Look, PathTracing, Tonemap};
pub use lighting::panorama::Panorama;
pub use lighting::sun::{Sun, SunPosition};
pub use pictures::picture_renderer::{PictureRenderer, PictureSetup};
pub use resources::device_cache::DeviceCache;
pub use resources::formats::{COLOR_FORMAT, DEPTH_FORMAT};
pub use resources::renderer::{Backend, Renderer};
pub use resources::variants::Variants;
pub use staging::plan::{LightPlan, PlannedView};
pub use tiles::depth_tiles::{DepthTile, DepthTiles};
pub use tiles::import::ImportedRing;
pub use tiles::memory::{Consumer, Export, ExportedSlot};
pub use tiles::ring::{Batch, HostTiles, TileOptions, TileRing, Timings};
pub use tiles::trace_counts::TraceCounts;
pub use view::camera_view::{CropWindow, RenderSpace, View};
pub use view::cube_tile::CubeTile;
