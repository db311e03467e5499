//! The image tower: from a tile's bytes to its feature vector.

use super::attention::attend;
use super::chunk::TokenChunk;
use super::encoder::{Encoded, Encoder, Mlp};
use super::gemm::Epilogue;
use super::linear::{GemmType, Linear};
use super::matrix::Matrix;
use super::simd::{Isa, dispatch};
use crate::error::Result;
use crate::model::{self, Patches, PixelTransform};

/// Each merge removes one token in this many.
const MERGE_DIVISOR: usize = 4;

pub struct ImageTower {
    pub patches: Patches,
    /// The tokens that each merge removes, or zero if none are merged.
    pub tokens_per_merge: usize,
    pub encoder: Encoder,
    embedding: Linear,
    positions: Vec<f32>,
    pool: Option<AttentionPool>,
}

struct AttentionPool {
    query: Matrix,
    kv: Linear,
    projection: Linear,
    mlp: Mlp,
}

impl ImageTower {
    /// The ViT's forward pass for one tile, on up to this many `threads`.
    pub fn forward(&self, tile: &[u8], threads: usize) -> Vec<f32> {
        let mut embedded = Matrix::from_rows(&self.positions, self.encoder.shape.width);
        self.embedding.apply(&mut patchify(&self.patches, tile), &mut embedded, Epilogue::Add);

        let encoded = self.encoder.forward(&embedded, threads, self.tokens_per_merge);

        match &self.pool {
            Some(pool) => self.attention_pool(pool, encoded),
            // The class token.
            None => encoded.tokens.row(0).to_vec(),
        }
    }

    /// One learnt query attends to every token, and an MLP follows.
    fn attention_pool(&self, pool: &AttentionPool, Encoded { mut tokens, sizes }: Encoded) -> Vec<f32> {
        let shape = self.encoder.shape;
        let mut kv = Matrix::new(tokens.height, 2 * shape.width);
        pool.kv.apply(&mut tokens, &mut kv, Epilogue::Store);

        let mut attended = Matrix::new(1, shape.width);
        dispatch!(self.encoder.isa, attend(shape.heads, &pool.query, &[kv], &sizes, &mut attended));

        let mut pooled = TokenChunk::new(Matrix::new(1, shape.width), shape);
        pool.projection.apply(&mut attended, &mut pooled.residual, Epilogue::Store);
        pool.mlp.add_to(&mut pooled);
        pooled.residual.row(0).to_vec()
    }

    /// The first layer and those after pooling stay in f32. They are under 1% of the arithmetic, and nothing
    /// averages their errors away.
    pub fn load(tower: &model::ImageTower, isa: Isa, gemm_type: GemmType, merge_tokens: bool) -> Result<Self> {
        let shape = tower.encoder.shape;
        let pool = |pool: &model::AttentionPool| -> Result<AttentionPool> {
            Ok(AttentionPool {
                query: Matrix::from_rows(&pool.query, shape.width),
                kv: Linear::load(&pool.kv, isa, gemm_type)?,
                projection: Linear::load(&pool.projection, isa, GemmType::F32)?,
                mlp: Mlp::load(&pool.mlp, shape.gelu, isa, GemmType::F32)?,
            })
        };
        let (encoder, pool) =
            rayon::join(|| Encoder::load(&tower.encoder, isa, gemm_type), || tower.pool.as_ref().map(pool).transpose());
        Ok(Self {
            patches: tower.patches,
            tokens_per_merge: if merge_tokens && tower.may_merge() {
                tower.patches.tokens() / MERGE_DIVISOR
            } else {
                0
            },
            encoder: encoder?,
            embedding: Linear::load(&tower.embedding, isa, GemmType::F32)?,
            positions: tower.positions.clone(),
            pool: pool?,
        })
    }
}

/// One row of normalised values a patch, after a row of zeros for any class token.
fn patchify(patches: &Patches, tile: &[u8]) -> Matrix {
    let Patches { size, per_side, class_tokens, .. } = *patches;
    let PixelTransform { scale, offset } = patches.normalisation.pixel_transform();
    let pixels = tile.as_chunks::<4>().0;

    let mut matrix = Matrix::new(patches.tokens(), patches.values());
    for (patch, row) in matrix.rows_mut().skip(class_tokens).enumerate() {
        let left = patch % per_side * size;
        let top = patch / per_side * size;
        for (line, values) in row.chunks_exact_mut(size).enumerate() {
            let channel = line / size;
            let y = top + line % size;
            for (value, pixel) in values.iter_mut().zip(&pixels[y * patches.tile_size() + left..]) {
                *value = f32::from(pixel[channel]) * scale[channel] + offset[channel];
            }
        }
    }
    matrix
}
