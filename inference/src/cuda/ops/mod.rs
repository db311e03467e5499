//! The operations of a forward pass: our own kernels, and GEMMs on cuBLASLt.

mod compile;
mod gemm;
mod half_matrix;
mod kernels;
mod linear;
mod parameters;

pub use compile::KernelConfig;
pub use gemm::{Epilogue, Gemm, GemmConfig};
pub use half_matrix::{HalfMatrix, f16_overflow, to_f16};
pub use kernels::{Features, Format, HEAD_WIDTH, Kernels, Module, Queries, Sequence, StridedRows};
pub use linear::Linear;
pub use parameters::{Norm, Readout};
