//! `belvedere thumbnail`.

use std::path::PathBuf;

use belvedere::Error;
use belvedere::renderer::Validation;
use clap::Args;

use crate::console;
use crate::flags::HardwareFlags;
use crate::process::CommandResult;

#[derive(Args)]
pub struct Thumbnail {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    scene: PathBuf,
    /// The PNG to write. Any file there must be empty
    output: PathBuf,
    /// Its side in pixels
    #[arg(long, value_name = "N", default_value_t = 512)]
    size: u32,
    #[command(flatten)]
    hardware: HardwareFlags,
}

pub fn run(Thumbnail { scene, output, size, hardware }: Thumbnail, validation: &Validation) -> CommandResult {
    // File managers create the file first.
    if output.metadata().is_ok_and(|found| found.len() > 0) {
        return Err(Error::Usage(format!("{} exists already; name a new file", output.display())));
    }
    if image::ImageFormat::from_path(&output).is_ok_and(|format| format != image::ImageFormat::Png) {
        return Err(Error::Usage("a thumbnail is a PNG; name it so, or use `belvedere shoot --format`".into()));
    }
    let (png, warnings) = belvedere::thumbnail(&scene, size, &hardware.options(validation))?;
    console::warnings(&warnings);
    let written =
        std::fs::create_dir_all(output.parent().unwrap_or(&output)).and_then(|()| std::fs::write(&output, png));
    written
        .inspect_err(|_| drop(output.is_file().then(|| std::fs::remove_file(&output))))
        .map_err(|source| Error::Output { path: output.clone(), source })?;
    Ok(None)
}
