//! General matrix multiplication (GEMM) by packed weights, in f32 and in int8.

mod epilogue;
mod float;
mod int8;
mod prefetch;
mod quantise;

pub use epilogue::Epilogue;
pub use float::{PackedF32, gemm_f32};
pub use int8::{PackedInt8, gemm_int8};
