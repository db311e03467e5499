//! Joins the results of several runs, such as the shards of one.

use std::path::{Path, PathBuf};

use super::edits::Edits;
use super::identity::hash;
use super::journal::{self, Journal, RESULTS_FILE, Records};
use super::register::{Claim, Register};
use super::shard::{self, Note};
use super::{Record, Status, Summary, history};
use crate::Error;
use crate::scene::Warning;

struct Part {
    /// With links resolved.
    folder: PathBuf,
    results: Records,
    register: Register,
}

impl Part {
    /// From its folder or its results.jsonl.
    fn read(path: &Path) -> Result<Self, Error> {
        let path =
            if path.ends_with(RESULTS_FILE) { Path::new(".").join(path.with_file_name("")) } else { path.into() };
        if !path.join(RESULTS_FILE).exists() {
            return Err(Error::input(&path, format!("has no {RESULTS_FILE}; name the output folders of batches")));
        }
        let folder = path.canonicalize().map_err(|cause| Error::unreadable(&path, cause))?;
        let results = journal::read(&path)?;
        Ok(Self { register: Register::read(&folder, &results)?, folder, results })
    }
}

/// Adds the results in the folders `parts` to those in `folder`, and writes its gallery. Of an asset's results the one with the
/// latest edits stands, or else the latest. No picture is moved or copied: each `dir` leads to where it is.
///
/// If the parts are shards and some are missing or unfinished, the others are merged, and the error names those.
pub fn merge(parts: &[PathBuf], folder: &Path) -> Result<Summary, Error> {
    let parts: Vec<Part> = parts.iter().map(|part| Part::read(part)).collect::<Result<_, _>>()?;
    let journal = Journal::open(folder)?;
    let home = folder.canonicalize().map_err(|cause| Error::unreadable(folder, cause))?;
    if let Some(part) = parts.iter().find(|part| super::files::way(&home, &part.folder).to_str().is_none()) {
        return Err(Error::input(
            &part.folder,
            format!("has a name that is not UTF-8, which {RESULTS_FILE} cannot hold; rename it"),
        ));
    }
    let records = journal.rewrite(|records| {
        records.retain(|_, record| record.is_asset());
        let mut register = Register::read(&home, records)?;
        for part in &parts {
            for record in part.results.values() {
                let id = id_for(record, part, &mut register, records)?;
                let record = Record { id: id.clone(), ..record.moved(&part.folder, &home) };
                let joined = join(records.remove(&id), record, &home);
                records.insert(id, joined);
            }
        }
        Ok(())
    })?;
    parts.iter().filter(|part| part.folder != home).for_each(|part| history::note_merge(&part.folder, &home));

    let mut notes: Vec<Note> = parts.iter().flat_map(|part| Note::read(&part.folder)).collect();
    if !notes.is_empty() {
        notes.extend(Note::read(&home));
    }
    if let Some(shortfall) = shard::shortfall(&notes) {
        return Err(Error::input(
            folder,
            format!("is not whole: {shortfall}; run those, and merge all the shards again"),
        ));
    }
    let mut summary = Summary { assets: records.len() as u64, ..Summary::default() };
    records.values().for_each(|record| summary.count(record, false));
    Ok(summary)
}

/// Two parts may have spelt one file in two ways, or two files in one.
fn id_for(record: &Record, part: &Part, register: &mut Register, merged: &Records) -> Result<String, Error> {
    let Some(source) = part.register.source(&record.id) else { return Ok(record.id.clone()) };
    let is_alike = |known: &Record| known.identity.has_same_content(&record.last_good_or_latest().identity);
    register.claim(Claim { id: &record.id, source: &source, is_alike: &is_alike }, &record.id, merged)
}

/// One asset's record, from the one that is `known` in the folder `home` and a `part`'s.
fn join(known: Option<Record>, part: Record, home: &Path) -> Record {
    let edits = |record: &Record| record.dir.as_ref().map(|dir| Edits::of(&home.join(dir))).unwrap_or_default();
    let (mut keys, mut marks) =
        known.as_ref().map(|known| (known.extra.clone(), known.identity.merged_keys.clone())).unwrap_or_default();
    let is_later = known.as_ref().is_none_or(|known| known.revised() <= part.revised());
    // A key that an earlier merge brought follows its part. One that someone has set here stays.
    for (key, value) in &part.extra {
        let is_as_merged = |known: &serde_json::Value| marks.get(key) == Some(&hash(known.to_string()));
        if keys.get(key).is_none_or(|known| is_later && is_as_merged(known)) {
            marks.insert(key.clone(), hash(value.to_string()));
            keys.insert(key.clone(), value.clone());
        }
    }

    let (older, newer) = match known {
        Some(known) if !is_later => (Some(part), known),
        known => (known, part),
    };
    let has_later_edits = |older: &Record| {
        newer.status == Status::Ok && older.dir != newer.dir && edits(older).compare(&edits(&newer)).is_gt()
    };
    let mut record = match older.filter(has_later_edits) {
        Some(edited) if edited.identity.has_same_content(&newer.identity) => edited,
        Some(mut edited) => {
            let message = "its edited pictures show an older file; run its shard again, and merge";
            let warning = Warning::new("edit-outdated", message);
            edited.warnings.retain(|known| *known != warning);
            edited.warnings.push(warning);
            Record { needs_review: true, ..edited }
        }
        None => newer,
    };
    (record.extra, record.identity.merged_keys) = (keys, marks);
    record
}
