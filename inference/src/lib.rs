//! Belvedere's vision transformer scorer, on the CPU and on CUDA.
