//! Where a model's files are: on disk, or in memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::{fmt, fs};

use belvedere_cache::{Key, file_stamp};

use super::checkpoint::{Bytes, Checkpoint};
use crate::error::{Error, Result};

pub const CONFIG: &str = "config.json";
pub const PREPROCESSOR: &str = "preprocessor_config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

/// A model's folder, or its PyTorch checkpoint.
#[derive(Clone)]
pub struct Source {
    /// For files in memory, what messages call their folder.
    pub path: PathBuf,
    pub memory: Option<HashMap<String, Bytes>>,
}

impl Source {
    pub fn on_disk(path: PathBuf) -> Self {
        Self { path, memory: None }
    }

    /// Changes whenever the weights or their settings do.
    pub fn stamp(&self) -> Key {
        let names = [WEIGHTS, CONFIG, PREPROCESSOR];
        match &self.memory {
            Some(files) => Key::new("memory", names.map(|name| files.get(name).map(|bytes| (**bytes).as_ref()))),
            None if self.path.is_dir() => Key::new("folder", names.map(|name| file_stamp(&self.path.join(name)))),
            None => Key::new("file", file_stamp(&self.path)),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.memory.as_ref().map_or_else(|| self.path.join(name).exists(), |files| files.contains_key(name))
    }

    pub fn read(&self, name: &str) -> Result<Cow<'_, [u8]>> {
        match self.in_memory(name)? {
            Some(bytes) => Ok((**bytes).as_ref().into()),
            None => fs::read(self.path.join(name)).map(Cow::from).map_err(|error| self.damaged(name, error)),
        }
    }

    pub fn weights(&self) -> Result<Checkpoint> {
        match self.in_memory(WEIGHTS)? {
            Some(bytes) => Checkpoint::in_memory(&self.path.join(WEIGHTS), bytes.clone()),
            None => Checkpoint::open(&self.path.join(WEIGHTS)),
        }
    }

    pub fn damaged(&self, name: &str, cause: impl ToString) -> Error {
        Error::damaged(&self.path.join(name), cause)
    }

    fn in_memory(&self, name: &str) -> Result<Option<&Bytes>> {
        let missing = || Error::Unsupported { path: self.path.clone(), cause: format!("it has no {name}") };
        self.memory.as_ref().map(|files| files.get(name).ok_or_else(missing)).transpose()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.path.fmt(formatter)
    }
}
