//! Dynamic resolution: chooses the scale of each frame, so that frames stay within a budget. It touches no device and
//! reads no clock.

mod baseline;
pub mod controller;
pub mod distance_scale;
mod levels;
mod predictive;
