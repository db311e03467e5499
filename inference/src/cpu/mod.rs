//! The image and text towers on the CPU. `image_tower.rs` and `encoder.rs` have the forward pass, and the rest are its
//! kernels.

mod attention;
mod chunk;
mod encoder;
mod gemm;
mod image_tower;
mod linear;
mod matrix;
mod rowwise;
mod simd;
#[cfg(test)]
mod tests;
mod text_tower;
mod token_merging;

pub use image_tower::ImageTower;
pub use linear::GemmType;
pub use simd::{InstructionSet, Isa};
pub use text_tower::TextTower;
