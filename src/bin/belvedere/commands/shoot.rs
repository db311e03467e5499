//! `belvedere shoot`.

use std::path::PathBuf;

use belvedere::ShootOptions;
use belvedere::renderer::Validation;
use clap::Args;

use crate::console::{self, note, with_progress};
use crate::flags::{ClipFlags, HardwareFlags, ShootFlags};
use crate::process::CommandResult;

#[derive(Args)]
pub struct Shoot {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    #[arg(required_unless_present = "remote")]
    scene: Option<PathBuf>,
    /// Search the world of a PanoTree server, such as http://localhost:8080, in place of a file
    #[arg(long, value_name = "URL", conflicts_with = "scene")]
    remote: Option<String>,
    /// The folder for the pictures, shots.json and index.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    settings: ShootFlags,
    #[command(flatten)]
    clip: ClipFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
}

pub fn run(arguments: Shoot, validation: &Validation) -> CommandResult {
    let options = arguments.settings.options(arguments.hardware.options(validation))?;
    let options = ShootOptions { clip: arguments.clip.options(), ..options };
    let shots = with_progress(|progress| match &arguments.remote {
        Some(url) => belvedere::panotree::shoot_remote(url, &arguments.output, &options, progress),
        None => belvedere::shoot(&arguments.scene.unwrap_or_default(), &arguments.output, &options, progress),
    })?;
    console::warnings(&shots.warnings);
    note(format_args!("renderer: {}", shots.renderer));
    note(format_args!("scorer: {}", shots.scorer));
    let sheet = arguments.output.join("index.html");
    note(format_args!("the best of {} views in {:.1} s; see {}", shots.views.scored, shots.seconds, sheet.display()));
    let pictures = shots.shots.iter().flat_map(|shot| &shot.pictures).map(|picture| &picture.file);
    for file in pictures.chain(shots.clip.iter().flat_map(|clip| &clip.files)) {
        console::result(arguments.output.join(file).display())?;
    }
    Ok(None)
}
