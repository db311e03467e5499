//! index.html: a contact sheet of the shots. It has no script and loads nothing unasked, so it can be sent alone.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};

use super::previews::reduced;
use crate::renderer::Background;
use crate::{Format, Shot, Shots, ViewCounts};

/// The longer side of a preview, at most.
const PREVIEW: u32 = 640;

const STYLE: &str = "\
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 90rem; margin: 0 auto; padding: 1.5rem }
h1, h2 { margin: 0; font-size: 1.5rem; overflow-wrap: anywhere }
h2 { font-size: 1.15rem }
main { display: grid; gap: 1.25rem; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); margin: 1.25rem 0 }
figure { margin: 0 }
details img, video { width: auto; max-width: 100% }
figure:target img { outline: 3px solid #f80 }
img, svg { display: block; width: 100%; height: auto; border-radius: 6px }
figcaption { display: flex; flex-wrap: wrap; gap: 0 1em; padding-top: .3rem }
code { flex-basis: 100%; font-size: .75rem; opacity: .75; overflow-wrap: anywhere; user-select: all }
p { margin: .2rem 0; opacity: .75; overflow-wrap: anywhere }
svg { max-width: 44rem; margin: .5rem 0 1rem }
.view { fill: currentColor; stroke: currentColor; stroke-width: 1.5; opacity: .8 }
.shot path { fill: #fb04; stroke: #a60 }
.shot circle { fill: #111; stroke: #fb0; stroke-width: 3 }
.shot text { fill: #fff; font-size: 20px; text-anchor: middle; dominant-baseline: central }
";

pub struct ContactSheet<'a> {
    /// The command that renders each shot again, if `render` can.
    pub commands: Option<&'a [String]>,
    pub shots: &'a Shots,
    /// One from [`preview`] for each shot.
    pub previews: &'a [String],
    pub map: &'a str,
}

/// A small copy of RGBA `pixels`, as a data URI.
pub fn preview(pixels: &[u8], size: [u32; 2]) -> String {
    let small = reduced(pixels, size, size[0].max(size[1]).div_ceil(PREVIEW));
    jpeg_uri(&small, small.dimensions().into())
}

pub(super) fn jpeg_uri(pixels: &[u8], size: [u32; 2]) -> String {
    format!(
        "data:image/jpeg;base64,{}",
        BASE64_STANDARD.encode(Format::Jpeg.encode(pixels, size, Background::Transparent))
    )
}

impl fmt::Display for ContactSheet<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Shots { scene, renderer, scorer, seconds, views: ViewCounts { scored, .. }, .. } = self.shots;
        let origin =
            if *scored == 0 { "Rendered from earlier cameras".into() } else { format!("The best of {scored} views") };
        let hint = self
            .commands
            .map_or("", |_| " The command under a shot renders it again, from the folder where the job was started.");
        let scene = text(scene);
        let renderer = text(renderer);
        let scorer = text(scorer);
        writeln!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{scene} · Belvedere</title>
<style>
{STYLE}</style>
<h1>{scene}</h1>
<p>{origin}, in {seconds:.1} s. Cameras are in <a href="shots.json">shots.json</a>.{hint}</p>"#
        )?;
        self.shots
            .warnings
            .iter()
            .try_for_each(|warning| writeln!(out, "<p>Warning: {}</p>", text(&warning.message)))?;
        if let Some(clip) = &self.shots.clip {
            let link = |file: &String| format!(r#"<a href="{}">{}</a>"#, attribute(file), text(file));
            let files = Vec::from_iter(clip.files.iter().map(link)).join(", ");
            writeln!(out, "<p>The clip is {files}, and its cameras are in {}.</p>", link(&clip.path))?;
            for file in clip.files.iter().take(1).map(attribute) {
                let player = match file.ends_with(".mp4") {
                    true => format!(r#"<video src="{file}" preload="none" controls loop muted playsinline></video>"#),
                    false => format!(r#"<img src="{file}" loading="lazy" alt="The clip">"#),
                };
                writeln!(out, "<details><summary>Show the clip</summary>{player}</details>")?;
            }
        }
        writeln!(out, "<main>")?;
        for ((shot, preview), rank) in self.shots.shots.iter().zip(self.previews).zip(1..) {
            self.figure(out, shot, preview, rank)?;
        }
        writeln!(
            out,
            "</main>
<h2>Where the search looked</h2>
<p>From above, with +X to the right and +Z down. Each dot is a camera, from small and blue for the lowest scores to large
and orange for the highest.</p>
{}
<p>Rendered on {renderer}. Scored by {scorer}.</p>
</html>",
            self.map
        )
    }
}

impl ContactSheet<'_> {
    fn figure(&self, out: &mut fmt::Formatter, shot: &Shot, preview: &str, rank: usize) -> fmt::Result {
        let Some(first) = shot.pictures.first() else { return Ok(()) };
        let file = attribute(&first.file);
        let [width, height] = first.size.pixels();
        let score = shot.score;
        write!(
            out,
            r#"<figure id="shot-{rank}"><a href="{file}"><img src="{preview}" width="{width}" height="{height}" alt="Shot {rank}"></a>
<figcaption><b>{rank}</b><span>score {score:.3}</span>"#
        )?;
        for picture in &shot.pictures {
            let extension = picture.file.rsplit('.').next().unwrap_or_default();
            write!(out, r#"<a href="{}">{} {}</a>"#, attribute(&picture.file), picture.size, text(extension))?;
        }
        if let Some(commands) = self.commands {
            write!(out, "<code>{}</code>", text(&commands[rank - 1]))?;
        }
        writeln!(out, "</figcaption></figure>")
    }
}
