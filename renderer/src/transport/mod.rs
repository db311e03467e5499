//! Light transport on the host: what reaches the surfaces that a final picture shows.
//!
//! | Step | File | Gives |
//! |---|---|---|
//! | 1 | `receivers` | The surface under each texel of a coarse grid over the picture |
//! | 2 | `cache` | The light on the surfaces round those, after several bounces |
//! | 3 | `gather` | What arrives at each receiver, from a few rays into that cache and to the lights |
//! | 4 | `filter` | The same without its noise |
//! | 5 | `light_map` | That at the picture's size, with sharp shadows from the sun, for the shaders to read |
//!
//! Surfaces bounce light diffusely here. What a material makes of the light that reaches it is left to the shaders.
//! Positions are in render space, and light is measured as the radiance that a white diffuse surface would reflect.

mod cache;
pub mod emitters;
mod filter;
pub mod gather;
pub mod ground_shadow;
pub mod light_map;
pub mod rays;
pub mod receivers;
pub mod scene_light;
pub mod sky;
pub mod sources;
pub mod surface;
