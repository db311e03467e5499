//! One lane of the supervisor: it takes assets in turn, and skips each or hands it to a worker.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::BatchOptions;
use super::asset_folder::AssetFolder;
use super::history::{History, Version};
use super::identity::{Identity, hash};
use super::inputs::Item;
use super::manifest::Asset;
use super::merge::EDIT_OUTDATED;
use super::process::{Process, Request, Since};
use super::record::{self, ErrorClass, Record, Status};
use crate::Error;
use crate::album::SHOTS_FILE;
use crate::scene::Neighbours;

/// What the supervisor's main thread is told.
pub enum Message {
    /// There is one more asset.
    Listed,
    /// The inputs have ended. With the [`super::shard::key`] of each of their assets, of any shard.
    AllListed(Vec<u64>),
    /// It `counts` unless its asset was listed before.
    Finished { settled: Box<Settled>, counts: bool },
    /// A lane has nothing more to do, or cannot go on.
    Ended(Result<(), Error>),
}

pub struct Settled {
    pub record: Record,
    /// An earlier run did the work.
    pub is_skipped: bool,
}

/// How much of an earlier result holds.
#[derive(PartialEq)]
enum Standing {
    Final,
    CamerasHold,
    SceneHolds,
    Outdated,
}

/// An asset under the id that it has in this folder.
struct Job {
    asset: Box<Asset>,
    /// In other shards' folders.
    versions: Vec<Version>,
    counts: bool,
}

pub struct Lane<'a> {
    pub folder: &'a Path,
    pub options: &'a BatchOptions,
    /// From [`super::identity::taste`].
    pub taste: u128,
    pub history: &'a History,
    pub command: &'a (dyn Fn() -> Command + Sync),
    pub device: Option<&'a str>,
    /// The caller's, and the run's own.
    pub stops: [&'a AtomicBool; 2],
}

