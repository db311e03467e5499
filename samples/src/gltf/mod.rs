//! Writes glTF files: from scratch, or from a loaded scene.

pub mod export;
pub mod writer;
