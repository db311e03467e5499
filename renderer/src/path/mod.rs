//! The path tracer and its denoiser, which draw pictures of the quality `photo` with the `trace` back end's tables.

pub mod path_tracer;
mod sky_cells;
