//! Fills the Hugging Face cache with one commit of a model.
//!
//! The cache has the layout and the locks of Hugging Face's own clients, so the two share their downloads.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::checksum;
use super::client::{Client, Failure, RemoteFile};
use super::settings::Hub;
use crate::error::{Error, Result};
use crate::model::{CONFIG, Config, PREPROCESSOR, Source, TOKENIZER, WEIGHTS};

/// The model that scores views unless another is named.
pub const DEFAULT_MODEL: &str = "google/siglip-base-patch16-224";
pub const DEFAULT_REVISION: &str = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed";

/// How far the download of one file has come.
#[derive(Clone, Copy, Debug)]
pub struct DownloadProgress<'a> {
    /// The file's name in the model's repository.
    pub file: &'a str,
    /// Bytes on disk so far.
    pub done: u64,
    /// The file's size in bytes.
    pub total: u64,
}

impl Hub {
    /// The folder of a complete copy of the model.
    pub fn snapshot(&self, model: &str, progress: &mut dyn FnMut(DownloadProgress)) -> Result<PathBuf> {
        let pinned = match model {
            DEFAULT_MODEL => Some(DEFAULT_REVISION.to_owned()),
            _ => fs::read_to_string(self.repository(model).join("refs/main")).ok(),
        };
        let commit = self.fetch(model, pinned.as_deref().map(str::trim), CONFIG, progress)?;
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
        progress: &mut dyn FnMut(DownloadProgress),
    ) -> Result<String> {
        let repository = self.repository(model);
        let cached = commit.map(|commit| (commit, repository.join("snapshots").join(commit).join(file)));
        if let Some((commit, path)) = cached.filter(|(_, path)| path.exists()) {
            match checksum::verify(&path) {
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
            let lock = File::create(ensure_folder(lock)?.join(format!("{}.lock", remote.etag)))?;
            lock.lock()?;

            let blob = ensure_folder(repository.join("blobs"))?.join(&remote.etag);
            if !blob.exists() || !remote.matches(&blob)? {
                let partial = blob.with_extension("incomplete");
                client.download(&remote, &partial, &mut |done| {
                    progress(DownloadProgress { file, done, total: remote.size })
                })?;
                fs::rename(partial, &blob)?;
            }
            checksum::mark_verified(&blob);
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
fn ensure_folder(folder: PathBuf) -> io::Result<PathBuf> {
    fs::create_dir_all(&folder).map(|()| folder)
}

/// Links a downloaded file into its commit's snapshot.
fn link(repository: &Path, remote: &RemoteFile, file: &str, is_main: bool) -> io::Result<()> {
    let entry = ensure_folder(repository.join("snapshots").join(&remote.commit))?.join(file);
    // A link whose file had been deleted works again by now.
    if !entry.exists() {
        std::os::unix::fs::symlink(Path::new("../../blobs").join(&remote.etag), entry)?;
    }
    if is_main {
        let temporary = repository.join("main.incomplete");
        fs::write(&temporary, &remote.commit)?;
        fs::rename(temporary, ensure_folder(repository.join("refs"))?.join("main"))?;
    }
    Ok(())
}
