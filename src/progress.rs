//! What a long job reports while it works.

use crate::Error;
use crate::inference::{Download, ModelFiles};

/// One report. Those of a kind come in a run, with `done` rising to at most `total`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the variants document their fields")]
pub enum Progress<'a> {
    /// Bytes of one of the model's files.
    Downloading { file: &'a str, done: u64, total: u64 },
    /// Views scored, and the best score so far.
    Searching { done: u64, total: u64, best: f32 },
    /// Pictures rendered.
    Rendering { done: u64, total: u64 },
}

/// The files of the model that `name` gives as a folder or a hub id, downloaded if they are not in the cache.
pub fn locate_model(name: &str, progress: &mut dyn FnMut(Progress)) -> Result<ModelFiles, Error> {
    Ok(ModelFiles::locate(name, &mut |Download { file, done, total }| {
        progress(Progress::Downloading { file, done, total })
    })?)
}
