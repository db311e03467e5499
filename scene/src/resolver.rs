//! Finds the bytes behind a reference in a file. Only the asset's own folder is read, and never the network.

use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use crate::{Error, limits};

pub(crate) struct Resolver {
    /// Where relative references start. Canonical.
    folder: PathBuf,
    /// Nothing outside this is read. Canonical.
    root: PathBuf,
}

/// Reads a regular file of an acceptable size. A pipe or a device could block or never end.
pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        let found = if metadata.is_dir() { "a folder" } else { "a pipe or a device" };
        return Err(Error::Foreign { found, fix: "name a .glb or .gltf file" });
    }
    limits::FILE_BYTES.check(metadata.len())?;
    Ok(std::fs::read(path)?)
}

impl Resolver {
    /// A resolver for the side files of `asset`, confined to `root` or else to the asset's folder.
    pub fn new(asset: &Path, root: Option<&Path>) -> Result<Self, Error> {
        let folder = std::path::absolute(asset)?.parent().unwrap_or(asset).canonicalize()?;
        Ok(Self { root: root.map_or(Ok(folder.clone()), Path::canonicalize)?, folder })
    }

    /// The content of a data URI or a side file.
    pub fn read(&self, reference: &str) -> Result<Vec<u8>, Error> {
        if let Some(data) = reference.strip_prefix("data:") {
            let payload = data.split_once(";base64,").map(|parts| parts.1.trim_end_matches('='));
            let bytes = payload.and_then(|payload| STANDARD_NO_PAD.decode(payload).ok());
            return bytes.ok_or_else(|| Error::Damaged("a data URI is not valid base64".into()));
        }
        let fail = |problem: &str| Error::SideFile { name: reference.into(), problem: problem.into() };
        // The exact name first, then what authoring tools mean by it: escapes decoded, and Windows separators.
        let decoded = percent_decode_str(reference).decode_utf8_lossy().replace('\\', "/");
        let spellings = [reference.replace('\\', "/"), decoded];
        let mut outside = reference.contains("://");
        // An author's absolute path is of no use here, but its tail often names a file that came along.
        let tails = spellings.iter().flat_map(|name| name.match_indices('/').map(|(at, _)| &name[at + 1..]));
        for name in [reference].into_iter().chain(spellings.iter().map(String::as_str)).chain(tails) {
            match self.locate(Path::new(name)) {
                Place::Found(path) => return read_file(&path).map_err(|error| fail(&error.to_string())),
                Place::Outside => outside = true,
                Place::Missing => {}
            }
        }
        Err(fail(match outside {
            true => {
                "lies outside the scene's folder; move it inside, or name a folder that holds both with --asset-root"
            }
            false => "is missing; put it beside the scene",
        }))
    }

    /// Follows a name from the asset's folder, accepting another letter case where the exact one is absent.
    fn locate(&self, name: &Path) -> Place {
        let mut path = self.folder.clone();
        for component in name.components() {
            let exact = path.join(component);
            path = match component {
                Component::Normal(part) if path.starts_with(&self.root) && !exact.exists() => {
                    let wanted = part.to_string_lossy().to_lowercase();
                    let entries = path.read_dir().into_iter().flatten().flatten();
                    let matching = entries.filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == wanted);
                    matching.map(|entry| entry.path()).min().unwrap_or(exact)
                }
                _ => exact,
            };
            // Resolving each step, links included, means that no folder outside the root is ever listed.
            match path.canonicalize() {
                Ok(real) => path = real,
                Err(_) if path.starts_with(&self.root) => return Place::Missing,
                Err(_) => return Place::Outside,
            }
        }
        match path.starts_with(&self.root) {
            true if path.is_file() => Place::Found(path),
            true => Place::Missing,
            false => Place::Outside,
        }
    }
}

enum Place {
    Found(PathBuf),
    Missing,
    Outside,
}
