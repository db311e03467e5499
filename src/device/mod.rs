//! Finding and opening the Vulkan and CUDA devices, and explaining what is missing.

pub mod doctor;
pub mod machine;
pub mod selection;
