//! Scores batches of tiles on the CPU: the image tower, then the readout.

use std::sync::Arc;

use rayon::prelude::*;

use crate::cpu::{GemmType, ImageTower, InstructionSet, Isa};
use crate::error::Result;
use crate::head::ShippedHeads;
use crate::hub::ModelFiles;
use crate::model::Model;
use crate::prompts::{PromptNotes, Prompts};
use crate::readout::{Readout, ReadoutCache};
use crate::scores::Scores;

/// More threads than this leave each too few tokens to pay for reading the weights.
const MAX_THREADS_PER_TILE: usize = 8;

/// How exactly a [`CpuScorer`] computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// As `Int8`, and SigLIP merges similar tokens as it goes.
    #[default]
    Auto,
    /// int8 GEMMs where the processor has instructions for them, or else f32.
    Int8,
    /// f32 throughout.
    F32,
}

/// Scores tiles in host memory, on the current rayon pool. A clone shares the weights, and has prompts of its own.
#[derive(Clone)]
pub struct CpuScorer {
    tower: Arc<ImageTower>,
    readout: Arc<Readout>,
    readouts: Arc<ReadoutCache>,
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
        let readouts = ReadoutCache::new(files, &model, prompts)?;
        Self::load(files, &model, readouts.into(), prompts, precision, instructions)
    }

    pub(crate) fn load(
        files: &ModelFiles,
        model: &Model,
        readouts: Arc<ReadoutCache>,
        prompts: &Prompts,
        precision: Precision,
        instructions: InstructionSet,
    ) -> Result<Self> {
        let (gemm_type, name) = match (precision, instructions.isa()) {
            (Precision::F32, _) | (_, Isa::Portable(_)) => (GemmType::F32, "f32"),
            _ => (GemmType::Int8, "int8"),
        };
        let merge_tokens = precision == Precision::Auto;
        let tower = ImageTower::load(&model.image, instructions.isa(), gemm_type, merge_tokens)?;
        let merging = if tower.tokens_per_merge > 0 { " with merged tokens" } else { "" };
        Ok(Self {
            tower: tower.into(),
            readout: readouts.get(prompts)?,
            readouts,
            description: format!("{}, CPU ({}), {name}{merging}", files.name(), instructions.name()),
        })
    }

    /// Scores by other prompts from now on. The image tower stays loaded.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<()> {
        self.readout = self.readouts.get(prompts)?;
        Ok(())
    }

    /// What the model makes of `prompts`.
    pub fn prompt_notes(&self, prompts: &Prompts) -> Result<PromptNotes> {
        Ok(self.readouts.get(prompts)?.notes.clone())
    }

    /// The heads that were fitted to its embeddings, if it is the default model.
    pub fn shipped_heads(&self) -> Option<&'static ShippedHeads> {
        self.readouts.shipped_heads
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
        let run = |index: &u32, threads| {
            let mut feature = self.tower.forward(&tiles[*index as usize * bytes..][..bytes], threads);
            (self.readout.score(&mut feature), feature)
        };

        // A thread to a tile needs no synchronisation. Tiles left over are split, so that no thread idles.
        let threads = rayon::current_num_threads();
        let (whole, rest) = indices.split_at(indices.len() / threads * threads);
        let threads_per_tile = (threads / rest.len().max(1)).min(MAX_THREADS_PER_TILE);
        let mut results: Vec<_> = whole.par_iter().with_max_len(1).map(|index| run(index, 1)).collect();
        results.par_extend(rest.par_iter().map(|index| run(index, threads_per_tile)));

        let (scores, features): (_, Vec<_>) = results.into_iter().unzip();
        let embeddings = if embeddings { features.concat() } else { Vec::new() };
        Scores { scores, embeddings, dimension: self.tower.encoder.shape.width }
    }
}
