//! The command that renders a shot again.

use std::path::Path;

use super::job::ShootJob;
use crate::output::names::SHOTS_FILE;
use crate::renderer::{Background, Exposure, Tonemap};
use crate::scene::{LoadOptions, linear_to_srgb};
use crate::{Compression, Format, Picture, ShootOptions};

/// For a POSIX shell, in the folder where the job was started.
pub fn render_command(job: &ShootJob, rank: usize, picture: &Picture) -> String {
    let ShootOptions { load, look, format, compression, .. } = job.options;
    let LoadOptions { asset_root, entry, scene, variant, time, animation, up, hide, show } = load.clone();
    let text = |path: &Path| {
        let path = path.to_string_lossy();
        format!("{}{path}", if path.starts_with('-') { "./" } else { "" })
    };
    let background = match look.background {
        Background::Environment => None,
        Background::Transparent => Some("transparent".into()),
        Background::Color(color) => {
            let [red, green, blue] = color.to_array().map(|channel| (linear_to_srgb(channel) * 255.0).round() as u8);
            Some(format!("#{red:02x}{green:02x}{blue:02x}"))
        }
    };
    let is_fixed = look.exposure != Exposure::Auto;
    let flags = [
        ("--cameras", Some(text(&job.folder.join(SHOTS_FILE)))),
        ("--shot", Some(rank.to_string())),
        ("--size", Some(picture.size.to_string())),
        ("--asset-root", asset_root.as_deref().map(text)),
        ("--entry", entry),
        ("--scene", scene),
        ("--variant", variant),
        ("--time", time.map(|seconds| seconds.to_string())),
        ("--animation", animation),
        ("--up", up.map(|up| up.name().into())),
        ("--backend", look.backend.map(|backend| backend.name().into())),
        ("--environment", look.environment.as_deref().map(text)),
        ("--quality", look.path_tracing.map(|_| "photo".into())),
        ("--samples", look.path_tracing.and_then(|tracing| tracing.samples).map(|samples| samples.to_string())),
        ("--background", background),
        ("--tonemap", (look.tonemap == Tonemap::Aces).then(|| "aces".into())),
        ("--exposure", is_fixed.then(|| picture.exposure.to_string())),
        ("--format", (*format != Format::Png).then(|| format.extension().into())),
        (
            "--compression",
            (*compression != Compression::Usual && *format != Format::Png).then(|| compression.to_string()),
        ),
    ];
    let repeated = |flag, patterns: Vec<String>| patterns.into_iter().map(move |pattern| (flag, Some(pattern)));
    let flags = flags.into_iter().chain(repeated("--hide", hide)).chain(repeated("--show", show));
    let words = flags.flat_map(|(flag, value)| match value {
        Some(value) if value.starts_with('-') => vec![format!("{flag}={value}")],
        Some(value) => vec![flag.into(), value],
        None => vec![],
    });
    let start = ["belvedere".into(), "render".into(), text(job.scene), "-o".into(), "again".into()];
    let words: Vec<String> = start.into_iter().chain(words).collect();
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
