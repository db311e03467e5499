//! The `trace` back end, which casts a ray for each sample in a compute shader.

pub mod instance_tables;
pub mod tracer;
