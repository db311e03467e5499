//! `belvedere train`.

use std::path::PathBuf;

use belvedere::Model;
use belvedere::inference::DEFAULT_MODEL;
use clap::Args;

use crate::console::{self, json, note, with_progress};
use crate::process::CommandResult;

#[derive(Args)]
pub struct Train {
    /// A folder of pictures that you would publish
    #[arg(long, value_name = "DIR")]
    good: PathBuf,
    /// A folder of pictures that you would not
    #[arg(long, value_name = "DIR")]
    bad: PathBuf,
    /// The head to write
    #[arg(short, long, value_name = "FILE", default_value = "head.safetensors")]
    output: PathBuf,
    /// The model whose embeddings it judges: a Hugging Face hub id, or a path
    #[arg(long, value_name = "ID|PATH", default_value = DEFAULT_MODEL)]
    model: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Train) -> CommandResult {
    let training = with_progress(|progress| {
        let model = Model::locate(&arguments.model, progress)?;
        belvedere::train([&arguments.good, &arguments.bad], &model, &arguments.output, progress)
    })?;
    console::warnings(&training.warnings);
    note(format_args!("to use it, add --head {}", arguments.output.display()));
    let [all, good, bad] =
        [training.accuracy.balanced, training.accuracy.good, training.accuracy.bad].map(|share| share * 100.0);
    let line =
        format!("held-out accuracy {all:.0}%: {good:.0}% of {} good, {bad:.0}% of {} bad", training.good, training.bad);
    console::result(if arguments.json { json(&training) } else { line }).map(|()| None)
}
