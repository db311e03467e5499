//! The image tower's forward pass on the GPU.

use super::activations::{Activations, F16_BYTES};
use super::driver::{Buffer, Gpu};
use super::image_tower::{ImageTower, PassMode};
use super::ops::{Epilogue, Format, Gemm, GemmConfig, Kernels, Queries, Sequence, StridedRows};
use super::weights::{AttentionPool, Block, Mlp, Weights};
use crate::error::Result;
use crate::model::{self, Gelu, MERGES};

/// One forward pass that is being put on the stream. It neither waits nor allocates, so it can be captured.
pub struct ForwardPass<'a> {
    tower: &'a ImageTower,
    activations: &'a Activations,
    kernels: Kernels<'a>,
    gemm: &'a mut Gemm,
    sequence: Sequence<'a>,
}

impl<'a> ForwardPass<'a> {
    pub fn new(
        gpu: &'a Gpu,
        tower: &'a ImageTower,
        activations: &'a Activations,
        gemm: &'a mut Gemm,
        tiles: usize,
    ) -> Self {
        Self {
            tower,
            activations,
            kernels: tower.module.on(gpu),
            gemm,
            sequence: Sequence { tiles, merges: 0, sizes: None },
        }
    }

    /// From the tiles' addresses to their features.
    pub fn run(mut self, mode: PassMode) -> Result<()> {
        let weights = &self.tower.weights;
        let merging_blocks = model::merging_blocks(weights.blocks.len());

        self.embed_patches()?;
        for (index, block) in weights.blocks.iter().enumerate() {
            self.add_attention(block, mode.format)?;
            if mode.merge_tokens && merging_blocks.contains(&index) {
                self.merge_tokens()?;
            }
            self.add_mlp(&block.mlp, self.residual(), self.rows(), mode.format)?;
        }

        let normalised = &self.activations.scratch;
        self.kernels.layer_norm(self.residual(), &weights.final_norm, self.rows(), Format::F16, normalised)?;
        match &weights.pool {
            Some(pool) => self.attention_pool(pool),
            // The feature is the class token.
            None => Ok(()),
        }
    }

    /// x = positions + linear(patches)
    fn embed_patches(&mut self) -> Result<()> {
        let Weights { pixel_transform, positions, embedding, .. } = &self.tower.weights;
        let Activations { addresses, hidden, .. } = self.activations;
        let residual = self.residual();
        let add = GemmConfig { rows: self.rows(), format: Format::F16, epilogue: Epilogue::Add };

        self.kernels.patches(addresses, pixel_transform, positions, self.sequence.tiles, hidden, residual)?;
        self.gemm.apply(embedding, hidden, add, residual)
    }

    /// x += linear(attention(linear(norm(x))))
    fn add_attention(&mut self, block: &Block, format: Format) -> Result<()> {
        let Activations { scratch, hidden, .. } = self.activations;
        let residual = self.residual();
        let rows = self.rows();
        let gemm = |epilogue| GemmConfig { rows, format, epilogue };

        // Each row of `hidden` gets a token's queries, keys and values.
        let width = self.tower.shape.width;
        let qkv = StridedRows { address: hidden.handle, stride: 3 * width };
        let queries = Queries { rows: qkv, per_tile: self.tokens() };
        let keys = StridedRows { address: hidden.handle + (width * F16_BYTES) as u64, ..qkv };

        self.kernels.layer_norm(residual, &block.attention_norm, rows, format, scratch)?;
        self.gemm.apply(&block.qkv, scratch, gemm(Epilogue::Store), hidden)?;
        self.kernels.attention(queries, keys, self.sequence, format, scratch)?;
        self.gemm.apply(&block.projection, scratch, gemm(Epilogue::Add), residual)
    }

    fn merge_tokens(&mut self) -> Result<()> {
        let merges = self.sequence.merges + 1;
        assert!(merges <= MERGES, "there is an attention kernel for each number of merges");
        let merged = &self.activations.residuals[merges % 2];
        let sizes = &self.activations.sizes[merges % 2];

        self.kernels.merge(self.residual(), self.sequence, merged, sizes)?;
        self.sequence = Sequence { merges, sizes: Some(sizes), ..self.sequence };
        Ok(())
    }

    /// x += linear(gelu(linear(norm(x))))
    fn add_mlp(&mut self, mlp: &Mlp, residual: &Buffer, rows: usize, format: Format) -> Result<()> {
        let Activations { scratch, hidden, .. } = self.activations;
        let gemm = |epilogue| GemmConfig { rows, format, epilogue };

        self.kernels.layer_norm(residual, &mlp.norm, rows, format, scratch)?;
        match self.tower.shape.gelu {
            Gelu::Tanh => self.gemm.apply(&mlp.up, scratch, gemm(Epilogue::TanhGelu), hidden)?,
            Gelu::Erf => {
                self.gemm.apply(&mlp.up, scratch, gemm(Epilogue::Store), hidden)?;
                self.kernels.gelu_erf(hidden, rows * self.tower.shape.hidden)?;
            }
        }
        self.gemm.apply(&mlp.down, hidden, gemm(Epilogue::Add), residual)
    }

    /// From each tile's normalised tokens to one row: one learnt query attends to them all, and an MLP follows.
    fn attention_pool(&mut self, pool: &AttentionPool) -> Result<()> {
        let Activations { scratch, hidden, .. } = self.activations;
        let pooled = self.activations.features(self.tower).matrix;
        let tiles = self.sequence.tiles;
        let store = |rows| GemmConfig { rows, format: Format::F16, epilogue: Epilogue::Store };

        let query = Queries { rows: StridedRows { address: pool.query.handle, stride: 0 }, per_tile: 1 };
        let keys = StridedRows { address: hidden.handle, stride: 2 * self.tower.shape.width };

        self.gemm.apply(&pool.kv, scratch, store(self.rows()), hidden)?;
        self.kernels.attention(query, keys, self.sequence, Format::F16, scratch)?;
        self.gemm.apply(&pool.projection, scratch, store(tiles), pooled)?;
        self.add_mlp(&pool.mlp, pooled, tiles, Format::F16)
    }

    fn residual(&self) -> &'a Buffer {
        &self.activations.residuals[self.sequence.merges % 2]
    }

    fn tokens(&self) -> usize {
        self.tower.module.config.tokens(self.sequence.merges)
    }

    fn rows(&self) -> usize {
        self.sequence.tiles * self.tokens()
    }
}
