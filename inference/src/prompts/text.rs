//! Tokenises prompts and embeds them with SigLIP's text tower, which is freed on return.

use rayon::prelude::*;
use tokenizers::EncodeOptions;

use crate::cpu;
use crate::error::{Error, Result};
use crate::math::normalise;
use crate::model::{Source, TOKENIZER, TextTower};

/// How much of a prompt a message quotes.
const QUOTED_CHARACTERS: usize = 40;

/// The unit embedding of each text. One that is too long is given to `on_truncated`, with a warning that says so.
pub fn embed(
    source: &Source,
    tower: &TextTower,
    texts: &[&str],
    on_truncated: &mut dyn FnMut(&str, String),
) -> Result<Vec<Vec<f32>>> {
    let width = tower.encoder.shape.width;
    let context_length = tower.positions.len() / width;
    let vocabulary_size = tower.vocabulary.len() / width;
    let tokens = tokenize(source, texts, context_length, vocabulary_size, on_truncated)?;

    let tower = cpu::TextTower::load(tower)?;
    let embed = |ids: &Vec<usize>| {
        let mut embedding = tower.forward(ids)?;
        normalise(&mut embedding);
        Ok(embedding)
    };
    tokens.par_iter().map(embed).collect()
}

/// Exactly `length` ids for each text. SigLIP was trained on padded text with no mask, and pads with its end token.
fn tokenize(
    source: &Source,
    texts: &[&str],
    length: usize,
    vocabulary_size: usize,
    on_truncated: &mut dyn FnMut(&str, String),
) -> Result<Vec<Vec<usize>>> {
    let tokenizer =
        tokenizers::from_bytes(source.read(TOKENIZER)?).map_err(|error| source.damaged(TOKENIZER, error))?;
    let tokenize = |text: &&str| {
        let encodings = tokenizer.encode(*text, &EncodeOptions::default()).wait();
        let encodings = encodings.map_err(|error| source.damaged(TOKENIZER, error))?;
        let mut ids: Vec<_> = encodings.iter().flat_map(|e| e.ids()).map(|&id| id as usize).collect();
        if ids.iter().any(|&id| id >= vocabulary_size) {
            return Err(source.damaged(TOKENIZER, "it has more tokens than the model knows"));
        }

        let end = ids.pop().filter(|_| !ids.is_empty()).ok_or_else(|| Error::EmptyPrompt((*text).to_owned()))?;
        if ids.len() >= length {
            let quoted = format!("the prompt that starts \"{text:.QUOTED_CHARACTERS$}\"");
            on_truncated(
                text,
                format!("{quoted} has {} tokens, and only the first {} were read", ids.len(), length - 1),
            );
        }
        ids.truncate(length - 1);
        ids.resize(length, end);
        Ok(ids)
    };
    texts.iter().map(tokenize).collect()
}
