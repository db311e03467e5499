//! Measures what a camera sees with a coarse grid of rays, at a thousandth of the cost of scoring it.

pub mod layout;
mod planes;
mod ray_grid;
pub mod skyline;
mod view_probe;

pub use view_probe::ViewProbe;
