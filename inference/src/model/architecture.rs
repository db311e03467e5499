//! A model as every back end sees it, whatever layout its file has. Large tensors stay on disk until a back end
//! packs them.

mod checkpoint;
mod config;
mod layouts;
mod pytorch;
mod source;

pub use checkpoint::Tensor;
pub use config::{Config, Normalisation};
pub use source::{Bytes, Source};

use crate::error::Result;

pub const CONFIG: &str = "config.json";
pub const PREPROCESSOR: &str = "preprocessor_config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

/// An image tower, and what turns its feature vector into a score.
pub struct Model {
    pub image: ImageTower,
    pub judge: Judge,
    /// Says whether stored prompt vectors, or a trained head, belong to these weights.
    pub fingerprint: u64,
}

pub enum Judge {
    /// Compare with prompts.
    Text(Box<TextTower>),
    /// A trained head over the class token.
    Classifier(Linear),
}

impl Model {
    pub fn open(source: &Source) -> Result<Self> {
        if source.memory.is_none() && !source.path.is_dir() {
            return pytorch::open(&source.path);
        }
        let config = Config::read(source)?;
        let file = source.weights()?;
        match config {
            Config::Siglip(config) => layouts::siglip(&file, &config, Normalisation::read(source)?),
            Config::Transformers(config) => layouts::transformers(&file, &config, Normalisation::read(source)?),
            Config::Timm(config) => layouts::timm(&file, &config),
        }
    }
}

pub struct ImageTower {
    pub patches: Patches,
    /// From a patch's values, ordered by channel, row and column.
    pub embedding: Linear,
    /// One row a token. A class token is treated as a patch of zeros, and its value is folded into row 0.
    pub positions: Vec<f32>,
    pub encoder: Encoder,
    /// Without one, the feature is the class token.
    pub pool: Option<Pool>,
}

impl ImageTower {
    /// Only a deep model that pools its tokens may merge them. A classifier's head was fitted to its exact class token.
    pub fn may_merge(&self) -> bool {
        self.pool.is_some() && self.encoder.blocks.len() >= MERGING_DEPTH
    }
}

/// How often a pass merges tokens.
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
    pub across: usize,
    /// 1 with a class token, or else 0.
    pub leading: usize,
    pub normalisation: Normalisation,
}

impl Patches {
    pub fn tile_size(&self) -> usize {
        self.size * self.across
    }

    pub fn tile_bytes(&self) -> usize {
        4 * self.tile_size().pow(2)
    }

    pub fn tokens(&self) -> usize {
        self.leading + self.across.pow(2)
    }

    pub fn values(&self) -> usize {
        3 * self.size.pow(2)
    }
}

pub struct TextTower {
    /// One row a vocabulary entry.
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

#[derive(Clone, Copy)]
pub struct Shape {
    pub width: usize,
    /// The width inside an MLP.
    pub hidden: usize,
    pub heads: usize,
    pub gelu: Gelu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gelu {
    Tanh,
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
pub struct Pool {
    /// Already projected, since it never changes.
    pub query: Vec<f32>,
    /// Keys and values, side by side.
    pub kv: Linear,
    pub projection: Linear,
    pub mlp: Mlp,
}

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
    parts: Vec<Tensor>,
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
            let (now, rest) = rows.split_at_mut(len);
            self.parts[start / part_len].slice(start % part_len, len).read_into(now)?;
            start = start + len;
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

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn normalise(vector: &mut [f32]) {
    let length = dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}
