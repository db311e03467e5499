//! A scene on the device, and the pipelines and layouts that draw it.

pub mod bvh;
pub mod device_cache;
pub mod environment_maps;
pub mod formats;
pub mod geometry;
pub mod layouts;
pub mod materials;
mod per_revision;
pub mod raster_pipelines;
pub mod renderer;
pub mod variants;
