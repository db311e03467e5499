//! What earlier runs made of an asset: in this output folder, or in one that had it under another number of shards.
//!
//! Those other folders are only read. An asset's folder is copied from them, so they may be deleted afterwards.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::asset_folder::{self, AssetFolder};
use super::edits::Edits;
use super::files::{self, Name};
use super::identity::Identity;
use super::journal::{self, RESULTS_FILE, Records};
use super::manifest::Asset;
use super::record::{Record, Status};
use super::register::{Claim, Register};
use super::shard::{self, Shard};
use crate::Error;

/// Holds the way to the folder that this one was last merged into.
const MERGED_INTO: &str = ".belvedere-merged";

pub struct History {
    /// With links resolved.
    folder: PathBuf,
    /// As they were when the run began.
    pub results: Records,
    register: Mutex<Register>,
    relatives: Vec<Relative>,
}

/// Another output folder of the same batch.
struct Relative {
    folder: PathBuf,
    results: Records,
    register: Register,
    /// This run's results are merged into it, so an id means the same there.
    shares_ids: bool,
}

/// An asset's folder, and the result that it belongs to.
pub struct Version {
    pub folder: PathBuf,
    /// Its `dir` starts at this run's output folder.
    pub record: Option<Record>,
}

/// Lets later runs in `part` find what `merged` knows. A part that cannot be written to has no later runs.
pub fn note_merge(part: &Path, merged: &Path) {
    let way = serde_json::to_vec(&Name::new(files::way(part, merged))).expect("a path is plain data");
    let _ = files::replace(&part.join(MERGED_INTO), &way);
}

impl History {
    pub fn read(folder: &Path, results: Records, shard: Option<Shard>) -> Result<Self, Error> {
        let folder = folder.canonicalize().map_err(|cause| Error::unreadable(folder, cause))?;
        let read = |(folder, shares_ids): (PathBuf, bool)| {
            let results = journal::read(&folder).ok()?;
            let _ = asset_folder::tidy(&folder);
            Some(Relative { register: Register::read(&folder, &results).ok()?, folder, results, shares_ids })
        };
        let relatives = relatives(&folder, shard).into_iter().filter_map(read).collect();
        Ok(Self { register: Register::read(&folder, &results)?.into(), folder, results, relatives })
    }

    /// The id that the asset has in this folder from now on, and the versions of it that lie in others.
    pub fn recognise(&self, asset: &Asset) -> Result<(String, Vec<Version>), Error> {
        let file = asset.source.file.path();
        let is_alike =
            |record: &Record| if file.exists() { record.identity.has_same_files(&file) } else { record.id == asset.id };
        let claim = Claim { id: &asset.id, source: &asset.source, is_alike: &is_alike };
        let known: Vec<(&Relative, String)> =
            self.relatives.iter().filter_map(|relative| Some((relative, relative.find(asset, claim)?))).collect();
        let preferred = known.first().map_or(&asset.id, |(_, id)| id);
        let id = self.register.lock().unwrap_or_else(PoisonError::into_inner).claim(claim, preferred, &self.results)?;
        let versions = known.iter().flat_map(|(relative, id)| self.versions(&relative.folder, &relative.results, id));
        Ok((id, versions.collect()))
    }

    /// The folder that `results` name for `id`, and the one that it would have in `output`.
    fn versions(&self, output: &Path, results: &Records, id: &str) -> Vec<Version> {
        let record = results.get(id).map(Record::last_good_or_latest).filter(|record| record.status == Status::Ok);
        let listed = record.and_then(|record| {
            let folder = files::follow(output, Path::new(record.dir.as_ref()?));
            Some(Version { folder, record: Some(record.moved(output, &self.folder)) })
        });
        let usual = Version { folder: AssetFolder::new(output, id).path(), record: None };
        let usual = Some(usual).filter(|usual| listed.as_ref().is_none_or(|listed| listed.folder != usual.folder));
        listed.into_iter().chain(usual).filter(|version| version.folder.is_dir()).collect()
    }

    /// The version to go on from, unless it is in the asset's own folder: the one with the latest edits, then one that was made with
    /// the settings of `identity`, then the latest.
    pub fn best_elsewhere(&self, id: &str, others: Vec<Version>, identity: &Identity) -> Option<Version> {
        let own = AssetFolder::new(&self.folder, id).path();
        let others = others.into_iter().filter(|version| version.folder != own);
        // Of equals, the last is taken.
        let versions: Vec<Version> = others.chain(self.versions(&self.folder, &self.results, id)).collect();
        if versions.iter().all(|version| version.folder == own) {
            return None;
        }
        let rank = |version: &Version| {
            version
                .record
                .as_ref()
                .map(|record| (record.identity.has_same_settings(identity), record.revised().to_owned()))
        };
        let ranked = versions.into_iter().map(|version| (Edits::of(&version.folder), version));
        let best = ranked.max_by(|a, b| a.0.compare(&b.0).then_with(|| rank(&a.1).cmp(&rank(&b.1))))?;
        Some(best.1).filter(|best| best.folder != own)
    }
}

impl Relative {
    /// The asset's id there. Another batch may use a manifest's id for another file.
    fn find(&self, asset: &Asset, claim: Claim) -> Option<String> {
        let id = self.register.find(claim, &self.results)?;
        let (file, result) = (asset.source.file.path(), self.results.get(&id).map(Record::last_good_or_latest));
        let has_same_file = || match self.register.source(&id) {
            Some(source) => source.file == asset.source.file,
            None => result.is_some_and(|result| result.scene == asset.label && result.may_be_of(&file)),
        };
        let has_same_content = || result.is_some_and(|result| result.identity.has_same_files(&file));
        (!asset.source.is_given || self.shares_ids || has_same_file() || has_same_content()).then_some(id)
    }
}

/// The output folders where assets of `folder` may have been, and whether each shares its ids: the one that it was merged into,
/// shards in it and, for a shard, the folder round it and the shards beside it.
fn relatives(folder: &Path, shard: Option<Shard>) -> Vec<(PathBuf, bool)> {
    let inside = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let without_digits =
        |folder: &Path| folder.file_name().unwrap_or_default().to_string_lossy().replace(char::is_numeric, "");
    let is_shard =
        |other: &PathBuf| without_digits(other) == without_digits(folder) || shard::has_other_count(other, shard);
    let merged = fs::read(folder.join(MERGED_INTO)).ok().and_then(|way| serde_json::from_slice::<Name>(&way).ok());
    let parent = folder.parent().filter(|_| shard.is_some());

    let sharing = merged.map(|way| files::follow(folder, &way.path())).into_iter().chain(parent.map(Path::to_owned));
    let beside = parent.into_iter().flat_map(inside).filter(is_shard);
    let others = beside.chain(inside(folder).filter(|other| shard::has_other_count(other, None)));
    let mut found: Vec<(PathBuf, bool)> = Vec::new();
    // In a folder such as /tmp, others may have put anything.
    let owner = |folder: &Path| folder.metadata().ok().map(|found| found.uid());
    for (other, shares_ids) in sharing.map(|other| (other, true)).chain(others.map(|other| (other, false))) {
        let Ok(other) = other.canonicalize() else { continue };
        let results = other.join(RESULTS_FILE);
        let is_batch = [results, asset_folder::workshop(&other)].iter().any(|mark| owner(mark) == owner(folder));
        if is_batch && other != folder && found.iter().all(|known| known.0 != other) {
            found.push((other, shares_ids));
        }
    }
    found
}