impl Lane<'_> {
    pub fn serve(&self, queue: &Mutex<Receiver<Item>>, messages: &Sender<Message>) -> Result<(), Error> {
        let mut worker = None;
        let mut suspects = Vec::new();
        let mut neighbours = Neighbours::default();
        let suspicion = |asset: &Asset| AssetFolder::new(self.folder, &asset.id).suspicion();
        while !self.is_stopping() {
            let item = queue.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(Duration::from_millis(50));
            let Job { asset, versions, counts } = match item {
                Ok(Item::Asset { mut asset, counts }) => {
                    let versions;
                    (asset.id, versions) = self.history.recognise(&asset)?;
                    // If an upload is what loses the device, it must not keep those after it waiting night after night.
                    if suspicion(&asset).exists() {
                        suspects.push(Job { asset, versions, counts });
                        continue;
                    }
                    Job { asset, versions, counts }
                }
                Ok(Item::Refused(record)) => {
                    let _ = messages.send(Message::Finished { settled: self.refused(*record).into(), counts: true });
                    continue;
                }
                Err(_) if !suspects.is_empty() => suspects.swap_remove(0),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            if let Some(settled) = self.settle(&asset, versions, &mut worker, &mut neighbours)? {
                let _ = std::fs::remove_file(suspicion(&asset));
                let _ = messages.send(Message::Finished { settled: settled.into(), counts });
            }
        }
        Ok(())
    }

    pub fn is_stopping(&self) -> bool {
        self.stops.iter().any(|stop| stop.load(Ordering::Relaxed))
    }

    fn refused(&self, failure: Record) -> Settled {
        let good = self.history.results.get(&failure.id).and_then(Record::last_good);
        Settled { record: failure.after(good), is_skipped: false }
    }

    /// The asset's record, unless the run is ending.
    fn settle(
        &self,
        asset: &Asset,
        versions: Vec<Version>,
        worker: &mut Option<Process>,
        neighbours: &mut Neighbours,
    ) -> Result<Option<Settled>, Error> {
        let scene = asset.scene.path();
        let refuse = |class, cause| Ok(Some(self.refused(asset.failure(class, cause))));
        let options = match asset.options(&self.options.shoot) {
            Ok(options) => options,
            Err(cause) => return refuse(ErrorClass::Settings, cause),
        };
        let root = options.load.asset_root.as_deref();
        if let Some(cause) = asset.isolation_fault(root, neighbours) {
            return refuse(ErrorClass::Unreadable, cause);
        }

        let mut identity = Identity::new(self.taste, &scene, &options, asset.settings.camera);
        let mut neighbours = root.is_none().then_some(neighbours);
        let mut standing_of = |latest: Option<&Record>| {
            let has_same_neighbours = |last: &&Record| {
                neighbours.as_mut().is_none_or(|neighbours| last.identity.has_same_neighbours(&scene, neighbours))
            };
            let last = latest.map(Record::last_verdict).filter(has_same_neighbours);
            last.map_or(Standing::Outdated, |last| self.standing(last, &identity, &scene))
        };
        let mut latest = self.history.results.get(&asset.id).cloned();
        let mut standing = standing_of(latest.as_ref());
        let mut adopted_keys = Default::default();
        if let Some(version) = self.history.best_elsewhere(&asset.id, versions, &identity) {
            // What a merge has listed here stays where it is for as long as it stands.
            let dir = |record: Option<&Record>| record?.last_good()?.dir.clone();
            if standing != Standing::Final || dir(version.record.as_ref()) != dir(latest.as_ref()) {
                latest = self.adopt(&asset.id, version)?;
                standing = standing_of(latest.as_ref());
                adopted_keys = latest.as_ref().map(|adopted| adopted.extra.clone()).unwrap_or_default();
            }
        }
        let good = latest.as_ref().and_then(Record::last_good);
        let since = match (standing, &latest) {
            (Standing::Final, Some(latest)) => {
                let record = Record { scene: asset.label.clone(), ..latest.last_verdict().clone() };
                return Ok(Some(Settled { record, is_skipped: true }));
            }
            (Standing::CamerasHold, _) => Since::Look,
            (Standing::SceneHolds, _) => Since::Edit,
            _ => Since::Scene(good.and_then(|good| good.dimensions)),
        };

        let start = SystemTime::now();
        let mut side_files = None;
        let request = Request::Shoot { asset: Box::new(asset.clone()), since };
        let Some(mut record) = self.shoot(asset, &request, worker, &mut side_files)? else { return Ok(None) };
        identity.note_files(&scene, side_files, start, neighbours);
        identity.outcome = self.outcome(&record);
        record.timings.total = (start.elapsed().unwrap_or_default().as_secs_f64() * 1e3).round() / 1e3;
        Ok(Some(Settled { record: Record { identity, extra: adopted_keys, ..record }.after(good), is_skipped: false }))
    }

    /// Copies a `version` into the asset's own folder, and gives its record there.
    fn adopt(&self, id: &str, version: Version) -> Result<Option<Record>, Error> {
        let place = AssetFolder::new(self.folder, id);
        place.adopt(&version.folder)?;
        Ok(version.record.map(|mut record| {
            record.identity.adopted = record::now();
            record.identity.merged_keys.clear();
            // Shards' keys may be old copies of those that were set in the merged folder.
            let own = self.history.results.get(id).filter(|_| self.options.shard.is_none());
            record.extra.extend(own.into_iter().flat_map(|own| own.extra.clone()));
            Record { id: id.into(), dir: Some(place.relative()), ..record }
        }))
    }

    /// How much of the `last` result holds for `scene`, with the settings in `identity`.
    fn standing(&self, last: &Record, identity: &Identity, scene: &Path) -> Standing {
        if last.identity.search != identity.search || !last.identity.has_same_files(scene) {
            return Standing::Outdated;
        }
        let is_as_left = last.identity.outcome == self.outcome(last);
        let has_same_look = last.identity.look == identity.look;
        match (last.status, &last.dir) {
            (Status::Ok, _) if !is_as_left => Standing::SceneHolds,
            (Status::Ok, Some(dir)) => {
                let has_pictures = last.pictures.iter().all(|file| self.folder.join(dir).join(file).exists());
                let is_flagged = last.warnings.iter().any(|warning| warning.code == EDIT_OUTDATED);
                if has_same_look && has_pictures && !is_flagged { Standing::Final } else { Standing::CamerasHold }
            }
            _ if is_as_left && has_same_look && !self.options.retry_failed && !last.may_pass() => Standing::Final,
            _ => Standing::Outdated,
        }
    }

    /// What, besides its inputs, a record depends on as things are now.
    fn outcome(&self, record: &Record) -> String {
        match (&record.dir, record.error_class) {
            (Some(dir), _) => {
                let cut_short =
                    record.warnings.iter().any(|warning| warning.code == "time-limit").then_some(self.options.timeout);
                let shots = std::fs::read(self.folder.join(dir).join(SHOTS_FILE)).unwrap_or_default();
                hash(format!("{} {cut_short:?}", hash(shots)))
            }
            (_, Some(ErrorClass::Timeout)) => hash(format!("{:?}", self.options.timeout)),
            (_, Some(ErrorClass::Memory)) => hash(self.options.memory_limit.to_le_bytes()),
            _ => String::new(),
        }
    }
}
