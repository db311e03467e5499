//! What a run reports.

use super::results::record::{Record, Status};
use crate::Progress;
use crate::scene::Warning;

/// What a run has done so far, or in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The assets that the inputs name.
    pub assets: u64,
    /// Those with pictures.
    pub ok: u64,
    /// Those without.
    pub failed: u64,
    /// Those of either kind that an earlier run had finished.
    pub skipped: u64,
    /// Those with doubtful pictures.
    pub needs_review: u64,
    /// The worker processes that may run at once.
    pub workers: usize,
}

/// What a run reports while it works.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The model is being fetched.
    Preparing(Progress<'a>),
    /// An input gave fewer assets than it might seem to.
    Warning(&'a Warning),
    /// An asset has its result.
    Finished(&'a Record, Summary),
}

impl Summary {
    pub(super) fn count(&mut self, record: &Record, is_skipped: bool) {
        let one = u64::from;
        self.ok += one(record.status == Status::Ok);
        self.failed += one(record.status == Status::Failed);
        self.skipped += one(is_skipped);
        self.needs_review += one(record.needs_review);
    }
}
