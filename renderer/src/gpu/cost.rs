//! What each kind of work costs, so that a submit can be kept short.
//!
//! A desktop's driver resets a GPU that spends too long on one: amdgpu after 2 s, and i915 after 0.64 s if it cannot
//! preempt. Work is counted, never timed, so that the first submit is as safe as the rest. The unit is a cautious guess
//! at a nanosecond of a weak integrated GPU.

/// Setting up a triangle, a line or a point.
pub const PRIMITIVE: f64 = 10.0;
/// For each sample of a cluster's box on the screen. Most samples of an opaque one are outside it or fail the depth
/// test.
pub const DEPTH_SAMPLE: f64 = 1.0;
pub const OPAQUE_SAMPLE: f64 = 4.0;
/// The same where surfaces are cut out or blended, and so are shaded layer upon layer.
pub const LAYERED_SAMPLE: f64 = 20.0;
/// Tracing and shading one ray.
pub const RAY: f64 = 200.0;
/// Tracing and shading one path, with its shadow rays.
pub const PATH: f64 = 2500.0;
/// One step of the denoiser for one pixel.
pub const DENOISED_PIXEL: f64 = 150.0;
/// Reading a sample, and a little arithmetic.
pub const FILTERED_SAMPLE: f64 = 5.0;
