//! A model that is loaded on a GPU and has been checked there.

use std::sync::Arc;

use super::driver::{ContextBound, CudaDevice};
use super::image_tower::{ImageTower, PassMode};
use crate::error::Result;
use crate::head::ShippedHeads;
use crate::prompts::{PromptNotes, Prompts};
use crate::readout::ReadoutCache;

/// How exactly tiles are scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// f16, for scores that are shown or compared across runs.
    Exact,
    /// FP8 and merged tokens, as far as the GPU and the model allow. It ranks nearly alike, which is enough to guide a
    /// search.
    Approximate,
}

/// The weights and kernels on a GPU. A clone shares them, and any number of [`CudaScorer`](crate::CudaScorer)s
/// may use them at once.
#[derive(Clone)]
pub struct CudaModel {
    pub(super) tower: Arc<ContextBound<ImageTower>>,
    pub(super) readouts: Arc<ReadoutCache>,
    pub(super) device: CudaDevice,
    /// What [`Arithmetic::Approximate`] means for this model and GPU.
    pub(super) approximate_mode: PassMode,
    /// The names of the model and the GPU.
    pub(super) description: String,
    pub(super) fallback_reason: Option<String>,
}

impl CudaModel {
    /// The side of the square tiles that it takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        self.tower.patches().tile_size() as u32
    }

    /// What the model makes of `prompts`.
    pub fn prompt_notes(&self, prompts: &Prompts) -> Result<PromptNotes> {
        Ok(self.readouts.get(prompts)?.notes.clone())
    }

    /// The heads that were fitted to its embeddings, if it is the default model.
    pub fn shipped_heads(&self) -> Option<&'static ShippedHeads> {
        self.readouts.shipped_heads
    }

    /// Whether [`Arithmetic::Approximate`] differs from the exact one.
    pub fn approximates(&self) -> bool {
        self.approximate_mode != PassMode::EXACT
    }

    /// Why the GPU does not use the approximate arithmetic that it should support.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.fallback_reason.as_deref()
    }

    /// The model, the back end and the precision.
    pub fn describe(&self, arithmetic: Arithmetic) -> String {
        format!("{}, {}", self.description, self.mode(arithmetic))
    }

    pub(super) fn mode(&self, arithmetic: Arithmetic) -> PassMode {
        if arithmetic == Arithmetic::Approximate { self.approximate_mode } else { PassMode::EXACT }
    }
}
