//! The working memory of a forward pass on the GPU.

use super::driver::{Buffer, Gpu};
use super::image_tower::ImageTower;
use super::ops::Features;
use crate::error::Result;
use crate::model::Shape;

pub const F16_BYTES: usize = size_of::<half::f16>();

/// Each matrix has one row a token.
pub struct Activations {
    /// The maximum number of tiles in a pass.
    pub capacity: usize,
    /// The address of each tile: the pass's input.
    pub addresses: Buffer,
    /// The residual stream and its tokens' sizes. Each merge moves them to the other buffer.
    pub residuals: [Buffer; 2],
    pub sizes: [Buffer; 2],
    /// The output of a layer norm or of attention, which the next linear layer reads.
    pub scratch: Buffer,
    /// Patches, then by turns the queries, keys and values, and an MLP's hidden layer.
    pub hidden: Buffer,
    pub scores: Buffer,
    pub embeddings: Buffer,
}

impl Activations {
    pub fn new(gpu: &Gpu, tower: &ImageTower, tiles: usize) -> Result<Self> {
        let Shape { width, hidden, .. } = tower.shape;
        let rows = tiles * tower.patches().tokens();
        Ok(Self {
            capacity: tiles,
            addresses: gpu.allocate(size_of::<u64>() * tiles)?,
            residuals: [gpu.allocate(F16_BYTES * rows * width)?, gpu.allocate(F16_BYTES * rows * width)?],
            sizes: [gpu.allocate(size_of::<f32>() * rows)?, gpu.allocate(size_of::<f32>() * rows)?],
            scratch: gpu.allocate(F16_BYTES * rows * width)?,
            hidden: gpu.allocate(F16_BYTES * rows * hidden.max(3 * width).max(tower.patches().values()))?,
            scores: gpu.allocate(size_of::<f32>() * tiles)?,
            embeddings: gpu.allocate(size_of::<f32>() * tiles * width)?,
        })
    }

    /// Where a pass leaves each tile's feature.
    pub fn features(&self, tower: &ImageTower) -> Features<'_> {
        if tower.weights.pool.is_some() {
            Features { matrix: &self.residuals[0], row_step: 1 }
        } else {
            Features { matrix: &self.scratch, row_step: tower.patches().tokens() }
        }
    }
}
