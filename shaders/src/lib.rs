//! Belvedere's shaders as SPIR-V, and the structs that they share with Rust.
