//! `belvedere thumbnail`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use belvedere::renderer::Validation;
use belvedere::{Error, Format, LookOptions, Size, ThumbnailOptions};
use clap::Args;

use crate::console;
use crate::flags::{CatalogueFlags, FORMATS, QualityFlags, SceneFlags};
use crate::process::CommandResult;
use crate::values;

#[derive(Args)]
pub struct Thumbnail {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    scene: PathBuf,
    /// The picture to write, or - for standard output. Its extension gives the format. Any file there must be empty
    output: PathBuf,
    /// Its side in pixels, or its width and height
    #[arg(long, value_name = "N|WxH", default_value = "512", value_parser = values::size_or_side)]
    size: Size,
    /// A model that finds the front and the view, as for shoot [default: geometry, which needs no weights]
    #[arg(long, value_name = "ID|PATH|geometry")]
    model: Option<String>,
    #[command(flatten)]
    quality: QualityFlags,
    #[command(flatten)]
    setup: SceneFlags,
    #[command(flatten)]
    catalogue: CatalogueFlags,
}

pub fn run(arguments: Thumbnail, validation: &Validation) -> CommandResult {
    let Thumbnail { scene, output, size, model, quality, setup, catalogue } = arguments;
    let SceneFlags { mode, loading, look, hardware } = setup;
    let is_piped = output.as_os_str() == "-";
    if is_piped && std::io::stdout().is_terminal() {
        return Err(Error::Usage("a picture cannot go to a terminal; redirect it, or name a file".into()));
    }
    // File managers create the file first.
    if !is_piped && output.metadata().is_ok_and(|found| found.len() > 0) {
        return Err(Error::Usage(format!("{} exists already; name a new file", output.display())));
    }
    if look.format.len() > 1 || catalogue.view.len() > 1 {
        return Err(Error::Usage("a thumbnail has one format and one view; for more, use `belvedere shoot`".into()));
    }
    let options = ThumbnailOptions {
        load: loading.options(),
        machine: hardware.options(validation),
        mode,
        front: catalogue.front,
        model,
        size: Some(size),
        view: catalogue.view.first().copied(),
        margin: catalogue.margin,
        look: LookOptions { path_tracing: quality.path_tracing()?, ..look.options() },
        keeps_background: look.background.is_some(),
        format: format_of(&output, look.format.first().copied())?,
        compression: look.compression.unwrap_or_default(),
    };
    let (picture, warnings) = belvedere::thumbnail_with(&scene, &options)?;
    console::warnings(&warnings);
    if is_piped { pipe(&picture) } else { save(&output, &picture) }.map(|()| None)
}

/// The one that the name of the `output` has, which must agree with any that is `given`.
fn format_of(output: &Path, given: Option<Format>) -> Result<Format, Error> {
    let extension = output.extension().unwrap_or_default();
    let named = FORMATS.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)).map(|&(_, format)| format);
    let format = given.or(named).unwrap_or_default();
    if named != Some(format) && image::ImageFormat::from_path(output).is_ok() {
        let names = Vec::from_iter(FORMATS.iter().map(|(name, _)| *name)).join(", ");
        let fix = if given.is_some() { "name it as --format says".into() } else { format!("end it in one of {names}") };
        return Err(Error::Usage(format!("{} is the name of another format; {fix}", output.display())));
    }
    Ok(format)
}

fn pipe(picture: &[u8]) -> Result<(), Error> {
    let mut out = std::io::stdout().lock();
    let written = out.write_all(picture).and_then(|()| out.flush());
    written.map_err(|source| Error::Output { path: "standard output".into(), source })
}

fn save(output: &Path, picture: &[u8]) -> Result<(), Error> {
    let written =
        std::fs::create_dir_all(output.parent().unwrap_or(output)).and_then(|()| std::fs::write(output, picture));
    written
        .inspect_err(|_| drop(output.is_file().then(|| std::fs::remove_file(output))))
        .map_err(|source| Error::Output { path: output.into(), source })
}
