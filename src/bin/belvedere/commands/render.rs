//! `belvedere render`.

use std::path::PathBuf;

use belvedere::renderer::{Exposure, Validation};
use belvedere::{ClipFormat, LookOptions, Quality, RenderOptions, Size};
use clap::Args;

use crate::console::{self, note, with_progress};
use crate::flags::{CLIP_FORMATS, SamplingFlags, SceneFlags};
use crate::process::CommandResult;
use crate::values::{self, one_of};

#[derive(Args)]
pub struct Render {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    scene: PathBuf,
    /// A JSON array of cameras, a shots.json or a clip.json
    #[arg(long, value_name = "FILE")]
    cameras: PathBuf,
    /// The folder for 0000.png and onward
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Picture or clip size [default: that of the cameras' file, or as for shoot]
    #[arg(long, value_name = "N|WxH", value_parser = values::size_or_side)]
    size: Option<Size>,
    /// Render only this one of them, counted from 1
    #[arg(long, value_name = "N")]
    shot: Option<usize>,
    /// Write the cameras as one clip, in place of pictures; may be repeated
    #[arg(long, value_name = "FORMAT", value_delimiter = ',', ignore_case = true, value_parser = one_of(CLIP_FORMATS))]
    clip: Vec<ClipFormat>,
    /// Photo traces paths. A tile is exactly what the scorer is shown: the picture squeezed to a square [default: final]
    #[arg(long, value_parser = ["final", "photo", "tile"])]
    quality: Option<String>,
    #[command(flatten)]
    sampling: SamplingFlags,
    /// A tile's side, for a model that takes another
    #[arg(long, value_name = "N", default_value_t = 224, value_parser = clap::value_parser!(u32).range(1..=1024))]
    tile_size: u32,
    #[command(flatten)]
    setup: SceneFlags,
}

pub fn run(arguments: Render, validation: &Validation) -> CommandResult {
    let Render { scene, cameras, output, size, shot, clip, quality, sampling, tile_size, setup } = arguments;
    let SceneFlags { mode, loading, look, hardware } = setup;
    let path_tracing = sampling.path_tracing(quality.as_deref())?;
    let quality = if quality.as_deref() == Some("tile") { Quality::Tile(tile_size) } else { Quality::Final };
    let load = loading.options();
    let machine = hardware.options(validation);
    let (format, more_formats) = look.formats();
    let options = RenderOptions {
        load,
        machine,
        mode,
        size,
        shot,
        quality,
        look: LookOptions { path_tracing, ..look.options() },
        meters_afresh: look.exposure == Some(Exposure::Auto),
        format,
        more_formats,
        compression: look.compression.unwrap_or_default(),
        clip_formats: clip,
    };
    let rendered = with_progress(|progress| belvedere::render(&scene, &cameras, &output, &options, progress))?;
    console::warnings(&rendered.warnings);
    note(format_args!("renderer: {}", rendered.renderer));
    rendered.files.iter().try_for_each(|file| console::result(output.join(file).display()))?;
    Ok(None)
}
