//! The edits that an asset's folder has had, by which two versions of it are told apart.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::fingerprint::hash;
use crate::output::folder::OutputFolder;
use crate::output::names::SHOTS_FILE;

const KEPT_PREFIX: &str = "shots.edited-";

/// The name under which an edited shots.json is kept once it has been rendered.
pub fn kept_name(content: &[u8]) -> String {
    format!("{KEPT_PREFIX}{}.json", &hash(content)[..8])
}

#[derive(Default)]
pub struct Edits {
    /// The kept name of each, whether it has been rendered or not.
    names: BTreeSet<String>,
    latest: Option<SystemTime>,
    /// The latest has not been rendered.
    pub is_pending: bool,
}

impl Edits {
    pub fn of(folder: &Path) -> Self {
        let mut edits = Self::default();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = match entry.file_name().to_string_lossy() {
                name if name.starts_with(KEPT_PREFIX) => name.into_owned(),
                name if name == SHOTS_FILE => match fs::read(entry.path()) {
                    Ok(content) if !OutputFolder::wrote(folder, SHOTS_FILE, &content) => {
                        edits.is_pending = true;
                        kept_name(&content)
                    }
                    _ => continue,
                },
                _ => continue,
            };
            edits.names.insert(name);
            edits.latest = edits.latest.max(entry.metadata().and_then(|found| found.modified()).ok());
        }
        edits
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// A version that has had all of another's edits comes after it, whatever the clocks say. If each has had one of
    /// its own, the later edit decides.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self.names.is_superset(&other.names), other.names.is_superset(&self.names)) {
            (false, false) => self.latest.cmp(&other.latest),
            (has_theirs, they_have_ours) => has_theirs.cmp(&they_have_ours),
        }
    }
}
