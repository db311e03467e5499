//! Ties CUDA objects to their context, so that they can move between threads.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::PoisonError;

use super::gpu::{CAPTURE_OR_TEARDOWN, Gpu};
use crate::error::Result;

/// CUDA objects with the GPU that they live on, so that any thread may use and drop them.
pub struct ContextBound<T> {
    /// Dropped in this order.
    parts: ManuallyDrop<(T, Gpu)>,
}

// SAFETY: CUDA's handles belong to a context, not to a thread, and are used only once that context is current.
unsafe impl<T> Send for ContextBound<T> {}
// SAFETY: a shared reference reaches only the `T`.
unsafe impl<T: Sync> Sync for ContextBound<T> {}

impl<T> ContextBound<T> {
    /// `make` creates objects of CUDA's, and nothing else that is tied to a thread.
    pub fn new(gpu: Gpu, make: impl FnOnce(&Gpu) -> Result<T>) -> Result<Self> {
        gpu.make_current()?;
        Ok(Self { parts: ManuallyDrop::new((make(&gpu)?, gpu)) })
    }

    /// Makes the GPU current on this thread.
    pub fn enter(&mut self) -> Result<(&Gpu, &mut T)> {
        let (objects, gpu) = &mut *self.parts;
        gpu.make_current().map(|()| (&*gpu, objects))
    }
}

impl<T> Deref for ContextBound<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.parts.0
    }
}

impl<T> Drop for ContextBound<T> {
    fn drop(&mut self) {
        // Freeing memory waits for the stream. If that is stuck or the device is lost, leak rather than hang.
        if self.enter().and_then(|(gpu, _)| gpu.synchronise("finish")).is_ok() {
            let _guard = CAPTURE_OR_TEARDOWN.lock().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: the parts are not used again.
            unsafe { ManuallyDrop::drop(&mut self.parts) };
        }
    }
}
