//! What callers hand over besides a scene: text files, and images in memory.

pub mod panorama;
pub mod pixels;
pub mod text;
