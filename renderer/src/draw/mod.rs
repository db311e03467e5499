//! The steps of one image, which tiles, final pictures and frames share: shadows, a back end, then post-processing.

pub mod canvas;
pub mod job;
pub mod lighting_set;
pub mod post_process;
pub mod refraction;
mod shadows;
