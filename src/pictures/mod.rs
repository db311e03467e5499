//! Final pictures of chosen views.

pub mod draw;
pub mod lens_shift;
pub mod reframe;
pub mod shrink;
pub mod size;
