//! The image tower's forward pass on the GPU.

use super::driver::{Buffer, Gpu};
use super::kernels::{Kernels, Rows};
use super::products::{Epilogue, Products};
use super::weights::{Mlp, Weights};
use crate::error::Result;
use crate::model::{Gelu, Patches, Shape};

/// Memory for one pass. Each matrix has one row a token.
pub struct Activations {
    /// The most tiles in a pass.
    pub capacity: usize,
    /// The address of each tile: the pass's input.
    pub addresses: Buffer,
    /// The only matrix in f32.
    residual: Buffer,
    /// What the next layer reads.
    narrow: Buffer,
    /// Patches, then by turns the queries, keys and values, and the inside of an MLP.
    wide: Buffer,
    /// A layer's output, which the next norm adds to the residual.
    delta: Buffer,
    pub scores: Buffer,
    pub embeddings: Buffer,
}

impl Activations {
    pub fn new(gpu: &Gpu, patches: &Patches, Shape { width, hidden, .. }: Shape, tiles: usize) -> Result<Self> {
        let rows = tiles * patches.tokens();
        Ok(Self {
            capacity: tiles,
            addresses: gpu.allocate(8 * tiles)?,
            residual: gpu.allocate(4 * rows * width)?,
            narrow: gpu.allocate(2 * rows * width)?,
            wide: gpu.allocate(2 * rows * hidden.max(3 * width).max(patches.values()))?,
            delta: gpu.allocate(2 * rows * width)?,
            scores: gpu.allocate(4 * tiles)?,
            embeddings: gpu.allocate(4 * tiles * width)?,
        })
    }
}

pub struct Network {
    pub patches: Patches,
    pub shape: Shape,
    pub weights: Weights,
    pub activations: Activations,
    pub kernels: Kernels,
    pub products: Products,
}

impl Network {
    /// Puts a pass over `tiles` tiles on the stream. It neither waits nor allocates, so it can be captured.
    pub fn forward(&mut self, tiles: usize) -> Result<()> {
        let Self { weights, kernels, products, shape, .. } = self;
        let Activations { addresses, residual, narrow, wide, delta, scores, embeddings, .. } = &self.activations;
        let (tokens, width) = (self.patches.tokens(), shape.width);
        let rows = tiles * tokens;
        let add_norm = |base, norm, rows| kernels.add_norm(base, delta, norm, rows, [residual, narrow]);
        let mlp = |products: &mut Products, mlp: &Mlp, rows| {
            if shape.gelu == Gelu::Tanh {
                products.apply(&mlp.up, narrow, rows, Epilogue::BiasThenTanhGelu, wide)?;
            } else {
                products.apply(&mlp.up, narrow, rows, Epilogue::Bias, wide)?;
                kernels.gelu_erf(wide, rows * shape.hidden)?;
            }
            products.apply(&mlp.down, wide, rows, Epilogue::Bias, delta)
        };

        kernels.patches(addresses, &weights.levels, tiles, wide)?;
        products.apply(&weights.embedding, wide, rows, Epilogue::Bias, delta)?;
        let mut base = (&weights.positions, tokens);
        for block in &weights.blocks {
            add_norm(base, &block.attention_norm, rows)?;
            base = (residual, rows);
            products.apply(&block.qkv, narrow, rows, Epilogue::Bias, wide)?;
            let queries = Rows { address: wide.handle, stride: 3 * width };
            let keys = Rows { address: wide.handle + 2 * width as u64, ..queries };
            kernels.attention(queries, tokens, keys, tiles, narrow)?;
            products.apply(&block.projection, narrow, rows, Epilogue::Bias, delta)?;
            add_norm(base, &block.mlp.norm, rows)?;
            mlp(products, &block.mlp, rows)?;
        }
        add_norm(base, &weights.final_norm, rows)?;

        let Some(pool) = &weights.pool else {
            return kernels.readout((None, narrow, tokens), &weights.readout, tiles, [scores, embeddings]);
        };
        // From here on there is one row a tile.
        products.apply(&pool.kv, narrow, rows, Epilogue::Bias, wide)?;
        let query = Rows { address: pool.query.handle, stride: 0 };
        kernels.attention(query, 1, Rows { address: wide.handle, stride: 2 * width }, tiles, narrow)?;
        products.apply(&pool.projection, narrow, tiles, Epilogue::Bias, delta)?;
        add_norm((&pool.zeros, 1), &pool.mlp.norm, tiles)?;
        mlp(products, &pool.mlp, tiles)?;
        kernels.readout((Some(residual), delta, 1), &weights.readout, tiles, [scores, embeddings])
    }
}
