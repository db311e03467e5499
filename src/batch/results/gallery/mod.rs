//! The gallery of a batch: one static page, which holds a row for each asset and shows a few at a time.

use std::collections::HashMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::record::{Record, Records, Status};
use super::shot_keys;
use crate::output::names::SHOTS_FILE;
use crate::output::previews;

pub const GALLERY_FILE: &str = "index.html";

const IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// The warnings that a card shows.
const MAX_NOTES: usize = 3;

/// As the page's filters name them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Failed,
    Review,
    Fine,
}

/// One asset, as `asset` in page.js reads it: its id, its state, its notes, and its shots unless it has failed.
#[derive(Serialize)]
struct Row<'a>(&'a str, State, Vec<usize>, Option<Shots>);

/// Their folder, the best score, their keys between spaces, what follows a shot's number in the name of its preview,
/// and the clip's files.
#[derive(Serialize)]
struct Shots(String, f32, String, usize, Vec<usize>);

/// Text that many rows have is written once, and they hold its index.
#[derive(Default)]
struct Texts(HashMap<String, usize>);

impl Texts {
    fn index(&mut self, text: &str) -> usize {
        let next = self.0.len();
        *self.0.entry(text.into()).or_insert(next)
    }

    fn into_list(self) -> Vec<String> {
        let mut texts = Vec::from_iter(self.0);
        texts.sort_by_key(|(_, index)| *index);
        texts.into_iter().map(|(text, _)| text).collect()
    }
}

/// For the `records` of the batch in `folder`: failures first, then doubtful pictures, then the rest.
pub fn page(folder: &Path, records: &Records) -> Vec<u8> {
    let mut sorted = Vec::from_iter(records.values());
    sorted.sort_by_key(|record| (state(record), record.error_class));
    let mut texts = Texts::default();
    let rows = Vec::from_iter(sorted.into_iter().map(|record| row(folder, record, &mut texts)));
    let data = serde_json::to_string(&(rows, texts.into_list())).expect("the rows are plain data");

    // With no `<` in it, no text can end its element.
    let data = data.replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    format!(include_str!("page.html"), style = style, data = data, script = script).into_bytes()
}

fn state(record: &Record) -> State {
    match (record.status, record.needs_review) {
        (Status::Failed, _) => State::Failed,
        (Status::Ok, true) => State::Review,
        (Status::Ok, false) => State::Fine,
    }
}

fn row<'a>(folder: &Path, record: &'a Record, texts: &mut Texts) -> Row<'a> {
    let warnings = record.warnings.iter().take(MAX_NOTES).map(|warning| &warning.message);
    let notes = record.error.iter().chain(warnings).map(|note| texts.index(note)).collect();
    let (Some(dir), Some(first)) = (&record.dir, record.pictures.first()) else {
        return Row(&record.id, state(record), notes, None);
    };

    let link = |name: &str| utf8_percent_encode(name, IN_LINKS).to_string();
    let keys = match record.fingerprint.gallery.shots.as_str() {
        "" => shot_keys::in_file(&folder.join(dir).join(SHOTS_FILE)),
        keys => keys.into(),
    };
    let preview = if record.fingerprint.gallery.has_previews { &previews::gallery_name(0) } else { first };
    let ending = texts.index(&link(preview.trim_start_matches(|digit: char| digit.is_ascii_digit())));
    let clips = record.clip_files.iter().map(|file| texts.index(&link(file))).collect();
    let score = (record.score.unwrap_or(0.0) * 100.0).round() / 100.0;
    Row(&record.id, state(record), notes, Some(Shots(link(dir), score, keys, ending, clips)))
}
