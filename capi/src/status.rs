//! Status codes and messages, and the wall that no panic crosses.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use belvedere::{Error, ErrorKind, renderer, scene};

/// BV_OK or a BV_ERROR_ value.
pub type BvStatus = i32;
pub const BV_OK: BvStatus = 0;
/// A file or a scene cannot be used, here or anywhere.
pub const BV_ERROR_INPUT: BvStatus = 1;
/// The call is wrong.
pub const BV_ERROR_USAGE: BvStatus = 2;
/// This machine cannot do the job, though another might.
pub const BV_ERROR_MACHINE: BvStatus = 3;
/// A limit on memory was reached.
pub const BV_ERROR_MEMORY: BvStatus = 4;
pub const BV_ERROR_CANCELLED: BvStatus = 5;
/// A bug in Belvedere. The handles that the call was given can still be destroyed.
pub const BV_ERROR_INTERNAL: BvStatus = 6;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone)]
pub(crate) struct Failure(pub BvStatus, pub String);

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) fn usage(message: impl Into<String>) -> Failure {
    Failure(BV_ERROR_USAGE, message.into())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match (&error, error.kind()) {
            (Error::Cancelled, _) => BV_ERROR_CANCELLED,
            (Error::Renderer(renderer::Error::OutOfMemory), _) => BV_ERROR_MEMORY,
            (_, ErrorKind::Input) => BV_ERROR_INPUT,
            (_, ErrorKind::Usage) => BV_ERROR_USAGE,
            (_, ErrorKind::Machine) => BV_ERROR_MACHINE,
        };
        Self(status, error.to_string())
    }
}

impl From<renderer::Error> for Failure {
    fn from(error: renderer::Error) -> Self {
        Error::from(error).into()
    }
}

/// From a builder, whose input is no file.
impl From<scene::Error> for Failure {
    fn from(error: scene::Error) -> Self {
        match error {
            scene::Error::Damaged(cause) => usage(cause),
            scene::Error::NoGeometry => {
                Self(BV_ERROR_INPUT, "the scene has nothing to draw; add a visible instance".into())
            }
            other => Self(BV_ERROR_INPUT, format!("the scene cannot be built: {other}")),
        }
    }
}

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace(char::is_control, " ")).unwrap_or_default()
}

/// Why this thread's last failed call failed, as one line of UTF-8. It is never null, and lasts until the thread's next
/// failure.
#[unsafe(no_mangle)]
pub extern "C" fn bv_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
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
    let _ = MESSAGE.try_with(|kept| kept.replace(c_text(&message)));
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
