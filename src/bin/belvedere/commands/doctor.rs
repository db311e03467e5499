//! `belvedere doctor`.

use belvedere::ErrorKind;
use belvedere::renderer::Validation;
use clap::Args;

use crate::console::{self, json};
use crate::flags::HardwareFlags;
use crate::process::CommandResult;

#[derive(Args)]
pub struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hardware: HardwareFlags,
}

pub fn run(arguments: Doctor, validation: &Validation) -> CommandResult {
    let diagnosis = belvedere::diagnose(&arguments.hardware.options(validation));
    console::result(if arguments.json { json(&diagnosis) } else { diagnosis.to_string().trim_end().into() })?;
    Ok((!diagnosis.ready).then_some(ErrorKind::Machine))
}
