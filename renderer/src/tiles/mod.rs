//! Many small square views a submit, and their way to a consumer.

pub mod depth_tiles;
pub mod import;
pub mod memory;
pub mod ring;
pub mod trace_counts;
