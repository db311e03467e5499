//! Turns prompts into one direction in the embedding space.

mod defaults;
mod text;

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, Result};
use crate::head::{Head, LinearHead, ShippedHeads};
use crate::hub::ModelFiles;
use crate::model::{Model, Scoring, TextTower};

/// One tensor a default prompt, named by its text, and the fingerprint of the model that made them.
const STORED: &[u8] = include_bytes!("vectors.safetensors");
const FINGERPRINT: &str = "fingerprint";

/// What is being photographed, which chooses the default prompts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    /// A place, seen from within.
    #[default]
    World,
    /// A single thing, seen from outside.
    Object,
}

/// What a good view looks like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompts {
    /// Chooses the default prompts.
    pub subject: Subject,
    /// If not empty, these replace the default wanted prompts.
    pub wanted: Vec<String>,
    /// These join the default unwanted prompts.
    pub avoid: Vec<String>,
    /// If there is one, it scores in place of all prompts.
    pub head: Option<Head>,
}

/// What a model made of the user's prompts.
#[derive(Clone, Debug, Default)]
pub struct PromptNotes {
    /// One for each prompt that was too long for the model.
    pub truncation_warnings: Vec<String>,
    /// The unit embedding of each wanted prompt.
    pub wanted_embeddings: Vec<Vec<f32>>,
}

/// The wanted and the unwanted prompts, defaults included.
#[derive(Debug, PartialEq)]
struct Texts<'a> {
    wanted: Vec<&'a str>,
    unwanted: Vec<&'a str>,
}

impl Prompts {
    fn texts(&self) -> Texts<'_> {
        let defaults = match self.subject {
            Subject::World => defaults::WORLD,
            Subject::Object => defaults::OBJECT,
        };
        let wanted = self.wanted.iter().map(String::as_str).collect();
        let unwanted = defaults.unwanted.iter().copied().chain(self.avoid.iter().map(String::as_str)).collect();
        Texts { wanted: if self.wanted.is_empty() { defaults.wanted.to_vec() } else { wanted }, unwanted }
    }

    /// The weights and the bias that give the logit of the score from a unit image embedding. Fills in the `notes`.
    pub(crate) fn readout(
        &self,
        files: &ModelFiles,
        tower: &TextTower,
        fingerprint: u64,
        notes: &mut PromptNotes,
    ) -> Result<LinearHead> {
        let Texts { wanted, unwanted } = self.texts();
        let mut vectors = stored(fingerprint);
        let missing: Vec<_> = wanted.iter().chain(&unwanted).copied().filter(|t| !vectors.contains_key(*t)).collect();
        if !missing.is_empty() {
            // The user can do nothing about a default prompt.
            let is_own = |text: &str| self.wanted.iter().chain(&self.avoid).any(|own| own == text);
            let mut on_truncated =
                |text: &str, warning| notes.truncation_warnings.extend(is_own(text).then_some(warning));
            let computed = text::embed(&files.source, tower, &missing, &mut on_truncated)?;
            vectors.extend(missing.into_iter().map(str::to_owned).zip(computed));
        }

        notes.wanted_embeddings = self.wanted.iter().map(|text| vectors[text].clone()).collect();

        let mean = |texts: &[&str], i: usize| texts.iter().map(|t| vectors[*t][i]).sum::<f32>() / texts.len() as f32;
        let dimensions = 0..tower.head.outputs();
        let Some(ShippedHeads { ranking, .. }) = ShippedHeads::for_model(fingerprint).filter(|_| self.is_ranked())
        else {
            let weights = dimensions.map(|i| defaults::SHARPNESS * (mean(&wanted, i) - mean(&unwanted, i)));
            return Ok(LinearHead { weights: weights.collect(), bias: 0.0 });
        };

        // What is to be avoided counts by how it differs from any view of a world, so that scores keep their range.
        let avoided: Vec<&str> = self.avoid.iter().map(String::as_str).collect();
        let penalty =
            |i| if avoided.is_empty() { 0.0 } else { defaults::AVOIDANCE * (mean(&avoided, i) - mean(&wanted, i)) };
        Ok(LinearHead { weights: dimensions.map(|i| ranking.weights[i] - penalty(i)).collect(), bias: ranking.bias })
    }

    /// Whether the default model would score by its [`ShippedHeads::ranking`].
    pub fn is_ranked(&self) -> bool {
        self.subject == Subject::World && self.wanted.is_empty() && self.head.is_none()
    }
}

