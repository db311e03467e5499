//! What passes between the engine's thread and the search's.

use image::RgbaImage;

use super::physics::RayBatch;
use crate::search::Proposal;

/// From the worker to the thread that steps.
pub enum ToEngine {
    Cameras(Vec<Proposal>),
    Rays(RayBatch),
    /// This exported batch has been read.
    Read(u64),
}

/// From the engine to the worker.
pub enum FromEngine {
    Picture(u64, Option<RgbaImage>),
    Batch(u64, Vec<u64>),
    /// Nothing has come for as long as the stage's patience.
    Timeout,
}
