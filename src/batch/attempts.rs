//! Sees one asset through a lane's worker, and replaces workers that die, hang or grow too large.

use std::time::{Duration, Instant};

use super::BatchOptions;
use super::asset_folder::AssetFolder;
use super::files::Name;
use super::lane::Lane;
use super::manifest::Asset;
use super::process::{Process, Reply, Request, Silence};
use super::record::{ErrorClass, Record};
use crate::{Error, ErrorKind};

/// Workers also die for reasons of their own, so an asset is blamed only for killing this many in a row.
const ATTEMPTS: usize = 4;
/// How long a worker may take to open its devices and load the model.
const START_UP: Duration = Duration::from_secs(600);

impl Lane<'_> {
    /// The record that a worker gives for `request`, or the failure that it comes to, unless the run is ending.
    pub fn shoot(
        &self,
        asset: &Asset,
        request: &Request,
        worker: &mut Option<Process>,
        side_files: &mut Option<Vec<Name>>,
    ) -> Result<Option<Record>, Error> {
        let &BatchOptions { timeout, memory_limit, .. } = self.options;
        let mut death = String::new();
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
                return Ok(Some(asset.failure(class, cause)));
            };
        }
        Ok(Some(asset.failure(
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
            let limit = self.options.memory_limit;
            let deadline = Some(Instant::now() + START_UP);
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
