//! Scoring on the CPU.

mod attention;
mod encoder;
mod image;
mod linear;
mod matrix;
mod merge;
mod product_f32;
mod product_i8;
mod quantise;
mod rowwise;
mod simd;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use encoder::Encoder;
pub(crate) use linear::Numbers;
pub(crate) use matrix::Matrix;
pub use simd::InstructionSet;

use crate::error::Result;
use crate::hub::ModelFiles;
use crate::model::Model;
use crate::prompts::Prompts;
use crate::readout::{Readout, Readouts, Scores};

/// More strips than this leave each too few tokens to pay for reading the weights.
const MAX_STRIPS: usize = 8;

/// How exactly a [`CpuScorer`] computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// As `Int8`, and SigLIP merges similar tokens as it goes.
    #[default]
    Auto,
    /// int8 matrix products where the processor has instructions for them, or else f32.
    Int8,
    /// f32 throughout.
    F32,
}

/// Scores tiles in host memory, on the current rayon pool. A clone shares the weights, and has prompts of its own.
#[derive(Clone)]
pub struct CpuScorer {
    tower: Arc<image::ImageTower>,
    readout: Arc<Readout>,
    readouts: Arc<Readouts>,
    description: String,
}

impl CpuScorer {
    /// Loads the model for the fastest instructions that this processor has.
    pub fn new(files: &ModelFiles, prompts: &Prompts, precision: Precision) -> Result<Self> {
        Self::with_instructions(files, prompts, precision, InstructionSet::best())
    }

    /// Loads the model for the given instructions, to compare them or to match another machine's results.
    pub fn with_instructions(
        files: &ModelFiles,
        prompts: &Prompts,
        precision: Precision,
        instructions: InstructionSet,
    ) -> Result<Self> {
        let model = Model::open(&files.source)?;
        // First, so that a text tower is freed before the image tower is loaded.
        let readouts = Readouts::new(files, &model, prompts)?;
        Self::load(files, &model, readouts.into(), prompts, precision, instructions)
    }

    pub(crate) fn load(
        files: &ModelFiles,
        model: &Model,
        readouts: Arc<Readouts>,
        prompts: &Prompts,
        precision: Precision,
        instructions: InstructionSet,
    ) -> Result<Self> {
        let (numbers, name) = match (precision, instructions.isa()) {
            (Precision::F32, _) | (_, simd::Isa::Portable(_)) => (Numbers::F32, "f32"),
            _ => (Numbers::Int8, "int8"),
        };
        let tower = image::ImageTower::load(&model.image, instructions.isa(), numbers, precision == Precision::Auto)?;
        let merging = if tower.merged > 0 { " with merged tokens" } else { "" };
        Ok(Self {
            tower: tower.into(),
            readout: readouts.get(prompts)?,
            readouts,
            description: format!("{}, CPU ({}), {name}{merging}", files.name(), instructions.name()),
        })
    }

    /// Judges by other prompts from now on. The image tower stays loaded.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<()> {
        self.readout = self.readouts.get(prompts)?;
        Ok(())
    }

    /// What the model cannot read of `prompts`, a line each.
    pub fn omissions(&self, prompts: &Prompts) -> Result<Vec<String>> {
        Ok(self.readouts.get(prompts)?.omissions.clone())
    }

    /// The side of the square tiles that the model takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        self.tower.patches.tile_size() as u32
    }

    /// The model, the back end and the precision.
    pub fn describe(&self) -> String {
        self.description.clone()
    }

    /// Scores the tiles at `indices`. A tile's score never depends on the others.
    ///
    /// `tiles` holds consecutive squares of sRGB RGBA8, rows from top to bottom. Alpha is ignored.
    ///
    /// # Panics
    ///
    /// If an index lies beyond `tiles`.
    pub fn score(&self, tiles: &[u8], indices: &[u32], embeddings: bool) -> Scores {
        let bytes = self.tower.patches.tile_bytes();
        let threads = rayon::current_num_threads();
        let run = |index: &u32, strips| {
            let mut feature = self.tower.forward(&tiles[*index as usize * bytes..][..bytes], strips);
            (self.readout.score(&mut feature), feature)
        };
        // A thread to a tile needs no synchronisation. Tiles left over are split, so that no thread idles.
        let (whole, rest) = indices.split_at(indices.len() / threads * threads);
        let strips = (threads / rest.len().max(1)).min(MAX_STRIPS);
        let mut results: Vec<_> = whole.par_iter().with_max_len(1).map(|index| run(index, 1)).collect();
        results.par_extend(rest.par_iter().map(|index| run(index, strips)));

        let (scores, features): (_, Vec<_>) = results.into_iter().unzip();
        let embeddings = if embeddings { features.concat() } else { Vec::new() };
        Scores { scores, embeddings, dimension: self.tower.encoder.shape.width }
    }
}
