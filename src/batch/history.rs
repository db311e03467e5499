//! What earlier runs made of an asset: in this output folder, or in one that had it under another number of shards.
//!
//! An asset's folder is copied from those others, in which nothing changes but that what a killed run left is put back.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::inputs::manifest::Asset;
use super::paths::{self, JsonPath};
use super::results::asset_folder::{self, AssetFolder};
use super::results::edits::Edits;
use super::results::fingerprint::Fingerprint;
use super::results::id_registry::{Claim, IdRegistry, Source};
use super::results::journal::{self, RESULTS_FILE};
use super::results::record::{Record, Records};
use super::shard::{self, Shard};
use crate::Error;

/// Holds the way to the folder that this one was last merged into.
const MERGED_INTO: &str = ".belvedere-merged";

pub struct History {
    /// With links resolved.
    folder: PathBuf,
    /// As they were when the run began.
    pub results: Records,
    registry: Mutex<IdRegistry>,
    related: Vec<RelatedFolder>,
}

/// Another output folder of the same batch.
struct RelatedFolder {
    folder: PathBuf,
    results: Records,
    registry: IdRegistry,
    relation: Relation,
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    /// This run's results are merged into it, so an id means the same there.
    Merged,
    /// A shard in this folder, or one beside it whose name differs only in its last number.
    Shard,
    /// A shard beside it of another name and count. It may be another batch's, so it serves only for assets that are
    /// new here.
    Distant,
}

/// An asset's folder, and the result that it belongs to.
pub struct Version {
    pub folder: PathBuf,
    /// Its `dir` starts at this run's output folder.
    pub record: Option<Record>,
}

/// Lets later runs in `part` find what `merged` knows. A part that cannot be written to has no later runs.
pub fn note_merge(part: &Path, merged: &Path) {
    let way = serde_json::to_vec(&JsonPath::new(paths::relative(part, merged))).expect("a path is plain data");
    let _ = paths::replace(&part.join(MERGED_INTO), &way);
}

impl History {
    pub fn read(folder: &Path, results: Records, shard: Option<Shard>) -> Result<Self, Error> {
        let folder = folder.canonicalize().map_err(|cause| Error::unreadable(folder, cause))?;
        let read = |(folder, relation): (PathBuf, Relation)| {
            let results = journal::read(&folder).ok()?;
            let _ = asset_folder::clean_up(&folder);
            Some(RelatedFolder { registry: IdRegistry::read(&folder, &results).ok()?, folder, results, relation })
        };
        let related = related(&folder, shard).into_iter().filter_map(read).collect();
        Ok(Self { registry: IdRegistry::read(&folder, &results)?.into(), folder, results, related })
    }

    /// The id that the asset has in this folder from now on, and the versions of it that lie in others.
    pub fn resolve_id(&self, asset: &Asset) -> Result<(String, Vec<Version>), Error> {
        let file = asset.source.file.path();
        let is_alike = |record: &Record| {
            if file.exists() { record.fingerprint.has_same_files(&file) } else { record.id == asset.id }
        };
        let claim = Claim { id: &asset.id, source: &asset.source, is_alike: &is_alike };
        let known: Vec<(&RelatedFolder, String)> =
            self.related.iter().filter_map(|related| Some((related, related.find(asset, claim)?))).collect();
        let preferred = known.first().map_or(&asset.id, |(_, id)| id);
        let mut registry = self.registry.lock().unwrap_or_else(PoisonError::into_inner);
        let id = registry.claim(claim, preferred, &self.results)?;

        let is_new = !AssetFolder::new(&self.folder, &id).path().exists();
        let known = known.iter().filter(|(related, _)| is_new || related.relation != Relation::Distant);
        let versions = known.flat_map(|(related, id)| self.versions(&related.folder, &related.results, id));
        // Results from before the registry may have the file under several ids.
        let twins = registry
            .spellings(&asset.source)
            .iter()
            .filter(|twin| **twin != id && self.results[*twin].may_be_of(&file));
        let twins = twins.flat_map(|twin| self.versions(&self.folder, &self.results, twin));
        let versions = versions.chain(twins.filter(|twin| !Edits::of(&twin.folder).is_empty())).collect();
        Ok((id, versions))
    }

    /// The file behind an `id` of this folder.
    pub fn source(&self, id: &str) -> Option<Source> {
        self.registry.lock().unwrap_or_else(PoisonError::into_inner).source(id)
    }

