//! Joins the results of several runs, such as the shards of one.

use std::path::{Path, PathBuf};

use super::journal::{self, Journal, RESULTS_FILE};
use super::{Record, Summary};
use crate::Error;

/// Adds the results in the folders `parts` to those in `folder`, and writes its gallery. Of an asset's results the
/// latest stands. No picture is moved or copied: each `dir` leads to where it is.
pub fn merge(parts: &[PathBuf], folder: &Path) -> Result<Summary, Error> {
    let mut found = Vec::new();
    for part in parts {
        let part =
            if part.ends_with(RESULTS_FILE) { Path::new(".").join(part.with_file_name("")) } else { part.clone() };
        if !part.join(RESULTS_FILE).exists() {
            return Err(Error::input(&part, format!("has no {RESULTS_FILE}; name the output folders of batches")));
        }
        found.push((part.canonicalize().map_err(|cause| Error::unreadable(&part, cause))?, journal::read(&part)?));
    }
    let journal = Journal::open(folder)?;
    let home = folder.canonicalize().map_err(|cause| Error::unreadable(folder, cause))?;
    let records = journal.rewrite(|records| {
        records.retain(|_, record| record.is_asset());
        for (part, more) in found {
            let way = pathdiff::diff_paths(&part, &home).unwrap_or(part);
            for (id, record) in more {
                if records.get(&id).is_none_or(|known| known.finished <= record.finished) {
                    let dir = record.dir.as_ref().map(|dir| way.join(dir).to_string_lossy().into_owned());
                    records.insert(id, Record { dir, ..record });
                }
            }
        }
    })?;
    let mut summary = Summary { assets: records.len() as u64, ..Summary::default() };
    records.values().for_each(|record| summary.count(record, true, true));
    Ok(summary)
}
