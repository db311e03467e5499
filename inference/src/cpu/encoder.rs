//! The transformer's forward pass, shared by the image and the text tower.

use rayon::prelude::*;

use super::attention::attend;
use super::linear::{Linear, Numbers};
use super::matrix::Matrix;
use super::product_f32::Output;
use super::rowwise::{gelu, layer_norm};
use super::simd::{Isa, dispatch};
use crate::error::Result;
use crate::model::{self, Gelu, Norm, Shape};

pub struct Encoder {
    pub isa: Isa,
    pub shape: Shape,
    blocks: Vec<Block>,
    final_norm: Norm,
}

struct Block {
    attention_norm: Norm,
    qkv: Linear,
    projection: Linear,
    mlp: Mlp,
}

/// A run of tokens that one thread carries through the blocks.
pub struct Strip {
    pub residual: Matrix,
    narrow: Matrix,
    wide: Matrix,
}

impl Strip {
    pub fn new(residual: Matrix, shape: Shape) -> Self {
        let height = residual.height;
        Self { residual, narrow: Matrix::new(height, shape.width), wide: Matrix::new(height, shape.hidden) }
    }
}

impl Encoder {
    /// Runs one sequence of tokens, split into `strips` for as many threads. The split does not change the result.
    pub fn forward(&self, tokens: &Matrix, strips: usize) -> Matrix {
        let Shape { width, heads, .. } = self.shape;
        let rows: Vec<_> = tokens.rows().collect();
        let mut strips: Vec<_> = rows
            .chunks(rows.len().div_ceil(strips))
            .map(|rows| Strip::new(Matrix::gather(rows.len(), width, rows.iter().copied()), self.shape))
            .collect();
        let mut qkv: Vec<_> = strips.iter().map(|strip| Matrix::new(strip.residual.height, 3 * width)).collect();

        for block in &self.blocks {
            strips.par_iter_mut().zip(&mut qkv).for_each(|(strip, qkv)| {
                dispatch!(self.isa, layer_norm(&block.attention_norm, &strip.residual, &mut strip.narrow));
                block.qkv.apply(&mut strip.narrow, qkv, Output::Replace);
            });
            // Only attention looks across strips, so this is the one place where threads must meet.
            strips.par_iter_mut().zip(&qkv).for_each(|(strip, queries)| {
                dispatch!(self.isa, attend(heads, queries, &qkv, &mut strip.narrow));
                block.projection.apply(&mut strip.narrow, &mut strip.residual, Output::Add);
                block.mlp.add_to(strip);
            });
        }

        for strip in &mut strips {
            dispatch!(self.isa, layer_norm(&self.final_norm, &strip.residual, &mut strip.narrow));
        }
        Matrix::gather(tokens.height, width, strips.iter().flat_map(|strip| strip.narrow.rows()))
    }

    pub fn load(encoder: &model::Encoder, isa: Isa, numbers: Numbers) -> Result<Self> {
        let block = |block: &model::Block| {
            Ok(Block {
                attention_norm: block.attention_norm.clone(),
                qkv: Linear::load(&block.qkv, isa, numbers)?,
                projection: Linear::load(&block.projection, isa, numbers)?,
                mlp: Mlp::load(&block.mlp, encoder.shape.gelu, isa, numbers)?,
            })
        };
        let blocks = encoder.blocks.par_iter().map(block).collect::<Result<_>>()?;
        Ok(Self { isa, shape: encoder.shape, blocks, final_norm: encoder.final_norm.clone() })
    }
}

pub struct Mlp {
    isa: Isa,
    norm: Norm,
    up: Linear,
    gelu: Gelu,
    down: Linear,
}

impl Mlp {
    pub fn add_to(&self, strip: &mut Strip) {
        dispatch!(self.isa, layer_norm(&self.norm, &strip.residual, &mut strip.narrow));
        self.up.apply(&mut strip.narrow, &mut strip.wide, Output::Replace);
        dispatch!(self.isa, gelu(self.gelu, &mut strip.wide));
        self.down.apply(&mut strip.wide, &mut strip.residual, Output::Add);
    }

    pub fn load(mlp: &model::Mlp, gelu: Gelu, isa: Isa, numbers: Numbers) -> Result<Self> {
        let (up, down) = (Linear::load(&mlp.up, isa, numbers)?, Linear::load(&mlp.down, isa, numbers)?);
        Ok(Self { isa, norm: mlp.norm.clone(), up, gelu, down })
    }
}
