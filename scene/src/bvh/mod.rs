//! Bounding volume hierarchies: the data structures, and their traversal. They know nothing of scenes or materials.

pub mod binary;
pub mod flat;
pub mod triangle;
pub mod wide;
