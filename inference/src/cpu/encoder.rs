//! The transformer's forward pass, shared by the image and the text tower.

use rayon::prelude::*;

use super::attention::attend;
use super::linear::{Linear, Numbers};
use super::matrix::Matrix;
use super::merge::{choose_pairs, merge};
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

    /// Takes one answer from `kept` for each token.
    pub fn retain(&mut self, kept: impl Iterator<Item = bool>) {
        let stride = self.residual.stride;
        let mut height = 0;
        for (row, _) in (0..self.residual.height).zip(kept).filter(|entry| entry.1) {
            self.residual.values.copy_within(row * stride..(row + 1) * stride, height * stride);
            height += 1;
        }
        [&mut self.residual, &mut self.narrow, &mut self.wide].into_iter().for_each(|matrix| matrix.truncate(height));
    }
}

impl Encoder {
    /// Runs one sequence of tokens, split into `strips` for as many threads. The split does not change the result.
    ///
    /// Two of the blocks each merge `merged` tokens into others. Also returns how many each final token stands for.
    pub fn forward(&self, tokens: &Matrix, strips: usize, merged: usize) -> (Matrix, Vec<f32>) {
        let Shape { width, heads, .. } = self.shape;
        let (rows, mut sizes): (Vec<_>, _) = (tokens.rows().collect(), vec![1.0; tokens.height]);
        let mut strips: Vec<_> = rows
            .chunks(rows.len().div_ceil(strips))
            .map(|rows| Strip::new(Matrix::gather(rows.len(), width, rows.iter().copied()), self.shape))
            .collect();
        let mut qkv: Vec<_> = strips.iter().map(|strip| Matrix::new(strip.residual.height, 3 * width)).collect();

        for (index, block) in self.blocks.iter().enumerate() {
            strips.par_iter_mut().zip(&mut qkv).for_each(|(strip, qkv)| {
                qkv.truncate(strip.residual.height);
                dispatch!(self.isa, layer_norm(&block.attention_norm, &strip.residual, &mut strip.narrow));
                block.qkv.apply(&mut strip.narrow, qkv, Output::Replace);
            });
            // Only attention and merging look across strips, so these are the places where threads must meet.
            strips.par_iter_mut().zip(&qkv).for_each(|(strip, queries)| {
                dispatch!(self.isa, attend(heads, queries, &qkv, &sizes, &mut strip.narrow));
                block.projection.apply(&mut strip.narrow, &mut strip.residual, Output::Add);
            });
            if merged > 0 && model::merging_blocks(self.blocks.len()).contains(&index) {
                let all = Matrix::gather(sizes.len(), width, strips.iter().flat_map(|strip| strip.residual.rows()));
                merge(&dispatch!(self.isa, choose_pairs(&all, &sizes, merged)), &mut strips, &mut sizes);
            }
            strips.par_iter_mut().for_each(|strip| block.mlp.add_to(strip));
        }

        for strip in &mut strips {
            dispatch!(self.isa, layer_norm(&self.final_norm, &strip.residual, &mut strip.narrow));
        }
        (Matrix::gather(sizes.len(), width, strips.iter().flat_map(|strip| strip.narrow.rows())), sizes)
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
        let up = Linear::load(&mlp.up, isa, numbers)?;
        let down = Linear::load(&mlp.down, isa, numbers)?;
        Ok(Self { isa, norm: mlp.norm.clone(), up, gelu, down })
    }
}
