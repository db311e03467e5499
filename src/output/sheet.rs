//! index.html: a contact sheet of the shots.

use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};

use super::{Shot, Shots};

const STYLE: &str = "\
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 90rem; margin: 0 auto; padding: 1.5rem }
h1 { margin: 0; font-size: 1.5rem; overflow-wrap: anywhere }
main { display: grid; gap: 1.25rem; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); margin: 1.25rem 0 }
figure { margin: 0 }
img { display: block; width: 100%; height: auto; border-radius: 6px; background: #8883 }
figcaption { display: flex; flex-wrap: wrap; gap: 0 1em; padding-top: .3rem }
p { margin: .2rem 0; opacity: .75 }
";

pub fn contact_sheet(shots: &Shots) -> String {
    let figures: String = shots.shots.iter().zip(1..).map(|(shot, rank)| figure(shot, rank)).collect();
    let warning = |warning: &crate::scene::Warning| format!("<p>Warning: {}</p>\n", text(&warning.message));
    let warnings: String = shots.warnings.iter().map(warning).collect();
    let (scene, renderer, scorer) = (text(&shots.scene), text(&shots.renderer), text(&shots.scorer));
    let (scored, seconds) = (shots.views.scored, shots.seconds);
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{scene} · Belvedere</title>
<style>
{STYLE}</style>
<h1>{scene}</h1>
<p>The best of {scored} views, found in {seconds:.1} s. Cameras are in <a href="shots.json">shots.json</a>.</p>
{warnings}<main>
{figures}</main>
<p>Rendered on {renderer}. Scored by {scorer}.</p>
</html>
"#
    )
}

fn figure(shot: &Shot, rank: usize) -> String {
    let Some(first) = shot.pictures.first() else { return String::new() };
    let link = |picture: &super::Picture| format!(r#"<a href="{}">{}</a>"#, attribute(&picture.file), picture.size);
    let (links, file, [width, height]) =
        (shot.pictures.iter().map(link).collect::<String>(), attribute(&first.file), first.size.pixels());
    format!(
        r#"<figure><a href="{file}"><img src="{file}" width="{width}" height="{height}" alt="Shot {rank}"></a>
<figcaption><b>{rank}</b><span>score {score:.3}</span>{links}</figcaption></figure>
"#,
        score = shot.score
    )
}
