//! The workers that have no asset.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::retry::{Launcher, WorkerSlot};
use crate::Error;

/// A stack, so that uploads which come one at a time all go to the worker whose shaders are compiled. It has a slot for
/// each dispatcher.
pub struct IdleWorkers<'a>(Mutex<Vec<WorkerSlot<'a>>>);

impl<'a> IdleWorkers<'a> {
    /// With a slot for each of the `devices`, the first on top.
    pub fn new(devices: Vec<Option<&'a str>>) -> Self {
        Self(Mutex::new(devices.into_iter().rev().map(|device| WorkerSlot { device, process: None }).collect()))
    }

    /// Lends `work` the one that worked last.
    pub fn with<T>(&self, work: impl FnOnce(&mut WorkerSlot) -> T) -> T {
        let mut slot = self.stack().pop().expect("each dispatcher has a slot");
        let outcome = work(&mut slot);
        self.stack().push(slot);
        outcome
    }

    /// Starts the one on top, if it is not running. It has compiled nothing yet, so it goes to the bottom.
    pub fn warm_up(&self, launcher: &Launcher) -> Result<(), Error> {
        let Some(WorkerSlot { device, .. }) = self.stack().pop_if(|slot| slot.process.is_none()) else { return Ok(()) };
        let (process, outcome) =
            launcher.start(device).map_or_else(|error| (None, Err(error)), |process| (process, Ok(())));
        self.stack().insert(0, WorkerSlot { device, process });
        outcome
    }

    fn stack(&self) -> MutexGuard<'_, Vec<WorkerSlot<'a>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
