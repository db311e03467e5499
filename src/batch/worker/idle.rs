//! The workers that have no asset.

use std::sync::{Mutex, PoisonError};

use super::retry::WorkerSlot;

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
        let stack = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut slot = stack().pop().expect("each dispatcher has a slot");
        let outcome = work(&mut slot);
        stack().push(slot);
        outcome
    }

    /// Whether the next asset would have to wait for a worker to start.
    pub fn is_cold(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).last().is_some_and(|slot| slot.process.is_none())
    }
}
