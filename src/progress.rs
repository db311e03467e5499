//! What a long job reports while it works.

/// One report. Those of a kind come in a run, with `done` rising to at most `total`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the variants document their fields")]
pub enum Progress<'a> {
    /// Bytes of one of the model's files.
    Downloading { file: &'a str, done: u64, total: u64 },
    /// Views scored, and the best score so far.
    Searching { done: u64, total: u64, best: f32 },
    /// Image files embedded.
    Embedding { done: u64, total: u64 },
    /// A batch's assets, of which some needed no work. The total grows while standard input lasts.
    Shooting { done: u64, total: u64, skipped: u64 },
    /// Pictures rendered.
    Rendering { done: u64, total: u64 },
}
