//! The renderer on this machine's best Vulkan device, under the validation layers.

mod common;
mod export;
mod materials;
mod pass;
mod shading;
mod tiles;
mod trace;
