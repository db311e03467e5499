//! The transformer's forward pass, shared by the image and the text tower.

use rayon::prelude::*;

use super::attention::attend;
use super::chunk::TokenChunk;
use super::gemm::Epilogue;
use super::linear::{GemmType, Linear};
use super::matrix::Matrix;
use super::rowwise::{gelu, layer_norm};
use super::simd::{Isa, dispatch};
use super::token_merging::{choose_pairs, merge};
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

/// The tokens after the final layer norm.
pub struct Encoded {
    pub tokens: Matrix,
    /// How many input tokens were merged into each.
    pub sizes: Vec<f32>,
}

impl Encoder {
    /// Runs one sequence of tokens, split into chunks for as many `threads`. The split does not change the result.
    ///
    /// Two of the blocks each merge `tokens_per_merge` tokens into others.
    pub fn forward(&self, tokens: &Matrix, threads: usize, tokens_per_merge: usize) -> Encoded {
        let Shape { width, heads, .. } = self.shape;
        let merging_blocks = model::merging_blocks(self.blocks.len());
        let mut sizes = vec![1.0; tokens.height];
        let mut chunks = TokenChunk::split(tokens, threads, self.shape);
        let mut qkv: Vec<_> = chunks.iter().map(|chunk| Matrix::new(chunk.residual.height, 3 * width)).collect();

        // Only attention and merging read other chunks, so the threads synchronise before each of those.
        for (index, block) in self.blocks.iter().enumerate() {
            // q, k, v = linear(norm(x))
            chunks.par_iter_mut().zip(&mut qkv).for_each(|(chunk, qkv)| {
                qkv.truncate(chunk.residual.height);
                dispatch!(self.isa, layer_norm(&block.attention_norm, &chunk.residual, &mut chunk.scratch));
                block.qkv.apply(&mut chunk.scratch, qkv, Epilogue::Store);
            });

            // x += linear(attention(q, k, v))
            chunks.par_iter_mut().zip(&qkv).for_each(|(chunk, queries)| {
                dispatch!(self.isa, attend(heads, queries, &qkv, &sizes, &mut chunk.scratch));
                block.projection.apply(&mut chunk.scratch, &mut chunk.residual, Epilogue::Add);
            });

            if tokens_per_merge > 0 && merging_blocks.contains(&index) {
                let all = Matrix::gather(sizes.len(), width, chunks.iter().flat_map(|chunk| chunk.residual.rows()));
                let pairs = dispatch!(self.isa, choose_pairs(&all, &sizes, tokens_per_merge));
                merge(&pairs, &mut chunks, &mut sizes);
            }

            // x += mlp(norm(x))
            chunks.par_iter_mut().for_each(|chunk| block.mlp.add_to(chunk));
        }

        for chunk in &mut chunks {
            dispatch!(self.isa, layer_norm(&self.final_norm, &chunk.residual, &mut chunk.scratch));
        }
        let tokens = Matrix::gather(sizes.len(), width, chunks.iter().flat_map(|chunk| chunk.scratch.rows()));
        Encoded { tokens, sizes }
    }

    pub fn load(encoder: &model::Encoder, isa: Isa, gemm_type: GemmType) -> Result<Self> {
        let block = |block: &model::Block| {
            Ok(Block {
                attention_norm: block.attention_norm.clone(),
                qkv: Linear::load(&block.qkv, isa, gemm_type)?,
                projection: Linear::load(&block.projection, isa, gemm_type)?,
                mlp: Mlp::load(&block.mlp, encoder.shape.gelu, isa, gemm_type)?,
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
    /// Adds its output to the residual stream.
    pub fn add_to(&self, chunk: &mut TokenChunk) {
        dispatch!(self.isa, layer_norm(&self.norm, &chunk.residual, &mut chunk.scratch));
        self.up.apply(&mut chunk.scratch, &mut chunk.hidden, Epilogue::Store);
        dispatch!(self.isa, gelu(self.gelu, &mut chunk.hidden));
        self.down.apply(&mut chunk.hidden, &mut chunk.residual, Epilogue::Add);
    }

    pub fn load(mlp: &model::Mlp, gelu: Gelu, isa: Isa, gemm_type: GemmType) -> Result<Self> {
        let up = Linear::load(&mlp.up, isa, gemm_type)?;
        let down = Linear::load(&mlp.down, isa, gemm_type)?;
        Ok(Self { isa, norm: mlp.norm.clone(), up, gelu, down })
    }
}
