//! Final pictures of chosen views.

pub mod draw;
pub mod reframe;
pub mod size;
