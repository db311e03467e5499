//! The image tower's forward pass on the GPU.

use super::driver::{Buffer, Gpu};
use super::gemm::{Epilogue, Gemm, Product};
use super::kernels::{Format, Kernels, Rows, Sequence};
use super::tower::{Mode, Tower};
use super::weights::{Block, Linear, Mlp, Pool};
use crate::error::Result;
use crate::model::{self, Gelu, MERGES, Shape};

/// Memory for one pass. Each matrix has one row a token.
pub struct Activations {
    /// The most tiles in a pass.
    pub capacity: usize,
    /// The address of each tile: the pass's input.
    pub addresses: Buffer,
    /// The residual and its tokens' sizes. Each merge moves them to the other buffer.
    residuals: [Buffer; 2],
    sizes: [Buffer; 2],
    /// What the next layer reads.
    narrow: Buffer,
    /// Patches, then by turns the queries, keys and values, and the inside of an MLP.
    wide: Buffer,
    pub scores: Buffer,
    pub embeddings: Buffer,
}

impl Activations {
    pub fn new(gpu: &Gpu, tower: &Tower, tiles: usize) -> Result<Self> {
        let Shape { width, hidden, .. } = tower.shape;
        let rows = tiles * tower.patches().tokens();
        Ok(Self {
            capacity: tiles,
            addresses: gpu.allocate(8 * tiles)?,
            residuals: [gpu.allocate(2 * rows * width)?, gpu.allocate(2 * rows * width)?],
            sizes: [gpu.allocate(4 * rows)?, gpu.allocate(4 * rows)?],
            narrow: gpu.allocate(2 * rows * width)?,
            wide: gpu.allocate(2 * rows * hidden.max(3 * width).max(tower.patches().values()))?,
            scores: gpu.allocate(4 * tiles)?,
            embeddings: gpu.allocate(4 * tiles * width)?,
        })
    }

    /// Where a pass leaves each tile's feature, and how many rows lie between one and the next.
    pub fn features(&self, tower: &Tower) -> (&Buffer, usize) {
        if tower.weights.pool.is_some() { (&self.residuals[0], 1) } else { (&self.narrow, tower.patches().tokens()) }
    }
}

/// One pass that is being put on the stream. It neither waits nor allocates, so it can be captured.
pub struct Pass<'a> {
    tower: &'a Tower,
    memory: &'a Activations,
    kernels: Kernels<'a>,
    gemm: &'a mut Gemm,
    sequence: Sequence<'a>,
}

impl<'a> Pass<'a> {
    pub fn new(gpu: &'a Gpu, tower: &'a Tower, memory: &'a Activations, gemm: &'a mut Gemm, tiles: usize) -> Self {
        Self {
            tower,
            memory,
            kernels: tower.module.on(gpu),
            gemm,
            sequence: Sequence { tiles, merges: 0, sizes: None },
        }
    }

    /// From the tiles' addresses to their features.
    pub fn forward(mut self, Mode { format, merges }: Mode) -> Result<()> {
        let weights = &self.tower.weights;
        let Activations { addresses, narrow, wide, .. } = self.memory;
        let tables = [&weights.levels, &weights.positions];
        self.kernels.patches(addresses, tables, self.sequence.tiles, [wide, self.residual()])?;
        self.multiply(&weights.embedding, wide, (self.rows(), Format::F16, Epilogue::Add), self.residual())?;

        let merging_blocks = model::merging_blocks(weights.blocks.len());
        for (index, block) in weights.blocks.iter().enumerate() {
            self.add_attention(block, format)?;
            if merges && merging_blocks.contains(&index) {
                self.merge()?;
            }
            self.add_mlp(&block.mlp, self.residual(), self.rows(), format)?;
        }
        self.kernels.layer_norm(self.residual(), &weights.final_norm, self.rows(), Format::F16, narrow)?;
        weights.pool.as_ref().map_or(Ok(()), |pool| self.pool(pool))
    }

    fn add_attention(&mut self, block: &Block, format: Format) -> Result<()> {
        let Activations { narrow, wide, .. } = self.memory;
        let width = self.tower.shape.width;
        let rows = self.rows();
        self.kernels.layer_norm(self.residual(), &block.attention_norm, rows, format, narrow)?;
        self.multiply(&block.qkv, narrow, (rows, format, Epilogue::Store), wide)?;
        let queries = Rows { address: wide.handle, stride: 3 * width };
        let keys = Rows { address: wide.handle + 2 * width as u64, ..queries };
        self.kernels.attention((queries, self.tokens()), keys, self.sequence, format, narrow)?;
        self.multiply(&block.projection, narrow, (rows, format, Epilogue::Add), self.residual())
    }

    fn merge(&mut self) -> Result<()> {
        let before = self.residual();
        let merges = self.sequence.merges + 1;
        assert!(merges <= MERGES, "there is an attention kernel for each number of merges");
        let after = &self.memory.residuals[merges % 2];
        let sizes = &self.memory.sizes[merges % 2];
        self.kernels.merge(before, self.sequence, [after, sizes])?;
        self.sequence = Sequence { merges, sizes: Some(sizes), ..self.sequence };
        Ok(())
    }

    fn add_mlp(&mut self, mlp: &Mlp, residual: &Buffer, rows: usize, format: Format) -> Result<()> {
        let Activations { narrow, wide, .. } = self.memory;
        self.kernels.layer_norm(residual, &mlp.norm, rows, format, narrow)?;
        if self.tower.shape.gelu == Gelu::Tanh {
            self.multiply(&mlp.up, narrow, (rows, format, Epilogue::TanhGelu), wide)?;
        } else {
            self.multiply(&mlp.up, narrow, (rows, format, Epilogue::Store), wide)?;
            self.kernels.gelu_erf(wide, rows * self.tower.shape.hidden)?;
        }
        self.multiply(&mlp.down, wide, (rows, format, Epilogue::Add), residual)
    }

    /// From each tile's normalised tokens to one row.
    fn pool(&mut self, pool: &Pool) -> Result<()> {
        let Activations { narrow, wide, .. } = self.memory;
        let tiles = self.sequence.tiles;
        let pooled = self.memory.features(self.tower).0;
        self.multiply(&pool.kv, narrow, (self.rows(), Format::F16, Epilogue::Store), wide)?;
        let query = Rows { address: pool.query.handle, stride: 0 };
        let keys = Rows { address: wide.handle, stride: 2 * self.tower.shape.width };
        self.kernels.attention((query, 1), keys, self.sequence, Format::F16, narrow)?;
        self.multiply(&pool.projection, narrow, (tiles, Format::F16, Epilogue::Store), pooled)?;
        self.add_mlp(&pool.mlp, pooled, tiles, Format::F16)
    }

    fn multiply(&mut self, layer: &Linear, input: &Buffer, how: (usize, Format, Epilogue), out: &Buffer) -> Result<()> {
        let (rows, format, epilogue) = how;
        self.gemm.apply(layer, input, Product { rows, format, epilogue }, out)
    }

    fn residual(&self) -> &'a Buffer {
        &self.memory.residuals[self.sequence.merges % 2]
    }

    fn tokens(&self) -> usize {
        self.tower.module.specialisation.tokens(self.sequence.merges)
    }

    fn rows(&self) -> usize {
        self.sequence.tiles * self.tokens()
    }
}
