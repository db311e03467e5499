//! Reports progress to the caller.

use std::ffi::c_void;

use belvedere::Progress;

use crate::input::UserData;

/// `done` and `total` count bytes.
pub const BV_STAGE_DOWNLOADING: u32 = 0;
/// They count scored views.
pub const BV_STAGE_SEARCHING: u32 = 1;
/// They count pictures.
pub const BV_STAGE_RENDERING: u32 = 2;

/// `stage` is a BV_STAGE_ value. Returning anything but zero cancels the job.
pub type BvProgressCallback = Option<unsafe extern "C" fn(user: *mut c_void, stage: u32, done: u64, total: u64) -> i32>;

/// Says whether to cancel.
pub(crate) fn report(callback: BvProgressCallback, user: UserData, progress: Progress) -> bool {
    let (stage, done, total) = match progress {
        Progress::Downloading { done, total, .. } => (BV_STAGE_DOWNLOADING, done, total),
        Progress::Searching { done, total, .. } => (BV_STAGE_SEARCHING, done, total),
        Progress::Rendering { done, total } => (BV_STAGE_RENDERING, done, total),
        Progress::Embedding { .. } | Progress::Shooting { .. } => return false,
    };
    // SAFETY: the caller gave the function and its argument together.
    callback.is_some_and(|callback| unsafe { callback(user.0, stage, done, total) } != 0)
}
