//! A tile's colour as H.264, and its depth outside it.

mod arithmetic;
pub mod depth;
mod fill;
mod video;

pub use fill::fill_gaps;
pub use video::{VideoDecoder, VideoEncoder, to_yuv};
