//! One thread of the supervisor: it takes assets in turn, and skips each or hands it to a worker.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

use super::history::{History, Version};
use super::inputs::manifest::Asset;
use super::inputs::queue::Item;
use super::messages::{FinishedAsset, Message};
use super::results::asset_folder::AssetFolder;
use super::results::fingerprint::{Fingerprint, hash};
use super::results::record::{self, ErrorClass, Record, Status};
use super::worker::idle::IdleWorkers;
use super::worker::protocol::{Change, Request};
use super::worker::retry::Launcher;
use crate::output::names::SHOTS_FILE;
use crate::scene::Neighbours;
use crate::{Error, warning_code};

/// How much of an earlier result holds.
#[derive(PartialEq)]
enum Validity {
    Final,
    /// Only its pictures are out of date.
    CamerasHold,
    /// Its files are the same, but it has been edited or a limit has changed.
    SceneHolds,
    Outdated,
}

struct EarlierResult {
    latest: Option<Record>,
    validity: Validity,
    /// The user's own keys in a result that came from another folder.
    adopted_keys: Map<String, Value>,
}

/// An asset under the id that it has in this folder.
struct Job {
    asset: Box<Asset>,
    /// In other shards' folders.
    versions: Vec<Version>,
    is_first_listing: bool,
}

pub struct Dispatcher<'a, 'b> {
    /// From [`super::results::fingerprint::run_hash`].
    pub run_hash: u128,
    pub history: &'a History,
    pub launcher: Launcher<'a>,
    pub workers: &'a IdleWorkers<'b>,
}

