//! Ends a job early.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::Error;

const FINISH: u8 = 1;
const CANCEL: u8 = 2;

/// Ends a job from any thread, at its next batch of tiles or its next picture. Clones act on the same job, and a
/// request is never withdrawn, so each job needs a new one.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicU8>);

impl Stop {
    /// The search ends as at a time limit, and its best so far is delivered.
    pub fn finish(&self) {
        self.0.fetch_max(FINISH, Ordering::Relaxed);
    }

    /// The job fails with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(CANCEL, Ordering::Relaxed);
    }

    /// Fails once the job is cancelled.
    pub fn check(&self) -> Result<(), Error> {
        if self.0.load(Ordering::Relaxed) == CANCEL { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Whether it has been told to finish or to cancel.
    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }
}
