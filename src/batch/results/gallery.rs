//! A static gallery of a batch: failures first, then doubtful pictures, then the rest. Short pages keep it quick.

use std::fmt::Write;

use html_escape::encode_text as text;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::record::{Record, Records, Status};

const ASSETS_PER_PAGE: usize = 120;
const IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const STYLE: &str = "\
:root { color-scheme: light dark; font: 14px/1.4 system-ui, sans-serif }
body { max-width: 100rem; margin: 0 auto; padding: 1.5rem }
h1 { margin: 0; font-size: 1.5rem }
nav { display: flex; flex-wrap: wrap; gap: .2em .7em; margin: .8rem 0 }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)) }
article { overflow-wrap: anywhere }
img { display: block; width: 100%; aspect-ratio: 4 / 3; object-fit: contain; border-radius: 6px; background: #8882 }
p { margin: .2rem 0 }
small { display: block; opacity: .75 }
.failed { padding: .6rem; border-radius: 6px; background: #d002 }
.review img { outline: 2px solid #e90 }
";

pub fn page_name(index: usize) -> String {
    if index == 0 { "index.html".into() } else { format!("gallery-{}.html", index + 1) }
}

pub fn pages(records: &Records) -> Vec<(String, Vec<u8>)> {
    let mut sorted: Vec<&Record> = records.values().collect();
    sorted.sort_by_key(|record| (record.status == Status::Ok, record.error_class, !record.needs_review));
    let failed = sorted.iter().filter(|record| record.status == Status::Failed).count();
    let doubtful = sorted.iter().filter(|record| record.needs_review).count();
    let total = sorted.len();
    let count = total.div_ceil(ASSETS_PER_PAGE).max(1);
    let link = |label: String, first: usize| {
        format!(r#"<a href="{}">{label}</a>"#, page_name((first / ASSETS_PER_PAGE).min(count - 1)))
    };
    let kinds = [
        (failed, "failed", 0),
        (doubtful, "to review", failed),
        (total - failed - doubtful, "fine", failed + doubtful),
    ];
    let kinds = kinds.map(|(number, kind, first)| link(format!("{number} {kind}"), first)).join(", ");

    let page = |index: usize| {
        // Every page near this one, and about twenty across the rest.
        let shown = (0..count)
            .filter(|&other| other.abs_diff(index) < 5 || other % count.div_ceil(20) == 0 || other + 1 == count);
        let step = |other: usize| {
            if other == index {
                format!("<b>{}</b>", other + 1)
            } else {
                link((other + 1).to_string(), other * ASSETS_PER_PAGE)
            }
        };
        let steps: String = shown.filter(|_| count > 1).map(step).collect();
        let cards: String =
            sorted.iter().skip(index * ASSETS_PER_PAGE).take(ASSETS_PER_PAGE).map(|record| card(record)).collect();
        let html = format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{total} assets · Belvedere</title>
<style>
{STYLE}</style>
<h1>{total} assets</h1>
<p>{kinds}. All are in <a href="results.jsonl">results.jsonl</a>.</p>
<nav>{steps}</nav>
<main>
{cards}</main>
<nav>{steps}</nav>
</html>
"#
        );
        (page_name(index), html.into_bytes())
    };
    (0..count).rev().map(page).collect()
}

fn card(record: &Record) -> String {
    let id = text(&record.id);
    let (Some(dir), Some(picture)) = (&record.dir, record.pictures.first()) else {
        return format!(
            "<article class=\"failed\"><b>{id}</b><p>{}</p></article>\n",
            text(record.error.as_deref().unwrap_or_default())
        );
    };
    let [dir, picture] = [dir, picture].map(|name| utf8_percent_encode(name, IN_LINKS));
    let class = if record.needs_review { "review" } else { "fine" };
    let score = record.score.unwrap_or(0.0);
    let mut card = format!(
        r#"<article class="{class}"><a href="./{dir}/index.html"><img src="./{dir}/{picture}" loading="lazy" alt="Its first shot"></a><p><b>{id}</b> {score:.2}</p>"#
    );
    for warning in record.warnings.iter().take(3) {
        let _ = write!(card, "<small>{}</small>", text(&warning.message));
    }
    card + "</article>\n"
}
