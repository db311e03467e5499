//! Every failure, sorted by who can fix it.

use std::io;
use std::path::{Path, PathBuf};

use crate::{inference, renderer, scene};

/// Who can fix a failure. The command line's exit status is the discriminant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ErrorKind {
    /// An input could not be processed, here or anywhere.
    Input = 1,
    /// The request is wrong.
    Usage = 2,
    /// This machine cannot do the job; another might.
    Machine = 3,
}

/// A failure. Each message is one line, with the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum Error {
    #[error(transparent)]
    Scene(#[from] scene::LoadError),
    #[error(transparent)]
    Renderer(#[from] renderer::Error),
    #[error(transparent)]
    Inference(#[from] inference::Error),
    #[error("{}: {problem}", path.display())]
    Input { path: PathBuf, problem: String },
    #[error("every view of the scene came out blank; check that its materials are not fully transparent")]
    Blank,
    #[error("every view was of one colour, or was not drawn; check that the renderer has its world loaded and lit")]
    Undrawn,
    #[error("the job was cancelled")]
    Cancelled,
    #[error("{0}")]
    Network(String),
    #[error("no window can be opened: {0}")]
    Display(String),
    #[cfg(feature = "stream")]
    #[error(transparent)]
    Stream(#[from] belvedere_stream::Error),
    #[error("no thread can be started ({0}); raise the limit on processes, or use fewer threads")]
    Thread(String),
    #[error("{0}")]
    Usage(String),
    #[error("{message}")]
    Worker { kind: ErrorKind, message: String },
    #[error("a GPU is required, but {0}")]
    NoGpu(String),
    #[error("{0}")]
    NoDevice(String),
    #[error("CUDA read other tiles than Vulkan drew; run `belvedere check hand-off`, and update the driver")]
    HandOff,
    #[error("{}: cannot be written ({source}); free some space, or name a folder that you can write to", path.display())]
    Output { path: PathBuf, source: io::Error },
}

impl Error {
    /// Who can fix it.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Scene(scene::LoadError { cause: scene::Error::InvalidOption(_), .. }) => ErrorKind::Usage,
            Self::Scene(_) | Self::Input { .. } | Self::Blank | Self::Undrawn => ErrorKind::Input,
            Self::Worker { kind, .. } => *kind,
            Self::Usage(_) | Self::Cancelled | Self::Renderer(renderer::Error::Import(_)) => ErrorKind::Usage,
            Self::Network(_) | Self::Display(_) | Self::Thread(_) | Self::NoDevice(_) | Self::HandOff => {
                ErrorKind::Machine
            }
            #[cfg(feature = "stream")]
            Self::Stream(error) => {
                if error.is_usage() {
                    ErrorKind::Usage
                } else {
                    ErrorKind::Machine
                }
            }
            Self::Inference(error) if error.kind() == inference::ErrorKind::Usage => ErrorKind::Usage,
            Self::Inference(_) | Self::Renderer(_) | Self::NoGpu(_) | Self::Output { .. } => ErrorKind::Machine,
        }
    }

    /// An input at `path` cannot be processed.
    pub fn input(path: &Path, problem: impl Into<String>) -> Self {
        Self::Input { path: path.into(), problem: problem.into() }
    }

    /// An input at `path` cannot be read.
    pub fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::input(path, format!("cannot be read ({cause}); check the path and its permissions"))
    }
}