/// The stored vectors by prompt, or none if they came from another model.
fn stored(fingerprint: u64) -> HashMap<String, Vec<f32>> {
    let Ok(file) = SafeTensors::deserialize(STORED) else { return HashMap::new() };
    let metadata = SafeTensors::read_metadata(STORED).ok().and_then(|(_, header)| header.metadata().clone());
    if metadata.and_then(|mut entries| entries.remove(FINGERPRINT)) != Some(format!("{fingerprint:016x}")) {
        return HashMap::new();
    }
    file.iter().map(|(text, tensor)| (text.to_owned(), bytemuck::pod_collect_to_vec(tensor.data()))).collect()
}

fn default_texts() -> Vec<&'static str> {
    [defaults::WORLD, defaults::OBJECT].iter().flat_map(|set| [set.wanted, set.unwanted].concat()).collect()
}

fn text_tower(files: &ModelFiles) -> Result<(Box<TextTower>, u64)> {
    let model = Model::open(&files.source)?;
    match model.scoring {
        Scoring::ZeroShot(tower) => Ok((tower, model.fingerprint)),
        Scoring::Classifier(_) => Err(Error::PromptsWithClassifier { model: files.name().to_owned() }),
    }
}

/// The unit embedding of each text, from a SigLIP model's text tower in f32.
pub fn embed_texts(files: &ModelFiles, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    text::embed(&files.source, &text_tower(files)?.0, texts, &mut |_, _| {})
}

/// The default prompts' vectors under this model, as the contents of `src/prompts/vectors.safetensors`.
pub fn default_prompt_file(files: &ModelFiles) -> Result<Vec<u8>> {
    let (tower, fingerprint) = text_tower(files)?;
    let texts = default_texts();
    let vectors = text::embed(&files.source, &tower, &texts, &mut |_, _| {})?;
    let views = vectors.iter().map(|vector| {
        TensorView::new(Dtype::F32, vec![vector.len()], bytemuck::cast_slice(vector)).expect("the shape is its length")
    });
    let tensors: HashMap<_, _> = texts.into_iter().zip(views).collect();
    let metadata = HashMap::from([(FINGERPRINT.to_owned(), format!("{fingerprint:016x}"))]);
    Ok(safetensors::serialize(tensors, Some(metadata)).expect("the tensors are well formed"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::dot;

    #[test]
    fn wanted_prompts_replace_and_avoided_ones_add() {
        let prompts =
            Prompts { subject: Subject::Object, wanted: vec!["a door".into()], avoid: vec!["fog".into()], head: None };
        assert_eq!(
            prompts.texts(),
            Texts { wanted: vec!["a door"], unwanted: [defaults::OBJECT.unwanted, &["fog"]].concat() }
        );
        assert_eq!(Prompts::default().texts().wanted, defaults::WORLD.wanted);
    }

    #[test]
    fn stored_vectors_are_current_and_belong_to_the_default_model_alone() {
        let files = ModelFiles::locate(crate::DEFAULT_MODEL, &mut |_| {}).unwrap();
        let fingerprint = text_tower(&files).unwrap().1;
        let texts = default_texts();
        let vectors = stored(fingerprint);
        for (text, fresh) in texts.iter().zip(embed_texts(&files, &texts).unwrap()) {
            let current = vectors.get(*text).is_some_and(|vector| dot(vector, &fresh) > 0.99999);
            assert!(current, "{text:?} is stale: cargo run -p belvedere-inference --example store_prompts");
        }
        assert!(stored(fingerprint ^ 1).is_empty());
    }
}
