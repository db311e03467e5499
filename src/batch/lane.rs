//! One lane of the supervisor: it takes assets in turn, and skips each or sees it through a worker.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::BatchOptions;
use super::asset_folder::AssetFolder;
use super::identity::{Identity, Name, hash};
use super::inputs::Item;
use super::journal::Records;
use super::manifest::Asset;
use super::process::{Process, Reply, Request, Silence};
use super::record::{ErrorClass, Record, Status};
use crate::album::SHOTS_FILE;
use crate::{Error, ErrorKind};

/// Workers also die for reasons of their own, so an asset is blamed only for killing this many in a row.
const ATTEMPTS: usize = 4;
/// How long a worker may take to open its devices and load the model.
const START_UP: Duration = Duration::from_secs(600);

/// What the supervisor's main thread is told.
pub enum Message {
    /// There is one more asset.
    Listed,
    /// It `counts` unless its asset was listed before.
    Finished { record: Box<Record>, is_new: bool, counts: bool },
    /// A lane has nothing more to do, or cannot go on.
    Ended(Result<(), Error>),
}

pub struct Lane<'a> {
    pub folder: &'a Path,
    pub options: &'a BatchOptions,
    /// From [`super::identity::taste`].
    pub taste: u128,
    pub earlier: &'a Records,
    pub command: &'a (dyn Fn() -> Command + Sync),
    pub device: Option<&'a str>,
    /// The caller's, and the run's own.
    pub stops: [&'a AtomicBool; 2],
}

