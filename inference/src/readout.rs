//! From an image tower's feature vector to a score.

use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::head::{Head, LinearHead, ShippedHeads};
use crate::hub::ModelFiles;
use crate::math::{dot, normalise};
use crate::model::{Linear, Model, Scoring};
use crate::prompts::{PromptNotes, Prompts};

/// An LRU cache of readouts, by their prompts. Each may have taken a run of the text tower.
pub struct ReadoutCache {
    files: ModelFiles,
    /// If the model is the default one.
    pub shipped_heads: Option<&'static ShippedHeads>,
    /// The most recently used first.
    entries: Mutex<Vec<CacheEntry>>,
}

struct CacheEntry {
    prompts: Prompts,
    readout: Arc<Readout>,
}

impl ReadoutCache {
    const MAX_ENTRIES: usize = 16;

    /// A cache that holds the readout of `prompts`.
    pub fn new(files: &ModelFiles, model: &Model, prompts: &Prompts) -> Result<Self> {
        let first = CacheEntry { prompts: prompts.clone(), readout: Readout::new(files, model, prompts)?.into() };
        Ok(Self {
            files: files.clone(),
            shipped_heads: ShippedHeads::for_model(model.fingerprint),
            entries: vec![first].into(),
        })
    }

    pub fn get(&self, prompts: &Prompts) -> Result<Arc<Readout>> {
        // The lock is not held while the text tower runs, which it does on rayon's threads.
        let lock = || self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = lock().iter().find(|entry| entry.prompts == *prompts).map(|entry| entry.readout.clone());
        let readout = match cached {
            Some(readout) => readout,
            None => Readout::new(&self.files, &Model::open(&self.files.source)?, prompts)?.into(),
        };

        let mut entries = lock();
        entries.retain(|entry| entry.prompts != *prompts);
        entries.insert(0, CacheEntry { prompts: prompts.clone(), readout: readout.clone() });
        entries.truncate(Self::MAX_ENTRIES);
        Ok(readout)
    }
}

/// A linear layer over the feature. One logit gives its logistic; more give the likeliest class's probability.
pub struct Readout {
    /// One row a logit.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    /// Whether the layer sees the feature scaled to unit length.
    pub unit_input: bool,
    pub notes: PromptNotes,
}

impl Readout {
    pub fn new(files: &ModelFiles, model: &Model, prompts: &Prompts) -> Result<Self> {
        let has_texts = !(prompts.wanted.is_empty() && prompts.avoid.is_empty());
        match (&prompts.head, &model.scoring) {
            (Some(_), _) if has_texts => Err(Error::PromptsWithHead),
            (Some(head), _) => Self::from_trained_head(files, model, head),
            (None, Scoring::ZeroShot(tower)) => {
                let mut notes = PromptNotes::default();
                let LinearHead { weights, bias } = prompts.readout(files, tower, model.fingerprint, &mut notes)?;
                Ok(Self { weights, bias: vec![bias], unit_input: true, notes })
            }
            (None, Scoring::Classifier(_)) if has_texts => {
                Err(Error::PromptsWithClassifier { model: files.name().to_owned() })
            }
            (None, Scoring::Classifier(head)) => Self::from_classifier(head),
        }
    }

    fn from_trained_head(files: &ModelFiles, model: &Model, head: &Head) -> Result<Self> {
        if head.fingerprint != model.fingerprint || head.weights.len() != model.image.encoder.shape.width {
            return Err(Error::HeadOfAnotherModel { trained_on: head.model.clone(), model: files.name().into() });
        }
        Ok(Self {
            weights: head.weights.clone(),
            bias: vec![head.bias],
            unit_input: true,
            notes: PromptNotes::default(),
        })
    }

    fn from_classifier(head: &Linear) -> Result<Self> {
        let mut weights = head.read()?;
        let mut bias = head.bias.clone();
        if let [first, second] = bias[..] {
            // The softmax of class 1 of two is the logistic of the difference of their logits.
            weights = (0..head.inputs).map(|i| weights[head.inputs + i] - weights[i]).collect();
            bias = vec![second - first];
        }
        Ok(Self { weights, bias, unit_input: false, notes: PromptNotes::default() })
    }

    /// Scores a feature and leaves it with unit length.
    pub fn score(&self, feature: &mut [f32]) -> f32 {
        let scale = if self.unit_input { dot(feature, feature).sqrt().recip() } else { 1.0 };
        let rows = self.weights.chunks(feature.len()).zip(&self.bias);
        let logits: Vec<_> = rows.map(|(row, bias)| dot(row, feature) * scale + bias).collect();
        normalise(feature);

        let max_logit = logits.iter().copied().fold(f32::MIN, f32::max);
        let total = match logits[..] {
            [logit] => 1.0 + (-logit).exp(),
            _ => logits.iter().map(|logit| (logit - max_logit).exp()).sum(),
        };
        // Weights large enough to overflow must not put a NaN into a search.
        if total >= 1.0 { total.recip() } else { 0.0 }
    }
}
