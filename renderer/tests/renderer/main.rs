//! The renderer on this machine's best Vulkan device, under the validation layers.

mod adaptive;
mod common;
mod export;
mod frames;
mod light;
mod materials;
mod pass;
mod shading;
mod splats;
mod submits;
mod tiles;
mod trace;
