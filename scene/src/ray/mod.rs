//! Ray queries on a scene's tables, through the two-level BVH or the faster wide one.

pub mod crossings;
pub mod flatten;
pub mod query;
mod surface;
pub mod two_level;
pub mod wide;
