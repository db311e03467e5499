//! The image tower: from a tile's bytes to its feature vector.

use super::attention::attend;
use super::encoder::{Encoder, Mlp, Strip};
use super::linear::{Linear, Numbers};
use super::matrix::Matrix;
use super::product_f32::Output;
use super::simd::{Isa, dispatch};
use crate::error::Result;
use crate::model::{self, Patches};

pub struct ImageTower {
    pub patches: Patches,
    /// Tokens that are merged at a time.
    pub merged: usize,
    pub encoder: Encoder,
    embedding: Linear,
    positions: Vec<f32>,
    pool: Option<Pool>,
}

struct Pool {
    query: Matrix,
    kv: Linear,
    projection: Linear,
    mlp: Mlp,
}

impl ImageTower {
    pub fn forward(&self, tile: &[u8], strips: usize) -> Vec<f32> {
        let isa = self.encoder.isa;
        let shape = self.encoder.shape;
        let mut tokens = Matrix::from_rows(&self.positions, shape.width);
        self.embedding.apply(&mut cut(&self.patches, tile), &mut tokens, Output::Add);
        let (mut tokens, sizes) = self.encoder.forward(&tokens, strips, self.merged);
        let Some(pool) = &self.pool else { return tokens.row(0).to_vec() };

        let mut kv = [Matrix::new(tokens.height, 2 * shape.width)];
        pool.kv.apply(&mut tokens, &mut kv[0], Output::Replace);
        let mut attended = Matrix::new(1, shape.width);
        dispatch!(isa, attend(shape.heads, &pool.query, &kv, &sizes, &mut attended));
        let mut pooled = Strip::new(Matrix::new(1, shape.width), shape);
        pool.projection.apply(&mut attended, &mut pooled.residual, Output::Replace);
        pool.mlp.add_to(&mut pooled);
        pooled.residual.row(0).to_vec()
    }

    /// The first layer and those after pooling stay in f32. They are under 1% of the arithmetic, and nothing
    /// averages their errors away.
    pub fn load(tower: &model::ImageTower, isa: Isa, numbers: Numbers, merges: bool) -> Result<Self> {
        let shape = tower.encoder.shape;
        let pool = |pool: &model::Pool| -> Result<Pool> {
            Ok(Pool {
                query: Matrix::from_rows(&pool.query, shape.width),
                kv: Linear::load(&pool.kv, isa, numbers)?,
                projection: Linear::load(&pool.projection, isa, Numbers::F32)?,
                mlp: Mlp::load(&pool.mlp, shape.gelu, isa, Numbers::F32)?,
            })
        };
        let (encoder, pool) =
            rayon::join(|| Encoder::load(&tower.encoder, isa, numbers), || tower.pool.as_ref().map(pool).transpose());
        Ok(Self {
            patches: tower.patches,
            merged: if merges && tower.may_merge() { tower.patches.tokens() / 4 } else { 0 },
            encoder: encoder?,
            embedding: Linear::load(&tower.embedding, isa, Numbers::F32)?,
            positions: tower.positions.clone(),
            pool: pool?,
        })
    }
}

/// One row of normalised values a patch, after a row of zeros for any class token.
fn cut(patches: &Patches, tile: &[u8]) -> Matrix {
    let Patches { size, across, leading, .. } = *patches;
    let (scale, offset) = patches.normalisation.scale_and_offset();
    let pixels = tile.as_chunks::<4>().0;
    let mut matrix = Matrix::new(patches.tokens(), patches.values());
    for (patch, row) in matrix.rows_mut().skip(leading).enumerate() {
        let (left, top) = (patch % across * size, patch / across * size);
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
