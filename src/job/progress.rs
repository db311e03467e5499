//! What a long job reports while it works.

/// One report. Those of a kind come in a run, with `done` rising to at most `total`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the variants document their fields")]
pub enum Progress<'a> {
    /// Bytes of one of the model's files.
    Downloading { file: &'a str, done: u64, total: u64 },
    /// Views scored, and the best score so far. The last report has the first shot's score.
    Searching { done: u64, total: u64, best: f32 },
    /// Image files embedded.
    Embedding { done: u64, total: u64 },
    /// A batch's assets, of which some needed no work. The total grows while standard input lasts.
    Shooting { done: u64, total: u64, skipped: u64 },
    /// Pictures rendered. The total grows by a clip's frames once those are known.
    Rendering { done: u64, total: u64 },
}

impl Progress<'_> {
    /// Without the name that it may borrow, and that name.
    pub(crate) fn detach(self) -> (Progress<'static>, String) {
        match self {
            Self::Downloading { file, done, total } => (Progress::Downloading { file: "", done, total }, file.into()),
            Self::Searching { done, total, best } => (Progress::Searching { done, total, best }, String::new()),
            Self::Embedding { done, total } => (Progress::Embedding { done, total }, String::new()),
            Self::Shooting { done, total, skipped } => (Progress::Shooting { done, total, skipped }, String::new()),
            Self::Rendering { done, total } => (Progress::Rendering { done, total }, String::new()),
        }
    }
}

impl Progress<'static> {
    pub(crate) fn attach(self, file: &str) -> Progress<'_> {
        if let Self::Downloading { done, total, .. } = self {
            Progress::Downloading { file, done, total }
        } else {
            self
        }
    }
}
