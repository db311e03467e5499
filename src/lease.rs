//! A scorer that jobs take turns with.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Scorer};

/// Lends one [`Scorer`] to one job after another, on any thread.
#[derive(Clone)]
pub struct SharedScorer(Arc<Mutex<Option<Scorer>>>);

/// The scorer, until this is dropped.
pub struct Lease {
    scorer: Option<Scorer>,
    owner: SharedScorer,
}

impl From<Scorer> for SharedScorer {
    fn from(scorer: Scorer) -> Self {
        Self(Arc::new(Mutex::new(Some(scorer))))
    }
}

impl SharedScorer {
    /// Fails if it is lent, since the job that has it may never be stepped.
    pub fn lease(&self) -> Result<Lease, Error> {
        match self.0.lock().unwrap_or_else(PoisonError::into_inner).take() {
            None => Err(Error::Usage("another job is using the scorer; let it end, or make a scorer for each".into())),
            scorer => Ok(Lease { scorer, owner: self.clone() }),
        }
    }
}

impl Deref for Lease {
    type Target = Scorer;

    fn deref(&self) -> &Scorer {
        self.scorer.as_ref().expect("it is taken only on drop")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Scorer {
        self.scorer.as_mut().expect("it is taken only on drop")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.owner.0.lock().unwrap_or_else(PoisonError::into_inner) = self.scorer.take();
    }
}
