//! Joins the results of several runs, such as the shards of one.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::results::asset_folder;
use super::results::edits::Edits;
use super::results::fingerprint::hash;
use super::results::id_registry::{Claim, IdRegistry};
use super::results::journal::{self, Journal, RESULTS_FILE};
use super::results::record::Records;
use super::shard::{self, ShardStatus};
use super::{ErrorClass, Record, Status, Summary, history, paths};
use crate::scene::Warning;
use crate::{Error, warning_code};

struct Part {
    /// With links resolved.
    folder: PathBuf,
    results: Records,
    registry: IdRegistry,
    /// None, unless it is a shard's.
    statuses: Vec<ShardStatus>,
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
        Ok(Self {
            registry: IdRegistry::read(&folder, &results)?,
            statuses: ShardStatus::read(&folder),
            folder,
            results,
        })
    }
}

/// Adds the results in the folders `parts` to those in `folder`, and writes its gallery. Of an asset's results the one
/// with the latest edits stands, or else the latest. No picture is moved or copied: each `dir` leads to where it is.
///
/// If the parts are shards and some are missing or unfinished, the others are merged, and the error names those.
pub fn merge(parts: &[PathBuf], folder: &Path) -> Result<Summary, Error> {
    let parts: Vec<Part> = parts.iter().map(|part| Part::read(part)).collect::<Result<_, _>>()?;
    let journal = Journal::open(folder)?;
    let home = folder.canonicalize().map_err(|cause| Error::unreadable(folder, cause))?;
    if let Some(part) = parts.iter().find(|part| paths::relative(&home, &part.folder).to_str().is_none()) {
        return Err(Error::input(
            &part.folder,
            format!("has a name that is not UTF-8, which {RESULTS_FILE} cannot hold; rename it"),
        ));
    }
    let records = journal.rewrite(|records| {
        records.retain(|_, record| record.is_asset());
        let mut registry = IdRegistry::read(&home, records)?;
        for part in &parts {
            for record in part.results.values() {
                let id = id_for(record, part, &mut registry, records)?;
                let record = Record { id: id.clone(), ..record.moved(&part.folder, &home) };
                let joined = join(records.remove(&id), record, &home);
                records.insert(id, joined.map_err(|source| Error::Output { path: part.folder.clone(), source })?);
            }
        }
        records.values_mut().for_each(|record| fail_if_deleted(record, &home, &parts));
        Ok(())
    })?;
    parts.iter().filter(|part| part.folder != home).for_each(|part| history::note_merge(&part.folder, &home));

    let without_status = parts.iter().filter(|part| part.statuses.is_empty());
    let without_status: Vec<Vec<u64>> =
        without_status.map(|part| part.results.keys().map(|id| shard::key(id)).collect()).collect();
    let mut statuses: Vec<ShardStatus> = parts.into_iter().flat_map(|part| part.statuses).collect();
    if !statuses.is_empty() {
        statuses.extend(ShardStatus::read(&home));
    }
    if let Some(missing_shards) = shard::missing_shards(statuses, without_status) {
        return Err(Error::input(
            folder,
            format!("is not whole: {missing_shards}; run what is lacking, and merge all the shards again"),
        ));
    }
    let mut summary = Summary { assets: records.len() as u64, ..Summary::default() };
    records.values().for_each(|record| summary.count(record, false));
    Ok(summary)
}

/// Two parts may have spelt one file in two ways, or two files in one.
fn id_for(record: &Record, part: &Part, registry: &mut IdRegistry, merged: &Records) -> Result<String, Error> {
    let Some(source) = part.registry.source(&record.id) else { return Ok(record.id.clone()) };
    let is_alike = |known: &Record| known.fingerprint.has_same_content(&record.last_non_transient().fingerprint);
    registry.claim(Claim { id: &record.id, source: &source, is_alike: &is_alike }, &record.id, merged)
}

