//! `belvedere download`.

use belvedere::Model;
use belvedere::inference::DEFAULT_MODEL;
use clap::Args;

use crate::console::{self, with_progress};
use crate::process::CommandResult;

#[derive(Args)]
pub struct Download {
    /// A Hugging Face hub id
    #[arg(long, value_name = "ID", default_value = DEFAULT_MODEL)]
    model: String,
}

pub fn run(arguments: Download) -> CommandResult {
    let model = with_progress(|progress| Model::locate(&arguments.model, progress))?;
    console::result(model.files()?.path().display()).map(|()| None)
}
