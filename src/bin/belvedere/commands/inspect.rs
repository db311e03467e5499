//! `belvedere inspect`.

use std::path::PathBuf;

use belvedere::inference::DEFAULT_MODEL;
use belvedere::renderer::Validation;
use belvedere::{InspectOptions, Mode};
use clap::Args;

use crate::console::{self, json, with_progress};
use crate::flags::{HardwareFlags, LoadFlags, MODES};
use crate::process::CommandResult;
use crate::values::{Auto, one_of};

#[derive(Args)]
pub struct Inspect {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    scene: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// As for shoot
    #[arg(long, default_value = "auto", value_parser = one_of(MODES))]
    mode: Auto<Mode>,
    /// As for shoot. With geometry, the shape alone decides, and no device or weights are needed
    #[arg(long, value_name = "ID|PATH|geometry", default_value = DEFAULT_MODEL)]
    model: String,
    #[command(flatten)]
    loading: LoadFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
}

pub fn run(arguments: Inspect, validation: &Validation) -> CommandResult {
    let options = InspectOptions {
        load: arguments.loading.options(),
        machine: arguments.hardware.options(validation),
        mode: arguments.mode,
        model: Some(arguments.model),
    };
    let inspection = with_progress(|progress| belvedere::inspect(&arguments.scene, &options, progress))?;
    console::warnings(&inspection.warnings);
    console::result(if arguments.json { json(&inspection) } else { inspection.to_string().trim_end().into() })?;
    Ok(None)
}
