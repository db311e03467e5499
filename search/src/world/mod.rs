//! The default strategy for worlds: a pool of valid cameras, a tree search over it, then local refinement.

mod camera_pool;
mod explore;
mod generators;
mod headroom;
mod moves;
mod sample;
mod tree_search;

pub use camera_pool::CameraPool;
pub use explore::Explore;
pub(crate) use generators::floors;
