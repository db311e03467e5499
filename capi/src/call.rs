//! The body of every call: no panic crosses it, and a failure leaves its message.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::status::{BV_ERROR_INTERNAL, BV_OK, BvStatus, Failure, Result, set_message, usage};

thread_local! {
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

fn is_our_thread() -> bool {
    std::thread::current().name().is_some_and(|name| name.starts_with("belvedere-"))
}

/// Runs the body of a call.
pub(crate) fn call(body: impl FnOnce() -> Result) -> BvStatus {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        // A static library shares the hook with any other Rust in the program, whose panics are not ours to hide.
        let theirs = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_IN_CALL.get() && !is_our_thread() {
                theirs(panic);
            }
        }));
    });
    let body = || {
        if is_our_thread() { Err(usage("no call may be made from a queue's lock or a pass's command")) } else { body() }
    };
    let outer = IS_IN_CALL.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure(
            BV_ERROR_INTERNAL,
            format!("Belvedere has a bug ({}); please report it", text.unwrap_or("a panic")),
        ))
    });
    IS_IN_CALL.set(outer);
    let Err(Failure(status, message)) = outcome else { return BV_OK };
    set_message(&message);
    status
}

/// Runs the body of a call that makes a handle, which is null if it fails.
pub(crate) unsafe fn create<T>(handle: *mut *mut T, body: impl FnOnce() -> Result<T>) -> BvStatus {
    call(|| {
        let handle = crate::input::output(handle, std::ptr::null_mut(), "the place for the handle")?;
        *handle = Box::into_raw(Box::new(body()?));
        Ok(())
    })
}

pub(crate) unsafe fn destroy<T>(handle: *mut T) {
    call(|| {
        drop((!handle.is_null()).then(|| Box::from_raw(handle)));
        Ok(())
    });
}