    /// The folder that `results` name for `id`, and the one that it would have in `output`.
    fn versions(&self, output: &Path, results: &Records, id: &str) -> Vec<Version> {
        let listed = results.get(id).and_then(|latest| {
            let record = latest.last_good()?;
            let folder = paths::resolve_from(output, Path::new(record.dir.as_ref()?));
            Some(Version {
                folder,
                record: Some(Record { extra: latest.extra.clone(), ..record.moved(output, &self.folder) }),
            })
        });
        let usual = Version { folder: AssetFolder::new(output, id).path(), record: None };
        let usual = Some(usual).filter(|usual| listed.as_ref().is_none_or(|listed| listed.folder != usual.folder));
        listed.into_iter().chain(usual).filter(|version| version.folder.is_dir()).collect()
    }

    /// The version to go on from, unless it is in the asset's own folder: the one with the latest edits, then one that
    /// was made with the settings of `fingerprint`, then the latest.
    pub fn best_elsewhere(&self, id: &str, others: Vec<Version>, fingerprint: &Fingerprint) -> Option<Version> {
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
                .map(|record| (record.fingerprint.has_same_settings(fingerprint), record.revised().to_owned()))
        };
        let records = versions.iter().flat_map(|version| &version.record);
        let mut keys = serde_json::Map::from_iter(records.flat_map(|record| record.extra.clone()));
        let ranked = versions.into_iter().map(|version| (Edits::of(&version.folder), version));
        let (_, mut best) = ranked.max_by(|a, b| a.0.compare(&b.0).then_with(|| rank(&a.1).cmp(&rank(&b.1))))?;
        if let Some(record) = &mut best.record {
            keys.append(&mut record.extra);
            record.extra = keys;
        }
        Some(best).filter(|best| best.folder != own)
    }
}

impl RelatedFolder {
    /// The asset's id there. Another batch may use a manifest's id for another file.
    fn find(&self, asset: &Asset, claim: Claim) -> Option<String> {
        let id = self.registry.find(claim, &self.results)?;
        let file = asset.source.file.path();
        let result = self.results.get(&id).map(Record::last_non_transient);
        let has_same_file = || match self.registry.source(&id) {
            Some(source) => source.file == asset.source.file,
            None => result.is_some_and(|result| result.scene == asset.label && result.may_be_of(&file)),
        };
        let has_same_content = || result.is_some_and(|result| result.fingerprint.has_same_files(&file));
        (!asset.source.is_given || self.relation == Relation::Merged || has_same_file() || has_same_content())
            .then_some(id)
    }
}

/// The output folders where assets of `folder` may have been: the one that it was merged into, shards in it and, for a
/// shard, the folder round it and the shards beside it.
fn related(folder: &Path, shard: Option<Shard>) -> Vec<(PathBuf, Relation)> {
    let inside = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let family = |folder: &Path| {
        folder.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(char::is_numeric).to_owned()
    };
    let as_sibling = |other: PathBuf| match family(&other) == family(folder) {
        true => Some((other, Relation::Shard)),
        false => shard::has_other_count(&other, shard).then_some((other, Relation::Distant)),
    };
    let merged = fs::read(folder.join(MERGED_INTO)).ok().and_then(|way| serde_json::from_slice::<JsonPath>(&way).ok());
    let parent = folder.parent().filter(|_| shard.is_some());

    let merged =
        merged.map(|way| paths::resolve_from(folder, &way.path())).into_iter().chain(parent.map(Path::to_owned));
    let siblings = parent.into_iter().flat_map(inside).filter_map(as_sibling);
    let children =
        inside(folder).filter(|other| shard::has_other_count(other, None)).map(|other| (other, Relation::Shard));
    let mut found: Vec<(PathBuf, Relation)> = Vec::new();
    // In a folder such as /tmp, others may have put anything.
    let owner = |folder: &Path| folder.metadata().ok().map(|found| found.uid());
    for (other, relation) in merged.map(|other| (other, Relation::Merged)).chain(siblings).chain(children) {
        let Ok(other) = other.canonicalize() else { continue };
        let is_batch = [other.join(RESULTS_FILE), asset_folder::staging_folder(&other)]
            .iter()
            .any(|mark| owner(mark) == owner(folder));
        if is_batch && other != folder && found.iter().all(|known| known.0 != other) {
            found.push((other, relation));
        }
    }
    found
}