/// One asset's record, from the one that is `known` in the folder `home` and a `part`'s.
fn join(known: Option<Record>, part: Record, home: &Path) -> io::Result<Record> {
    let is_later = known.as_ref().is_none_or(|known| known.revised() <= part.revised());
    let (keys, key_hashes) = join_keys(known.as_ref(), &part, is_later);
    let (older, newer) = match &known {
        Some(known) if !is_later => (Some(&part), known),
        known => (known.as_ref(), &part),
    };

    let folder = |record: &Record| home.join(record.dir.as_deref().unwrap_or_default());
    let good = match (older.and_then(Record::last_good), newer.last_good()) {
        (Some(old), Some(new)) if old.dir != new.dir => {
            let edits = Edits::of(&folder(old));
            Some(if edits.compare(&Edits::of(&folder(new))).is_gt() {
                flag_if_outdated(old, &edits, new)
            } else {
                new.clone()
            })
        }
        (old, new) => new.or(old).cloned(),
    };
    // People put their files where the merged results lead.
    if let Some((left, kept)) = known.as_ref().and_then(Record::last_good).zip(good.as_ref())
        && left.dir != kept.dir
        && folder(kept).is_dir()
    {
        asset_folder::keep_user_files(&folder(left), &folder(kept))?;
    }

    let mut record = match good {
        Some(good) if newer.status == Status::Ok => good,
        good => newer.clone().after(good.as_ref()),
    };
    record.extra = keys;
    record.fingerprint.merged_keys = key_hashes;
    Ok(record)
}

/// The user's keys, and the hashes of those that came from a part. Such a key follows its part, and one that was set
/// here stays.
fn join_keys(known: Option<&Record>, part: &Record, is_later: bool) -> (Map<String, Value>, BTreeMap<String, String>) {
    let (mut keys, mut key_hashes) =
        known.map(|known| (known.extra.clone(), known.fingerprint.merged_keys.clone())).unwrap_or_default();
    for (key, value) in &part.extra {
        let is_as_merged = |known: &Value| key_hashes.get(key) == Some(&hash(known.to_string()));
        if keys.get(key).is_none_or(|known| is_later && is_as_merged(known)) {
            key_hashes.insert(key.clone(), hash(value.to_string()));
            keys.insert(key.clone(), value.clone());
        }
    }
    (keys, key_hashes)
}

/// The `edited` result, which stands in the place of a `newer` one whose shard has not seen its `edits`.
fn flag_if_outdated(edited: &Record, edits: &Edits, newer: &Record) -> Record {
    let mut edited = edited.clone();
    let is_alike = edited.fingerprint.has_same_content(&newer.fingerprint)
        && edited.fingerprint.has_same_settings(&newer.fingerprint);
    if edits.is_pending || !is_alike {
        let message =
            "it was edited in another folder than its shard's, and its pictures are out of date; run the shard again";
        edited.warnings.retain(|known| known.code != warning_code::EDIT_OUTDATED);
        edited.warnings.push(Warning::new(warning_code::EDIT_OUTDATED, message));
        edited.needs_review = true;
    }
    edited
}

/// A failure in the place of a result whose folder has been deleted, unless that lies in one of the `parts`.
fn fail_if_deleted(record: &mut Record, home: &Path, parts: &[Part]) {
    let Some(folder) = record.dir.as_ref().map(|dir| paths::resolve_from(home, Path::new(dir))) else { return };
    if !folder.exists() && !parts.iter().any(|part| part.folder != home && folder.starts_with(&part.folder)) {
        let error =
            format!("{}: its pictures in {} are gone; run the batch on it again", record.scene, folder.display());
        // It is no later than the result that it replaces.
        let failure = Record {
            finished: record.finished.clone(),
            extra: record.extra.clone(),
            ..Record::new(&record.id, &record.scene)
        };
        *record = failure.failing(ErrorClass::Unreadable, error).after(Some(record));
    }
}
