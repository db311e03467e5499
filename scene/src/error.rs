//! The errors that stop a scene from loading.

use std::path::PathBuf;

/// Why a scene cannot be built. Each message gives the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum Error {
    #[error("cannot be read ({0}); check the path and its permissions")]
    Unreadable(#[from] std::io::Error),
    #[error("the file is empty; copy or export it again")]
    Empty,
    #[error("this is {found}, not a model that can be read; {fix}")]
    NotAModel { found: &'static str, fix: &'static str },
    #[error("the file is truncated ({what} needs {expected} bytes and has {actual}); copy or export it again")]
    Truncated { what: String, expected: u64, actual: u64 },
    #[error("the file is damaged ({0}); export it again")]
    Damaged(String),
    #[error("it needs {0}, which is not supported; export it as glTF 2.0 without that")]
    Unsupported(String),
    #[error("it needs the side file {name:?}, which {problem}")]
    SideFile { name: String, problem: String },
    #[error("{0}")]
    InvalidOption(String),
    #[error("it has no geometry to draw; check that the export included the meshes")]
    NoGeometry,
    #[error("it has at least {amount} {what}, and the limit is {max}; simplify the scene")]
    Limit { what: &'static str, amount: u64, max: u64 },
}

impl Error {
    /// A list stops before the count that its header gives.
    pub(crate) fn short_list(what: &str, declared: u64, found: u64) -> Self {
        Self::Damaged(format!("it is truncated: its header counts {declared} {what}, and {found} follow"))
    }

    /// The user asked for a part that the file does not have.
    pub(crate) fn no_such(what: &str, wanted: &str, known: impl Iterator<Item: AsRef<str>>) -> Self {
        const MAX_LISTED: usize = 20;
        let known: Vec<String> = known.take(MAX_LISTED).map(|name| format!("{:?}", name.as_ref())).collect();
        let fix =
            if known.is_empty() { "leave that choice out".into() } else { format!("choose from {}", known.join(", ")) };
        Self::InvalidOption(format!("it has no {what} {wanted:?}; {fix}"))
    }
}

/// An [`Error`] with the file that caused it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    /// The file as the caller named it.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Error,
    /// As [`crate::Scene::side_files`], up to the failure.
    pub side_files: Vec<PathBuf>,
}

/// Looks up an index that came from a file.
pub(crate) fn indexed<'a, T>(items: &'a [T], index: usize, what: &str) -> Result<&'a T, Error> {
    items.get(index).ok_or_else(|| Error::Damaged(format!("{what} {index} is named, but there are {}", items.len())))
}
