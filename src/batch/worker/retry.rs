//! Sees one asset through a worker, and replaces workers that die, hang or grow too large.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::process::{NoReply, WorkerProcess};
use super::protocol::{Reply, Request};
use crate::batch::inputs::manifest::Asset;
use crate::batch::options::BatchOptions;
use crate::batch::paths::JsonPath;
use crate::batch::results::asset_folder::AssetFolder;
use crate::batch::results::record::{ErrorClass, Record};
use crate::{Error, ErrorKind};

/// Workers also die for reasons of their own, so an asset is blamed only for killing this many in a row.
const MAX_ATTEMPTS: usize = 4;
/// How long a worker may take to open its devices and load the model.
const START_TIMEOUT: Duration = Duration::from_secs(600);

/// The place of one worker, which may not be running.
pub struct WorkerSlot<'a> {
    pub device: Option<&'a str>,
    pub process: Option<WorkerProcess>,
}

/// How workers are started and stopped.
pub struct Launcher<'a> {
    pub folder: &'a Path,
    pub options: &'a BatchOptions,
    pub command: &'a (dyn Fn() -> Command + Sync),
    /// The caller's, and the run's own.
    pub stops: [&'a AtomicBool; 2],
}

impl Launcher<'_> {
    pub fn is_stopping(&self) -> bool {
        self.stops.iter().any(|stop| stop.load(Ordering::Relaxed))
    }

    /// The record that a worker gives for `request`, or the failure that it comes to, unless the run is ending.
    pub fn shoot(
        &self,
        asset: &Asset,
        request: &Request,
        slot: &mut WorkerSlot,
        side_files: &mut Option<Vec<JsonPath>>,
    ) -> Result<Option<Record>, Error> {
        let &BatchOptions { timeout, memory_limit, .. } = self.options;
        let mut death = String::new();
        for attempt in 0..MAX_ATTEMPTS {
            let Some(mut process) =
                slot.process.take().map_or_else(|| self.start(slot.device), |process| Ok(Some(process)))?
            else {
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
                        slot.process = (is_sound && process.resident_bytes() < memory_limit / 2).then_some(process);
                        return Ok(Some(*record));
                    }
                    Ok(Reply::SideFiles(names)) => {
                        *side_files = Some(names);
                        continue;
                    }
                    Ok(Reply::Ready) => continue,
                    Ok(Reply::Stopped { kind, message }) => {
                        let _ = std::fs::File::create(AssetFolder::new(self.folder, &asset.id).suspect_marker());
                        return Err(Error::Worker { kind, message });
                    }
                    Err(NoReply::Cancelled) => return Ok(None),
                    Err(NoReply::Died(status)) => break status,
                    Err(NoReply::Timeout) => {
                        (ErrorClass::Timeout, format!("it took over {timeout:?}; simplify it, or raise --timeout"))
                    }
                    Err(NoReply::OverMemory) => (
                        ErrorClass::Memory,
                        format!("it took over {} MiB; simplify it, or raise --memory-limit", memory_limit >> 20),
                    ),
                };
                return Ok(Some(asset.failure(class, cause)));
            };
        }
        Ok(Some(asset.failure(
            ErrorClass::Crash,
            format!("{MAX_ATTEMPTS} workers died on it ({death}); try `belvedere shoot` on it"),
        )))
    }

    /// A worker that is ready, unless the run is ending.
    pub fn start(&self, device: Option<&str>) -> Result<Option<WorkerProcess>, Error> {
        let unable =
            |cause: String| Error::Worker { kind: ErrorKind::Machine, message: format!("no worker starts: {cause}") };
        let mut death = String::new();
        for _ in 0..2 * MAX_ATTEMPTS {
            let mut process = WorkerProcess::spawn((self.command)()).map_err(|cause| unable(cause.to_string()))?;
            process.send(&Request::Start { device: device.map(str::to_owned) });
            let limit = self.options.memory_limit;
            let deadline = Some(Instant::now() + START_TIMEOUT);
            death = match process.wait(deadline, limit, || self.is_stopping()) {
                Ok(Reply::Stopped { kind, message }) => return Err(Error::Worker { kind, message }),
                Ok(_) if process.resident_bytes() <= limit => return Ok(Some(process)),
                Ok(_) | Err(NoReply::OverMemory) => {
                    return Err(Error::Usage(
                        "a worker passes --memory-limit before it opens any asset; raise it".into(),
                    ));
                }
                Err(NoReply::Cancelled) => return Ok(None),
                Err(NoReply::Timeout) => return Err(unable("it hangs; run `belvedere doctor`".into())),
                Err(NoReply::Died(status)) => status,
            };
        }
        Err(unable(format!("it dies ({death}); run `belvedere doctor`")))
    }
}