impl Lane<'_> {
    pub fn serve(&self, queue: &Mutex<Receiver<Item>>, messages: &Sender<Message>) -> Result<(), Error> {
        let (mut worker, mut suspects) = (None, Vec::new());
        while !self.is_stopping() {
            let item = queue.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(Duration::from_millis(50));
            let (asset, counts) = match item {
                // If an upload is what loses the device, it must not keep those after it waiting night after night.
                Ok(Item::Asset { asset, counts }) if AssetFolder::new(self.folder, &asset.id).suspicion().exists() => {
                    suspects.push((asset, counts));
                    continue;
                }
                Ok(Item::Asset { asset, counts }) => (asset, counts),
                Ok(Item::Refused(record)) => {
                    let _ = messages.send(Message::Finished { record, is_new: true, counts: true });
                    continue;
                }
                Err(_) if !suspects.is_empty() => suspects.swap_remove(0),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            if let Some((record, is_new)) = self.settle(&asset, &mut worker)? {
                let _ = std::fs::remove_file(AssetFolder::new(self.folder, &asset.id).suspicion());
                let _ = messages.send(Message::Finished { record: Box::new(record), is_new, counts });
            }
        }
        Ok(())
    }

    fn is_stopping(&self) -> bool {
        self.stops.iter().any(|stop| stop.load(Ordering::Relaxed))
    }

    /// The asset's record and whether it is new, unless the run is ending.
    fn settle(&self, asset: &Asset, worker: &mut Option<Process>) -> Result<Option<(Record, bool)>, Error> {
        let (scene, refuse) = (asset.scene.path(), |class, cause| Ok(Some((failure(asset, class, cause), true))));
        let options = match asset.options(&self.options.shoot) {
            Ok(options) => options,
            Err(cause) => return refuse(ErrorClass::Settings, cause),
        };
        let root = options.load.asset_root.clone().or(asset.within.as_ref().map(Name::path));
        if let (Ok(real), Some(root)) = (scene.canonicalize(), root)
            && !Path::new(".").join(&root).canonicalize().is_ok_and(|root| real.starts_with(root))
        {
            let cause = format!(
                "it lies or leads outside {}, so it was not read; give it a root that holds it",
                root.display()
            );
            return refuse(ErrorClass::Unreadable, cause);
        }

        let (mut identity, latest) =
            (Identity::new(self.taste, &scene, &options, asset.settings.camera), self.earlier.get(&asset.id));
        let last = latest.map(|latest| latest.before.as_deref().unwrap_or(latest));
        let is_alike = |old: &&Record| old.identity.search == identity.search && old.identity.has_same_files(&scene);
        let old = last.filter(is_alike).filter(|old| old.identity.outcome == self.outcome(old));
        let is_final = |old: &&Record| match (old.status, &old.dir) {
            (Status::Ok, Some(dir)) => old.pictures.iter().all(|file| self.folder.join(dir).join(file).exists()),
            _ => {
                !self.options.retry_failed
                    && !matches!(
                        old.error_class,
                        Some(ErrorClass::Settings | ErrorClass::Device | ErrorClass::Unreadable)
                    )
            }
        };
        if let Some(old) = old.filter(|old| old.identity.look == identity.look).filter(is_final) {
            let record = Record { scene: asset.label.clone(), ..old.clone() };
            return Ok(Some((record.clone(), latest != Some(&record))));
        }

        let (dir, reuse) = (last.and_then(|last| last.dir.clone()), old.is_some_and(|old| old.status == Status::Ok));
        let (start, mut side_files) = (SystemTime::now(), None);
        let request = Request::Shoot { asset: Box::new(asset.clone()), dir, reuse };
        let Some(mut record) = self.shoot(asset, &request, worker, &mut side_files)? else { return Ok(None) };
        identity.note_files(&scene, side_files, start);
        identity.outcome = self.outcome(&record);
        let is_away = record.error_class == Some(ErrorClass::Unreadable);
        record.before = last.filter(|last| is_away && last.status == Status::Ok).cloned().map(Box::new);
        record.timings.total = (start.elapsed().unwrap_or_default().as_secs_f64() * 1e3).round() / 1e3;
        Ok(Some((Record { identity, ..record }, true)))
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

    fn shoot(
        &self,
        asset: &Asset,
        request: &Request,
        worker: &mut Option<Process>,
        side_files: &mut Option<Vec<Name>>,
    ) -> Result<Option<Record>, Error> {
        let (&BatchOptions { timeout, memory_limit, .. }, mut death) = (self.options, String::new());
        for attempt in 0..ATTEMPTS {
            let Some(mut process) = worker.take().map_or_else(|| self.start(), |process| Ok(Some(process)))? else {
                return Ok(None);
            };
            process.send(request);
            let deadline = Instant::now().checked_add(timeout);
            death = loop {
                let (class, cause) = match process.wait(deadline, memory_limit, || self.is_stopping()) {
                    Ok(Reply::Done(record)) if attempt == 0 && record.error_class == Some(ErrorClass::Device) => {
                        break String::new();
                    }
                    Ok(Reply::Done(record)) => {
                        // The next asset must not be blamed for what this one left behind.
                        let is_sound = !matches!(record.error_class, Some(ErrorClass::Device | ErrorClass::Timeout));
                        *worker = (is_sound && process.resident_bytes() < memory_limit / 2).then_some(process);
                        return Ok(Some(*record));
                    }
                    Ok(Reply::SideFiles(names)) => {
                        *side_files = Some(names);
                        continue;
                    }
                    Ok(Reply::Ready) => continue,
                    Ok(Reply::Stopped { kind, message }) => {
                        let _ = std::fs::File::create(AssetFolder::new(self.folder, &asset.id).suspicion());
                        return Err(Error::Worker { kind, message });
                    }
                    Err(Silence::Unwanted) => return Ok(None),
                    Err(Silence::Died(status)) => break status,
                    Err(Silence::Late) => {
                        (ErrorClass::Timeout, format!("it took over {timeout:?}; simplify it, or raise --timeout"))
                    }
                    Err(Silence::TooLarge) => (
                        ErrorClass::Memory,
                        format!("it took over {} MiB; simplify it, or raise --memory-limit", memory_limit >> 20),
                    ),
                };
                return Ok(Some(failure(asset, class, cause)));
            };
        }
        Ok(Some(failure(
            asset,
            ErrorClass::Crash,
            format!("{ATTEMPTS} workers died on it ({death}); try `belvedere shoot` on it"),
        )))
    }

    /// A worker that is ready, unless the run is ending.
    fn start(&self) -> Result<Option<Process>, Error> {
        let unable =
            |cause: String| Error::Worker { kind: ErrorKind::Machine, message: format!("no worker starts: {cause}") };
        let mut death = String::new();
        for _ in 0..2 * ATTEMPTS {
            let mut process = Process::spawn((self.command)()).map_err(|cause| unable(cause.to_string()))?;
            process.send(&Request::Start { device: self.device.map(str::to_owned) });
            let (limit, deadline) = (self.options.memory_limit, Some(Instant::now() + START_UP));
            death = match process.wait(deadline, limit, || self.is_stopping()) {
                Ok(Reply::Stopped { kind, message }) => return Err(Error::Worker { kind, message }),
                Ok(_) if process.resident_bytes() <= limit => return Ok(Some(process)),
                Ok(_) | Err(Silence::TooLarge) => {
                    return Err(Error::Usage(
                        "a worker passes --memory-limit before it opens any asset; raise it".into(),
                    ));
                }
                Err(Silence::Unwanted) => return Ok(None),
                Err(Silence::Late) => return Err(unable("it hangs; run `belvedere doctor`".into())),
                Err(Silence::Died(status)) => status,
            };
        }
        Err(unable(format!("it dies ({death}); run `belvedere doctor`")))
    }
}

fn failure(asset: &Asset, class: ErrorClass, cause: String) -> Record {
    Record::new(&asset.id, &asset.label).failing(class, format!("{}: {cause}", asset.label))
}
