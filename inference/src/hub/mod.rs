//! Finds a model's files: in a folder, in the Hugging Face cache, or on the hub.
//!
//! The cache has the layout and the locks of Hugging Face's own clients, so the two share their downloads.

mod checksum;
mod client;
mod settings;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use self::client::{Client, Failure, Remote};
use self::settings::Hub;
use crate::error::{Error, Result};
use crate::model::{Bytes, CONFIG, Config, Model, PREPROCESSOR, Source, TOKENIZER, WEIGHTS};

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

/// A model whose files are on this machine, or in memory.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    name: String,
    pub(crate) source: Source,
}

impl ModelFiles {
    /// Finds a model by path or hub id, downloading whatever a later offline run would miss.
    ///
    /// A path wins over an id of the same spelling. With a warm cache there is no network call.
    pub fn locate(id_or_path: &str, progress: &mut dyn FnMut(Download)) -> Result<Self> {
        Self::find(id_or_path, || Hub::from_env()?.snapshot(id_or_path, progress))
    }

    /// The same with no network call, so a hub id must be in the cache.
    pub fn local(id_or_path: &str) -> Result<Self> {
        let cached = || Hub { offline: true, ..Hub::from_env()? }.snapshot(id_or_path, &mut |_| {});
        Self::find(id_or_path, cached).map_err(|error| match error {
            Error::Offline { model } => Error::NotCached { model },
            other => other,
        })
    }

    fn find(id_or_path: &str, from_hub: impl FnOnce() -> Result<PathBuf>) -> Result<Self> {
        let path = if Path::new(id_or_path).exists() {
            refuse_corrupt(&Path::new(id_or_path).join(WEIGHTS))?;
            PathBuf::from(id_or_path)
        } else if is_hub_id(id_or_path) {
            from_hub()?
        } else {
            return Err(Error::UnknownModel(id_or_path.to_owned()));
        };
        Ok(Self { name: id_or_path.to_owned(), source: Source::on_disk(path) })
    }

    /// A model's folder in memory: config.json and model.safetensors, with any preprocessor_config.json and
    /// tokenizer.json. The contents are not copied.
    pub fn in_memory(name: &str, files: impl IntoIterator<Item = (String, Bytes)>) -> Self {
        Self { name: name.into(), source: Source { path: name.into(), memory: Some(files.into_iter().collect()) } }
    }

    /// The folder that holds config.json and model.safetensors, or the file of a PyTorch checkpoint. For a model in
    /// memory, its name.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// About how many weights its image tower has.
    pub fn parameters(&self) -> Result<u64> {
        let encoder = Model::open(&self.source)?.image.encoder;
        Ok((encoder.blocks.len() * encoder.shape.width * (4 * encoder.shape.width + 2 * encoder.shape.hidden)) as u64)
    }

    /// Tells these weights from any others.
    pub fn fingerprint(&self) -> Result<u64> {
        Ok(Model::open(&self.source)?.fingerprint)
    }

    /// The id or path that the model was asked for by.
    pub fn name(&self) -> &str {
        &self.name
    }
}

fn is_hub_id(text: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}

fn refuse_corrupt(path: &Path) -> Result<()> {
    match checksum::is_corrupt(path) {
        true => Err(Error::damaged(path, "it does not match its published checksum")),
        false => Ok(()),
    }
}

impl Hub {
    /// The folder of a complete copy of the model.
    fn snapshot(&self, model: &str, progress: &mut dyn FnMut(Download)) -> Result<PathBuf> {
        let known = match model {
            DEFAULT_MODEL => Some(DEFAULT_REVISION.to_owned()),
            _ => fs::read_to_string(self.repository(model).join("refs/main")).ok(),
        };
        let commit = self.fetch(model, known.as_deref().map(str::trim), CONFIG, progress)?;
        let folder = self.repository(model).join("snapshots").join(&commit);
        let files: &[&str] = match Config::read(&Source::on_disk(folder.clone()))? {
            Config::Siglip(_) => &[PREPROCESSOR, TOKENIZER, WEIGHTS],
            Config::Transformers(_) => &[PREPROCESSOR, WEIGHTS],
            Config::Timm(_) => &[WEIGHTS],
        };
        // These come from the config's commit, even if the branch has moved since.
        for file in files {
            self.fetch(model, Some(&commit), file, progress)?;
        }
        Ok(folder)
    }

    fn repository(&self, model: &str) -> PathBuf {
        self.cache.join(format!("models--{}", model.replace('/', "--")))
    }

    /// Makes sure that the cache has a file of `commit`, or else of the main branch, and returns its commit.
    fn fetch(
        &self,
        model: &str,
        commit: Option<&str>,
        file: &str,
        progress: &mut dyn FnMut(Download),
    ) -> Result<String> {
        let repository = self.repository(model);
        let cached = commit.map(|commit| (commit, repository.join("snapshots").join(commit).join(file)));
        if let Some((commit, path)) = cached.filter(|(_, path)| path.exists()) {
            match refuse_corrupt(&path) {
                // It is fetched again.
                Err(_) if !self.offline => {}
                checked => return checked.map(|()| commit.to_owned()),
            }
        }
        let model = model.to_owned();
        if self.offline {
            return Err(Error::Offline { model });
        }
        let client = Client::new(self);
        let mut download = || {
            let remote = client.describe(&model, commit.unwrap_or("main"), file)?;
            let lock = self.cache.join(".locks").join(repository.file_name().unwrap_or_default());
            // Another process may be fetching the same file. It holds the lock until it is done or dies.
            let lock = File::create(within(lock)?.join(format!("{}.lock", remote.etag)))?;
            lock.lock()?;
            let blob = within(repository.join("blobs"))?.join(&remote.etag);
            if !blob.exists() || !remote.matches(&blob)? {
                let partial = blob.with_extension("incomplete");
                client
                    .download(&remote, &partial, &mut |done| progress(Download { file, done, total: remote.size }))?;
                fs::rename(partial, &blob)?;
            }
            checksum::mark(&blob);
            link(&repository, &remote, file, commit.is_none())?;
            Ok(remote.commit)
        };
        download().map_err(|failure| match failure {
            Failure::Refused => Error::NotOnHub { model, file: file.to_owned() },
            Failure::Network(cause) => Error::Network { model, cause },
            Failure::Disk(error) => Error::Cache { folder: self.cache.clone(), cause: error.to_string() },
        })
    }
}

/// The folder, made if need be.
fn within(folder: PathBuf) -> io::Result<PathBuf> {
    fs::create_dir_all(&folder).map(|()| folder)
}

/// Enters a downloaded file in its commit's snapshot.
fn link(repository: &Path, remote: &Remote, file: &str, is_main: bool) -> io::Result<()> {
    let entry = within(repository.join("snapshots").join(&remote.commit))?.join(file);
    // A link whose file had been deleted works again by now.
    if !entry.exists() {
        std::os::unix::fs::symlink(Path::new("../../blobs").join(&remote.etag), entry)?;
    }
    if is_main {
        let draft = repository.join("main.incomplete");
        fs::write(&draft, &remote.commit)?;
        fs::rename(draft, within(repository.join("refs"))?.join("main"))?;
    }
    Ok(())
}
