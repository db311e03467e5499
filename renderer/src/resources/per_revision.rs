//! A value that is worked out once for each revision of a scene's instances.

use std::sync::{Arc, Mutex, PoisonError};

use belvedere_scene::Scene;

pub struct PerRevision<T>(Mutex<Option<(u64, Arc<T>)>>);

impl<T> PerRevision<T> {
    pub fn empty() -> Self {
        Self(Mutex::new(None))
    }

    /// The value for `scene` as it is now. The lock is not held during `make`, which runs on rayon's threads.
    pub fn get_or_make(&self, scene: &Scene, make: impl FnOnce() -> T) -> Arc<T> {
        let cached = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = cached().clone().filter(|(revision, _)| *revision == scene.revision());
        let entry = known.unwrap_or_else(|| (scene.revision(), make().into()));
        cached().insert(entry).1.clone()
    }
}
