//! Finds a model's files: in a folder, in the Hugging Face cache, or on the hub.

mod checksum;
mod client;
mod settings;
mod snapshot;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use snapshot::{DEFAULT_MODEL, DownloadProgress};

use self::settings::Hub;
use crate::error::{Error, Result};
use crate::model::{Bytes, Model, Shape, Source, WEIGHTS};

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
    pub fn locate(id_or_path: &str, progress: &mut dyn FnMut(DownloadProgress)) -> Result<Self> {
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
            checksum::verify(&Path::new(id_or_path).join(WEIGHTS))?;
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
        let Shape { width, hidden, .. } = encoder.shape;
        Ok((encoder.blocks.len() * width * (4 * width + 2 * hidden)) as u64)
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
