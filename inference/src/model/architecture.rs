//! A model's towers and layers as every back end sees them, whatever layout its file has.

use super::checkpoint::Tensor;
use super::config::Normalisation;
use crate::error::Result;
use crate::math::dot;

/// An image tower, and what turns its feature vector into a score.
pub struct Model {
    pub image: ImageTower,
    pub scoring: Scoring,
    /// Says whether stored prompt vectors, or a trained head, belong to these weights.
    pub fingerprint: u64,
}

/// How an image feature becomes a score.
pub enum Scoring {
    /// By its similarity to the embeddings of prompts.
    ZeroShot(Box<TextTower>),
    /// By a trained head over the class token.
    Classifier(Linear),
}

/// A vision transformer (ViT).
pub struct ImageTower {
    pub patches: Patches,
    /// The patch embedding. Its input is a patch's values, ordered by channel, row and column.
    pub embedding: Linear,
    /// The position embeddings, one row a token. A class token is treated as a patch of zeros, and its value is folded
    /// into row 0.
    pub positions: Vec<f32>,
    pub encoder: Encoder,
    /// Without one, the feature is the class token.
    pub pool: Option<AttentionPool>,
}

impl ImageTower {
    /// Only a deep model that pools its tokens may merge them. A classifier's head was fitted to its exact class token.
    pub fn may_merge(&self) -> bool {
        self.pool.is_some() && self.encoder.blocks.len() >= MERGING_DEPTH
    }
}

/// How many times a forward pass merges tokens.
pub const MERGES: usize = 2;
/// The blocks that do so in a model of the given depth. In SigLIP, merging before the fourth ruins the ranking.
const MERGING_BLOCKS: [usize; MERGES] = [5, 8];
const MERGING_DEPTH: usize = 12;

/// Those blocks in a model of any `depth`.
pub fn merging_blocks(depth: usize) -> [usize; MERGES] {
    MERGING_BLOCKS.map(|block| depth * block / MERGING_DEPTH)
}

/// How a tile becomes tokens.
#[derive(Clone, Copy)]
pub struct Patches {
    /// Pixels along a patch's side.
    pub size: usize,
    /// Patches along a tile's side.
    pub per_side: usize,
    /// 1 with a class token, or else 0.
    pub class_tokens: usize,
    pub normalisation: Normalisation,
}

impl Patches {
    pub fn tile_size(&self) -> usize {
        self.size * self.per_side
    }

    pub fn tile_bytes(&self) -> usize {
        4 * self.tile_size().pow(2)
    }

    pub fn tokens(&self) -> usize {
        self.class_tokens + self.per_side.pow(2)
    }

    /// The numbers in one patch: three channels a pixel.
    pub fn values(&self) -> usize {
        3 * self.size.pow(2)
    }
}

/// SigLIP's text encoder.
pub struct TextTower {
    /// The token embeddings, one row a vocabulary entry.
    pub vocabulary: Tensor,
    pub positions: Vec<f32>,
    pub encoder: Encoder,
    /// Applied to the last token.
    pub head: Linear,
}

/// A stack of pre-norm transformer blocks.
pub struct Encoder {
    pub shape: Shape,
    pub blocks: Vec<Block>,
    pub final_norm: Norm,
}

/// The dimensions and activation function of an encoder.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The embedding dimension.
    pub width: usize,
    /// The width inside an MLP.
    pub hidden: usize,
    pub heads: usize,
    pub gelu: Gelu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gelu {
    /// The tanh approximation.
    Tanh,
    /// The exact form.
    Erf,
}

pub struct Block {
    pub attention_norm: Norm,
    /// Queries, keys and values, side by side.
    pub qkv: Linear,
    pub projection: Linear,
    pub mlp: Mlp,
}

pub struct Mlp {
    pub norm: Norm,
    pub up: Linear,
    pub down: Linear,
}

/// SigLIP's pooling: one learnt query attends to every token.
pub struct AttentionPool {
    /// Already projected, since it never changes.
    pub query: Vec<f32>,
    /// Keys and values, side by side.
    pub kv: Linear,
    pub projection: Linear,
    pub mlp: Mlp,
}

/// The parameters of a layer norm.
#[derive(Clone)]
pub struct Norm {
    pub gain: Vec<f32>,
    pub bias: Vec<f32>,
    pub epsilon: f32,
}

/// `y = W x + b`, where W has one row an output.
pub struct Linear {
    pub inputs: usize,
    pub bias: Vec<f32>,
    /// Equally large parts of W, stacked.
    pub(super) parts: Vec<Tensor>,
}

impl Linear {
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// Fills `rows` with whole rows of W, starting at row `first`.
    pub fn read_rows(&self, first: usize, mut rows: &mut [f32]) -> Result<()> {
        let mut start = first * self.inputs;
        let part_len = self.parts[0].len();
        while !rows.is_empty() {
            let len = rows.len().min(part_len - start % part_len);
            let (filled, rest) = rows.split_at_mut(len);
            self.parts[start / part_len].slice(start % part_len, len).read_into(filled)?;
            start += len;
            rows = rest;
        }
        Ok(())
    }

    pub fn read(&self) -> Result<Vec<f32>> {
        let mut weights = vec![0.0; self.outputs() * self.inputs];
        self.read_rows(0, &mut weights)?;
        Ok(weights)
    }

    /// The layer applied to one vector, straight from the file.
    pub fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        Ok(self.read()?.chunks(self.inputs).zip(&self.bias).map(|(row, bias)| dot(row, input) + bias).collect())
    }
}
