//! `belvedere score`.

use std::path::PathBuf;

use belvedere::inference::Precision;
use belvedere::{Mode, Model, Scorer};
use clap::Args;

use crate::console::{self, json, note, with_progress};
use crate::flags::{PRECISIONS, ScorerFlags};
use crate::process::CommandResult;
use crate::values::one_of;

/// Images decoded and scored at a time.
const SCORE_BATCH: usize = 16;

#[derive(Args)]
pub struct Score {
    /// PNG, JPEG or WebP files
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    #[command(flatten)]
    scorer_flags: ScorerFlags,
    /// Which default prompts to use
    #[arg(long, default_value = "world", value_parser = one_of(&[("world", Mode::World), ("object", Mode::Object)]))]
    mode: Mode,
    /// Auto is 8-bit integers with merged tokens, as in a search on the CPU
    #[arg(long, default_value = "auto", value_parser = one_of(PRECISIONS))]
    precision: Precision,
    /// Also print each image's unit embedding
    #[arg(long)]
    embedding: bool,
    /// Score on CUDA, which takes seconds to start, or fail with status 3
    #[arg(long, conflicts_with = "precision")]
    require_gpu: bool,
}

pub fn run(Score { images, scorer_flags, mode, precision, embedding, require_gpu }: Score) -> CommandResult {
    let prompts = mode.prompts(&scorer_flags.prompts()?);
    let model = with_progress(|progress| Model::locate(&scorer_flags.model, progress))?;
    let scorer =
        if require_gpu { Scorer::on_cuda(&model, &prompts) } else { Scorer::on_cpu(&model, &prompts, precision) }?;
    let passed_over = !require_gpu && !belvedere::inference::visible_uuids().is_empty();
    let why = if passed_over { "; the GPU takes seconds to start, so only --require-gpu uses it here" } else { "" };
    note(format_args!("scorer: {}{why}", scorer.describe()));
    console::warnings(&scorer.prompt_warnings(&prompts)?);
    let mut failure = None;
    for paths in images.chunks(SCORE_BATCH) {
        for result in scorer.score_files(paths, embedding)? {
            match result {
                Ok(score) => console::result(json(&score))?,
                Err(error) => {
                    note(format_args!("error: {error}"));
                    failure = Some(error.kind());
                }
            }
        }
    }
    Ok(failure)
}
