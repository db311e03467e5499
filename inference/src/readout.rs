//! From an image tower's feature vector to a score.

use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::hub::ModelFiles;
use crate::model::{Judge, Model, dot, normalise};
use crate::prompts::Prompts;

/// What a scorer says about a list of tiles, in the order that they were listed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// One a tile, in 0..=1. They compare across runs of one model and prompt set.
    pub scores: Vec<f32>,
    /// One row of unit length a tile. Empty unless asked for.
    pub embeddings: Vec<f32>,
    /// The length of an embedding.
    pub dimension: usize,
}

impl Scores {
    /// That of the tile in this `row`.
    ///
    /// # Panics
    /// If there is no such row of embeddings.
    pub fn embedding(&self, row: usize) -> &[f32] {
        &self.embeddings[row * self.dimension..][..self.dimension]
    }
}

/// The readouts of the prompts that were used last. Each may have taken a run of the text tower.
pub struct Readouts {
    files: ModelFiles,
    /// The latest first.
    known: Mutex<Vec<(Prompts, Arc<Readout>)>>,
}

impl Readouts {
    const KEPT: usize = 16;

    /// With that of `prompts`.
    pub fn new(files: &ModelFiles, model: &Model, prompts: &Prompts) -> Result<Self> {
        let first = (prompts.clone(), Readout::new(files, model, prompts)?.into());
        Ok(Self { files: files.clone(), known: vec![first].into() })
    }

    pub fn get(&self, prompts: &Prompts) -> Result<Arc<Readout>> {
        // The lock is not held while the text tower runs, which it does on rayon's threads.
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known().iter().find(|entry| entry.0 == *prompts).map(|entry| entry.1.clone());
        let readout = match found {
            Some(readout) => readout,
            None => Readout::new(&self.files, &Model::open(&self.files.source)?, prompts)?.into(),
        };
        let mut known = known();
        known.retain(|entry| entry.0 != *prompts);
        known.insert(0, (prompts.clone(), readout.clone()));
        known.truncate(Self::KEPT);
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
    /// What the model could not read of the prompts, a line each.
    pub omissions: Vec<String>,
}

impl Readout {
    pub fn new(files: &ModelFiles, model: &Model, prompts: &Prompts) -> Result<Self> {
        let has_texts = !(prompts.wanted.is_empty() && prompts.avoid.is_empty());
        let mut omissions = Vec::new();
        match &prompts.head {
            Some(_) if has_texts => return Err(Error::PromptsWithHead),
            Some(head)
                if (head.fingerprint, head.weights.len()) != (model.fingerprint, model.image.encoder.shape.width) =>
            {
                return Err(Error::HeadOfAnotherModel { trained_on: head.model.clone(), model: files.name().into() });
            }
            Some(head) => {
                return Ok(Self { weights: head.weights.clone(), bias: vec![head.bias], unit_input: true, omissions });
            }
            None => {}
        }
        let head = match &model.judge {
            Judge::Text(tower) => {
                let weights = prompts.direction(files, tower, model.fingerprint, &mut omissions)?;
                return Ok(Self { weights, bias: vec![0.0], unit_input: true, omissions });
            }
            Judge::Classifier(head) if !has_texts => head,
            Judge::Classifier(_) => return Err(Error::PromptsWithClassifier { model: files.name().to_owned() }),
        };
        let mut weights = head.read()?;
        let mut bias = head.bias.clone();
        if let [first, second] = bias[..] {
            // The softmax of class 1 of two is the logistic of the difference of their logits.
            weights = (0..head.inputs).map(|i| weights[head.inputs + i] - weights[i]).collect();
            bias = vec![second - first];
        }
        Ok(Self { weights, bias, unit_input: false, omissions })
    }

    /// Scores a feature and leaves it with unit length.
    pub fn score(&self, feature: &mut [f32]) -> f32 {
        let scale = if self.unit_input { dot(feature, feature).sqrt().recip() } else { 1.0 };
        let rows = self.weights.chunks(feature.len()).zip(&self.bias);
        let logits: Vec<_> = rows.map(|(row, bias)| dot(row, feature) * scale + bias).collect();
        normalise(feature);
        let largest = logits.iter().copied().fold(f32::MIN, f32::max);
        let total = match logits[..] {
            [logit] => 1.0 + (-logit).exp(),
            _ => logits.iter().map(|logit| (logit - largest).exp()).sum(),
        };
        // Weights large enough to overflow must not put a NaN into a search.
        if total >= 1.0 { total.recip() } else { 0.0 }
    }
}
