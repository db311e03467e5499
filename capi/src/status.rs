//! Status codes and messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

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

/// For [`bv_message`].
pub(crate) fn set_message(message: &str) {
    let _ = MESSAGE.try_with(|kept| kept.replace(c_text(message)));
}
