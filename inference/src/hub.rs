//! Finds a model's files: in a folder, in the Hugging Face cache, or on the hub.

use std::env;
use std::path::{self, Path, PathBuf};

use hf_hub::api::Progress;
use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo, RepoType};

use crate::error::{Error, Result, one_line};
use crate::model::{CONFIG, Config, PREPROCESSOR, TOKENIZER, WEIGHTS};

/// The model that scores views unless another is named.
pub const DEFAULT_MODEL: &str = "google/siglip-base-patch16-224";
const DEFAULT_REVISION: &str = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed";

/// How far the download of one file has come.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// The file's name in the model's repository.
    pub file: &'a str,
    /// Bytes on disk so far.
    pub done: u64,
    /// The file's size in bytes.
    pub total: u64,
}

/// A model whose files are on this machine.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    name: String,
    folder: PathBuf,
}

impl ModelFiles {
    /// Finds a model by folder or hub id, downloading whatever a later offline run would miss.
    ///
    /// A folder wins over an id of the same spelling. With a warm cache there is no network call.
    pub fn locate(id_or_folder: &str, progress: &mut dyn FnMut(Download)) -> Result<Self> {
        let folder = if Path::new(id_or_folder).is_dir() {
            PathBuf::from(id_or_folder)
        } else if is_hub_id(id_or_folder) {
            Hub::from_env()?.snapshot(id_or_folder, progress)?
        } else {
            return Err(Error::UnknownModel(id_or_folder.to_owned()));
        };
        Ok(Self { name: id_or_folder.to_owned(), folder })
    }

    /// The folder that holds config.json and model.safetensors.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The id or folder that the model was asked for by.
    pub fn name(&self) -> &str {
        &self.name
    }
}

fn is_hub_id(text: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) && !Path::new(text).exists()
}

/// Where hub files come from and where they are kept.
struct Hub {
    cache: PathBuf,
    endpoint: Option<String>,
    offline: bool,
}

impl Hub {
    /// Reads the variables that Hugging Face's own clients read, with the same precedence.
    fn from_env() -> Result<Self> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let folder = |name| variable(name).map(PathBuf::from);
        let cache = folder("HF_HUB_CACHE")
            .or_else(|| Some(folder("HF_HOME")?.join("hub")))
            .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .or_else(|| Some(env::home_dir()?.join(".cache/huggingface/hub")))
            .and_then(|cache| path::absolute(cache).ok())
            .ok_or_else(|| Error::Cache { folder: "~/.cache".into(), cause: "there is no home folder".into() })?;
        let offline = variable("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()));
        Ok(Self { cache, endpoint: variable("HF_ENDPOINT"), offline })
    }

    /// The folder of a complete copy of the model.
    fn snapshot(&self, model: &str, progress: &mut dyn FnMut(Download)) -> Result<PathBuf> {
        let at = |revision: &str| Repo::with_revision(model.to_owned(), RepoType::Model, revision.to_owned());
        let repo = at(if model == DEFAULT_MODEL { DEFAULT_REVISION } else { "main" });
        let mut config = self.file(&repo, CONFIG, progress)?;
        config.pop();
        let folder = config;

        // The other files come from the same commit, even if the branch has moved since.
        let repo = at(&folder.file_name().unwrap_or_default().to_string_lossy());
        let files: &[&str] = match Config::read(&folder)? {
            Config::Siglip(_) => &[PREPROCESSOR, TOKENIZER, WEIGHTS],
            Config::Transformers(_) => &[PREPROCESSOR, WEIGHTS],
            Config::Timm(_) => &[WEIGHTS],
        };
        for file in files {
            self.file(&repo, file, progress)?;
        }
        Ok(folder)
    }

    fn file(&self, repo: &Repo, file: &str, progress: &mut dyn FnMut(Download)) -> Result<PathBuf> {
        // Python's client writes no ref for a commit, so look for the snapshot itself first.
        let by_commit = self.cache.join(repo.folder_name()).join("snapshots").join(repo.revision()).join(file);
        let cache = Cache::new(self.cache.clone());
        if let Some(path) = by_commit.exists().then_some(by_commit).or_else(|| cache.repo(repo.clone()).get(file)) {
            return Ok(path);
        }
        if self.offline {
            return Err(Error::Offline { model: repo.url() });
        }
        let mut builder = ApiBuilder::from_cache(cache).with_retries(3);
        if let Some(endpoint) = &self.endpoint {
            builder = builder.with_endpoint(endpoint.trim_end_matches('/').to_owned());
        }
        let reporter = Reporter { progress, state: Download { file, done: 0, total: 0 } };
        match builder.build().and_then(|api| api.repo(repo.clone()).download_with_progress(file, reporter)) {
            // Another process is fetching this file, and the client has already waited some seconds for it.
            Err(ApiError::LockAcquisition(_)) => self.file(repo, file, progress),
            result => result.map_err(|error| self.explain(error, repo.url(), file)),
        }
    }

    fn explain(&self, error: ApiError, model: String, file: &str) -> Error {
        use std::io::ErrorKind::*;
        match error {
            ApiError::TooManyRetries(last) => self.explain(*last, model, file),
            ApiError::RequestError(error) => match *error {
                ureq::Error::Status(401 | 403 | 404, _) => Error::NotOnHub { model, file: file.to_owned() },
                ureq::Error::Status(status, _) => Error::Network { model, cause: format!("HTTP status {status}") },
                ureq::Error::Transport(error) => {
                    let detail = std::error::Error::source(&error).map_or(String::new(), |cause| format!(" ({cause})"));
                    Error::Network { model, cause: one_line(format!("{}{detail}", error.kind())) }
                }
            },
            ApiError::IoError(error)
                if matches!(
                    error.kind(),
                    PermissionDenied | ReadOnlyFilesystem | StorageFull | QuotaExceeded | NotADirectory | NotFound
                ) =>
            {
                Error::Cache { folder: self.cache.clone(), cause: error.to_string() }
            }
            other => Error::Network { model, cause: one_line(other) },
        }
    }
}

/// Turns the client's increments into running totals.
struct Reporter<'a> {
    progress: &'a mut dyn FnMut(Download),
    state: Download<'a>,
}

impl Progress for Reporter<'_> {
    fn init(&mut self, size: usize, _: &str) {
        (self.state.done, self.state.total) = (0, size as u64);
    }

    fn update(&mut self, size: usize) {
        self.state.done += size as u64;
        (self.progress)(self.state);
    }

    fn finish(&mut self) {}
}

#[cfg(test)]
mod tests;
