//! SigLIP's text tower. It always runs on the CPU, in f32, and is freed on return.

use rayon::prelude::*;
use tokenizers::EncodeOptions;

use crate::cpu::{Encoder, InstructionSet, Matrix, Numbers};
use crate::error::{Error, Result};
use crate::model::{Source, TOKENIZER, TextTower, normalise};

/// How much of a prompt a message quotes.
const QUOTED_CHARACTERS: usize = 40;

/// The unit embedding of each text. One that is too long is given to `on_cut`, with a line that says so.
pub fn embed(
    source: &Source,
    tower: &TextTower,
    texts: &[&str],
    on_cut: &mut dyn FnMut(&str, String),
) -> Result<Vec<Vec<f32>>> {
    let width = tower.encoder.shape.width;
    let tokens = tokenize(source, texts, tower.positions.len() / width, tower.vocabulary.len() / width, on_cut)?;
    let encoder = Encoder::load(&tower.encoder, InstructionSet::best().isa(), Numbers::F32)?;
    let embed = |ids: &Vec<usize>| {
        let mut input = Matrix::from_rows(&tower.positions, width);
        for (row, id) in input.rows_mut().zip(ids) {
            let entry = tower.vocabulary.slice(id * width, width).read()?;
            row.iter_mut().zip(entry).for_each(|(sum, value)| *sum += value);
        }
        let mut embedding = tower.head.apply(encoder.forward(&input, 1, 0).0.row(ids.len() - 1))?;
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
    vocabulary: usize,
    on_cut: &mut dyn FnMut(&str, String),
) -> Result<Vec<Vec<usize>>> {
    let tokenizer =
        tokenizers::from_bytes(source.read(TOKENIZER)?).map_err(|error| source.damaged(TOKENIZER, error))?;
    let tokenize = |text: &&str| {
        let encodings = tokenizer.encode(*text, &EncodeOptions::default()).wait();
        let encodings = encodings.map_err(|error| source.damaged(TOKENIZER, error))?;
        let mut ids: Vec<_> = encodings.iter().flat_map(|e| e.ids()).map(|&id| id as usize).collect();
        if ids.iter().any(|&id| id >= vocabulary) {
            return Err(source.damaged(TOKENIZER, "it has more tokens than the model knows"));
        }
        let end = ids.pop().filter(|_| !ids.is_empty()).ok_or_else(|| Error::EmptyPrompt((*text).to_owned()))?;
        if ids.len() >= length {
            let quoted = format!("the prompt that starts \"{text:.QUOTED_CHARACTERS$}\"");
            on_cut(text, format!("{quoted} has {} tokens, and only the first {} were read", ids.len(), length - 1));
        }
        ids.truncate(length - 1);
        ids.resize(length, end);
        Ok(ids)
    };
    texts.iter().map(tokenize).collect()
}
