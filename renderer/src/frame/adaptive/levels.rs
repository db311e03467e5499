//! The range of scales, and the levels that divide it.

/// The scale at the lowest level.
pub const MIN_SCALE: f64 = 0.5;
/// Levels run from minus this to this.
pub const MAX_LEVEL: i32 = 5;
