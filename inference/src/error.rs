//! Everything that can go wrong, each as one line with its cause and its fix.

use std::path::{Path, PathBuf};

/// The result of a fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Whether the request or the machine caused an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request is wrong, and would fail on any machine.
    Usage,
    /// This machine cannot do the job, though another might.
    Machine,
}

/// Why a model could not be found, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error("model {0:?} is neither a path nor a hub id; give a folder or an id of the form owner/name")]
    UnknownModel(String),
    #[error("the hub has no {file} for {model}, or refuses access; check the id, or give a folder with the model")]
    NotOnHub { model: String, file: String },
    #[error(
        "{model} is not in the cache and HF_HUB_OFFLINE is set; \
         run `belvedere download` with a network, or give a folder with the model"
    )]
    Offline { model: String },
    #[error("{model} is not in the cache; run `belvedere download`, allow downloads, or give a folder with the model")]
    NotCached { model: String },
    #[error("cannot download {model}: {cause}; check the network and HF_ENDPOINT, or give a folder with the model")]
    Network { model: String, cause: String },
    #[error("cannot keep weights in {}: {cause}; set HF_HOME to a writable folder with free space", .folder.display())]
    Cache { folder: PathBuf, cause: String },
    #[error("cannot read {}: {cause}; restore the file, or delete it and download the model again", .path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "cannot use the model in {}: {cause}; give a SigLIP or a ViT classifier, \
         as a folder with config.json and model.safetensors, or PanoTree's .pth.tar", .path.display()
    )]
    Unsupported { path: PathBuf, cause: String },
    #[error("cannot use the head {}: {cause}; `belvedere train` makes one", .path.display())]
    BadHead { path: PathBuf, cause: String },
    #[error(
        "the head was trained on {trained_on}, whose weights are not those of {model}; use that model, or train again"
    )]
    HeadOfAnotherModel { trained_on: String, model: String },
    #[error("a trained head takes the place of prompts; drop one or the other")]
    PromptsWithHead,
    #[error("{model} takes no prompts; drop the prompts or use a SigLIP model")]
    PromptsWithClassifier { model: String },
    #[error("the prompt {0:?} has no words; describe the view in plain text")]
    EmptyPrompt(String),
    #[error("no NVIDIA driver is installed (libcuda.so.1 did not load); install one to score on a GPU")]
    NoDriver,
    #[error("{library} was not found; run `pip install {package}`, or name its folder in BELVEDERE_CUDA_LIBS")]
    MissingLibrary { library: &'static str, package: &'static str },
    #[error("CUDA cannot be used: {cause}; {fix}")]
    CudaUnusable { cause: String, fix: &'static str },
    #[error("the GPU ran out of memory; close other programs that use it, or choose another with --device")]
    CudaOutOfMemory,
    #[error("CUDA failed to {action}: {cause}; check the GPU with `belvedere doctor`, or score on the CPU")]
    Cuda { action: &'static str, cause: String },
}

impl Error {
    /// Whether the request or the machine is at fault.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::UnknownModel(_)
            | Self::Unsupported { .. }
            | Self::PromptsWithClassifier { .. }
            | Self::BadHead { .. }
            | Self::HeadOfAnotherModel { .. }
            | Self::PromptsWithHead
            | Self::EmptyPrompt(_) => ErrorKind::Usage,
            _ => ErrorKind::Machine,
        }
    }

    /// True when the machine has no NVIDIA driver at all, which needs no warning.
    pub fn is_no_driver(&self) -> bool {
        matches!(self, Self::NoDriver)
    }

    pub(crate) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), cause: one_line(cause) }
    }
}

/// Another library's message with its line breaks removed.
pub(crate) fn one_line(message: impl ToString) -> String {
    message.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}