impl Dispatcher<'_, '_> {
    pub fn serve(&self, queue: &Mutex<Receiver<Item>>, messages: &Sender<Message>) -> Result<(), Error> {
        let mut suspects = Vec::new();
        let mut neighbours = Neighbours::default();
        let suspect_marker = |asset: &Asset| AssetFolder::new(self.launcher.folder, &asset.id).suspect_marker();
        while !self.launcher.is_stopping() {
            let item = queue.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(Duration::from_millis(50));
            let Job { asset, versions, is_first_listing } = match item {
                Ok(Item::Asset { mut asset, is_first_listing }) => {
                    let versions;
                    (asset.id, versions) = self.history.resolve_id(&asset)?;
                    // If an upload is what loses the device, it must not keep those after it waiting night after night.
                    if suspect_marker(&asset).exists() {
                        suspects.push(Job { asset, versions, is_first_listing });
                        continue;
                    }
                    Job { asset, versions, is_first_listing }
                }
                Ok(Item::Refused(record)) => {
                    let _ = messages
                        .send(Message::Finished { finished: self.refused(*record).into(), is_first_listing: true });
                    continue;
                }
                Err(_) if !suspects.is_empty() => suspects.swap_remove(0),
                Err(RecvTimeoutError::Timeout) => {
                    // While standard input has nothing to say, so that the next upload need not wait for it.
                    self.workers.warm_up(&self.launcher)?;
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => break,
            };
            if let Some(finished) = self.process(&asset, versions, &mut neighbours)? {
                let _ = std::fs::remove_file(suspect_marker(&asset));
                let _ = messages.send(Message::Finished { finished: finished.into(), is_first_listing });
            }
        }
        Ok(())
    }

    fn refused(&self, failure: Record) -> FinishedAsset {
        let good = self.history.results.get(&failure.id).and_then(Record::last_good);
        FinishedAsset { record: failure.after(good), is_skipped: false }
    }

    /// The asset's record, unless the run is ending.
    fn process(
        &self,
        asset: &Asset,
        versions: Vec<Version>,
        neighbours: &mut Neighbours,
    ) -> Result<Option<FinishedAsset>, Error> {
        let scene = asset.scene.path();
        let refuse = |class, cause| Ok(Some(self.refused(asset.failure(class, cause))));
        let options = match asset.options(&self.launcher.options.shoot) {
            Ok(options) => options,
            Err(cause) => return refuse(ErrorClass::Settings, cause),
        };
        let root = options.load.asset_root.as_deref();
        if let Some(cause) = asset.isolation_fault(root, neighbours) {
            return refuse(ErrorClass::Unreadable, cause);
        }

        let mut fingerprint = Fingerprint::new(self.run_hash, &scene, &options, asset.settings.camera);
        let mut neighbours = root.is_none().then_some(neighbours);
        let EarlierResult { latest, validity, adopted_keys } =
            self.earlier_result(asset, versions, &fingerprint, neighbours.as_deref_mut())?;
        let good = latest.as_ref().and_then(Record::last_good);
        let change = match (validity, &latest) {
            (Validity::Final, Some(latest)) => {
                let record = Record { scene: asset.label.clone(), ..latest.last_non_transient().clone() };
                return Ok(Some(FinishedAsset { record, is_skipped: true }));
            }
            (Validity::CamerasHold, _) => Change::Look,
            (Validity::SceneHolds, _) => Change::Edit,
            _ => Change::Scene(good.and_then(|good| good.dimensions)),
        };

        let start = SystemTime::now();
        let mut side_files = None;
        let request = Request::Shoot { asset: Box::new(asset.clone()), change };
        let shot = self.workers.with(|slot| self.launcher.shoot(asset, &request, slot, &mut side_files))?;
        let Some(mut record) = shot else { return Ok(None) };
        fingerprint.note_files(&scene, side_files, start, neighbours);
        fingerprint.outcome = self.outcome_hash(&record);
        fingerprint.line = asset.own_settings();
        fingerprint.gallery = std::mem::take(&mut record.fingerprint.gallery);
        record.timings.total = (start.elapsed().unwrap_or_default().as_secs_f64() * 1e3).round() / 1e3;
        Ok(Some(FinishedAsset {
            record: Record { fingerprint, extra: adopted_keys, ..record }.after(good),
            is_skipped: false,
        }))
    }

    /// The asset's latest result here, after a better one among the `versions` in other folders has been copied in.
    fn earlier_result(
        &self,
        asset: &Asset,
        versions: Vec<Version>,
        fingerprint: &Fingerprint,
        mut neighbours: Option<&mut Neighbours>,
    ) -> Result<EarlierResult, Error> {
        let scene = asset.scene.path();
        let mut validity_of = |latest: Option<&Record>| {
            let Some(last) = latest.map(Record::last_non_transient) else { return Validity::Outdated };
            let has_same_neighbours =
                neighbours.as_mut().is_none_or(|neighbours| last.fingerprint.has_same_neighbours(&scene, neighbours));
            if has_same_neighbours { self.validity(last, fingerprint, &scene) } else { Validity::Outdated }
        };

        let latest = self.history.results.get(&asset.id).cloned();
        let own = EarlierResult { validity: validity_of(latest.as_ref()), latest, adopted_keys: Map::new() };
        let Some(version) = self.history.best_elsewhere(&asset.id, versions, fingerprint) else { return Ok(own) };
        // What a merge has listed here stays where it is for as long as it is valid.
        let dir = |record: Option<&Record>| record?.last_good()?.dir.clone();
        if own.validity == Validity::Final && dir(version.record.as_ref()) == dir(own.latest.as_ref()) {
            return Ok(own);
        }

        let latest = self.adopt(&asset.id, version)?;
        let adopted_keys = latest.as_ref().map(|adopted| adopted.extra.clone()).unwrap_or_default();
        Ok(EarlierResult { validity: validity_of(latest.as_ref()), latest, adopted_keys })
    }

    /// Copies a `version` into the asset's own folder, and gives its record there.
    fn adopt(&self, id: &str, version: Version) -> Result<Option<Record>, Error> {
        let place = AssetFolder::new(self.launcher.folder, id);
        place.adopt(&version.folder)?;
        Ok(version.record.map(|mut record| {
            record.fingerprint.adopted = record::now();
            record.fingerprint.merged_keys.clear();
            // Shards' keys may be old copies of those that were set in the merged folder.
            let own = self.history.results.get(id).filter(|_| self.launcher.options.shard.is_none());
            record.extra.extend(own.into_iter().flat_map(|own| own.extra.clone()));
            Record { id: id.into(), dir: Some(place.relative()), ..record }
        }))
    }

    /// How much of the `last` result holds for `scene`, with the settings in `fingerprint`.
    fn validity(&self, last: &Record, fingerprint: &Fingerprint, scene: &Path) -> Validity {
        if last.fingerprint.search != fingerprint.search || !last.fingerprint.has_same_files(scene) {
            return Validity::Outdated;
        }
        let is_as_left = last.fingerprint.outcome == self.outcome_hash(last);
        let has_same_look = last.fingerprint.look == fingerprint.look;
        match (last.status, &last.dir) {
            (Status::Ok, _) if !is_as_left => Validity::SceneHolds,
            (Status::Ok, Some(dir)) => {
                let mut files = last.pictures.iter().chain(&last.clip_files);
                let has_pictures = files.all(|file| self.launcher.folder.join(dir).join(file).exists());
                let is_flagged = last.warnings.iter().any(|warning| warning.code == warning_code::EDIT_OUTDATED);
                if has_same_look && has_pictures && !is_flagged { Validity::Final } else { Validity::CamerasHold }
            }
            _ if is_as_left && has_same_look && !self.launcher.options.retry_failed && !last.is_transient() => {
                Validity::Final
            }
            _ => Validity::Outdated,
        }
    }

    /// What, besides its inputs, a record depends on as things are now.
    fn outcome_hash(&self, record: &Record) -> String {
        match (&record.dir, record.error_class) {
            (Some(dir), _) => {
                let cut_short = record
                    .warnings
                    .iter()
                    .any(|warning| warning.code == warning_code::TIME_LIMIT)
                    .then_some(self.launcher.options.timeout);
                let shots = std::fs::read(self.launcher.folder.join(dir).join(SHOTS_FILE)).unwrap_or_default();
                hash(format!("{} {cut_short:?}", hash(shots)))
            }
            (_, Some(ErrorClass::Timeout)) => hash(format!("{:?}", self.launcher.options.timeout)),
            (_, Some(ErrorClass::Memory)) => hash(self.launcher.options.memory_limit.to_le_bytes()),
            _ => String::new(),
        }
    }
}
