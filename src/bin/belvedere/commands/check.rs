//! The `check` command.

use std::path::PathBuf;

use belvedere::inference::DEFAULT_MODEL;
use belvedere::renderer::Validation;
use belvedere::{ErrorKind, Machine};
use clap::{Args, ValueEnum};

use crate::console::{self, json, with_progress};
use crate::flags::HardwareFlags;
use crate::process::CommandResult;
use crate::{bench, check};

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Each CUDA kernel against its formula
    Kernels,
    /// The hand-off from Vulkan to CUDA, under stress
    HandOff,
    /// The trace back end against raster
    Pictures,
}

#[derive(Args)]
pub struct Check {
    part: Part,
    /// For pictures: a file, or a generated scene as for bench
    #[arg(default_value = "island")]
    scene: PathBuf,
    /// For the hand-off: a Hugging Face hub id, or a folder
    #[arg(long, value_name = "ID|PATH", default_value = DEFAULT_MODEL)]
    model: String,
    #[command(flatten)]
    hardware: HardwareFlags,
}

pub fn run(Check { part, scene, model, hardware }: Check, validation: &Validation) -> CommandResult {
    let machine = || Machine::open(&hardware.options(validation));
    let checks = match part {
        Part::Kernels => match hardware.device {
            Some(_) => check::kernels(&machine().and_then(|machine| machine.gpu().cloned())?)?,
            None => check::kernels(&belvedere::inference::cuda_devices()?[0])?,
        },
        Part::HandOff => {
            check::hand_off(&machine()?, &with_progress(|progress| belvedere::Model::locate(&model, progress))?)?
        }
        Part::Pictures => check::pictures(&machine()?, &bench::scene(&scene)?, 8)?,
    };
    checks.iter().try_for_each(|check| console::result(json(check)))?;
    Ok(checks.iter().any(|check| !check.passed).then_some(ErrorKind::Machine))
}
