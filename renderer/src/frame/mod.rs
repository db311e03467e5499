//! Frames for a window or for memory, at a resolution that may change with each.

pub mod adaptive;
pub mod compositor;
pub mod far_layer;
pub mod frames;
pub mod surface;
pub mod swapchain;
pub mod viewport;
