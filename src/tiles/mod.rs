//! Draws tiles for cameras, filters them by their statistics, and has them scored.

pub mod draw;
pub mod filter;
pub mod pipeline;
