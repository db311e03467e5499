//! Locks for handles that callbacks may reach again.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;

use crate::status::{Result, usage};

/// A panic is reported to the caller, who may then still use the handle.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a handle whose callbacks could call it again, and would wait for themselves. Other threads take turns.
pub struct NonReentrantMutex<T> {
    value: Mutex<T>,
    holder: Mutex<Option<ThreadId>>,
}

impl<T> NonReentrantMutex<T> {
    pub fn new(value: T) -> Self {
        Self { value: value.into(), holder: Mutex::default() }
    }

    pub fn take(&self, body: impl FnOnce(&mut T) -> Result) -> Result {
        let thread = Some(std::thread::current().id());
        if *lock(&self.holder) == thread {
            return Err(usage("the job is in use by the call that made this callback"));
        }
        let mut value = lock(&self.value);
        *lock(&self.holder) = thread;
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&mut value)));
        *lock(&self.holder) = None;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}
