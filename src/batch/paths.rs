//! Paths and files as the parts of a batch need them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A path in JSON, where its bytes are not always text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum JsonPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl JsonPath {
    pub fn new(path: PathBuf) -> Self {
        path.into_os_string().into_string().map_or_else(|bytes| Self::Bytes(bytes.into_vec()), Self::Text)
    }

    pub fn path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => OsString::from_vec(bytes.clone()).into(),
        }
    }
}

/// A path as an id.
pub fn to_id(path: &Path) -> String {
    let plain: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    // Two names that differ only in bytes that are not text must stay two.
    let parts = plain.as_os_str().as_encoded_bytes().utf8_chunks();
    parts.map(|part| format!("{}{}", part.valid(), part.invalid().escape_ascii())).collect()
}

/// The one path of a file, however it was spelt: absolute, with links resolved in as many of its folders as exist.
///
/// A link that is the file itself stays, since its side files lie beside the link.
pub fn locate(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve = |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    path.ancestors().skip(1).find_map(resolve).unwrap_or(path)
}

/// Where the relative path `way` leads from `folder`, in which there is no link.
pub fn resolve_from(folder: &Path, way: &Path) -> PathBuf {
    let mut path = folder.to_owned();
    for part in way.components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            _ => path.push(part),
        }
    }
    path
}

/// The relative path from `folder` to `path`. Both are absolute.
pub fn relative(folder: &Path, path: &Path) -> PathBuf {
    pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.into())
}

/// Writes one of a batch's hidden files, so that a reader finds the old one or the new one.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    draft.write_all(content)?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
