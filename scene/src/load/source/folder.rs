//! Side files in a folder on disk.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::lookup::Lookup;
use super::names::{decode_name, fold_name, legacy_match};
use super::neighbours::Neighbours;
use crate::Error;
use crate::load::file::open_file;

pub struct Folder<'a> {
    /// Where relative references start. Canonical.
    start: PathBuf,
    /// Nothing outside this is read. Canonical.
    root: PathBuf,
    /// The asset, if its folder may hold other users' files.
    upload: Option<(PathBuf, &'a mut Neighbours)>,
    /// Every path inside the root that a reference led to, whether it exists and was read or not.
    pub tried: BTreeSet<PathBuf>,
}

impl<'a> Folder<'a> {
    /// For the side files of `asset`, confined to `root` or else to the asset's folder. There it reads none of its
    /// `neighbours`'.
    pub fn new(asset: &Path, root: Option<&Path>, neighbours: Option<&'a mut Neighbours>) -> Result<Self, Error> {
        let start = std::path::absolute(asset)?.parent().unwrap_or(asset).canonicalize()?;
        let upload = neighbours
            .filter(|_| root.is_none())
            .map(|known| (start.join(asset.file_name().unwrap_or_default()), known));
        let unusable =
            |_| Error::InvalidOption("the asset root does not exist; name a folder that holds the scene".into());
        let root = root.map_or(Ok(start.clone()), Path::canonicalize).map_err(unusable)?;
        Ok(Self { root, start, upload, tried: BTreeSet::new() })
    }

    pub fn read(&mut self, name: &str) -> Lookup<Result<Vec<u8>, Error>> {
        let read = |path: &Path| {
            let mut bytes = Vec::new();
            open_file(path)?.0.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let lookup = self.locate(Path::new(name));
        if !matches!(lookup, Lookup::Outside | Lookup::OtherUpload) {
            self.tried.insert(self.start.join(name));
        }
        match lookup {
            Lookup::Found(path) => {
                self.tried.insert(path.clone());
                Lookup::Found(read(&path))
            }
            Lookup::Missing => Lookup::Missing,
            Lookup::Outside => Lookup::Outside,
            Lookup::OtherUpload => Lookup::OtherUpload,
        }
    }

    /// Follows a name from the asset's folder, accepting another spelling where the exact one is absent.
    fn locate(&mut self, name: &Path) -> Lookup<PathBuf> {
        let mut path = self.start.clone();
        for component in name.components() {
            let exact = path.join(component);
            path = match component {
                Component::Normal(part) if path.starts_with(&self.root) && !exact.exists() => {
                    find_other_spelling(&path, part).unwrap_or(exact)
                }
                _ => exact,
            };
            // Resolving each step, links included, means that no folder outside the root is ever listed.
            match path.canonicalize() {
                Ok(real) => path = real,
                Err(_) if path.starts_with(&self.root) => return Lookup::Missing,
                Err(_) => return Lookup::Outside,
            }
            if self
                .upload
                .as_mut()
                .is_some_and(|(upload, neighbours)| neighbours.belongs_to_other_upload(upload, &path))
            {
                self.tried.insert(path);
                return Lookup::OtherUpload;
            }
        }
        match path.starts_with(&self.root) {
            true if path.is_file() => Lookup::Found(path),
            true => Lookup::Missing,
            false => Lookup::Outside,
        }
    }
}

/// The entry of `folder` that has `name` in another letter case or encoding.
fn find_other_spelling(folder: &Path, name: &OsStr) -> Option<PathBuf> {
    let wanted = fold_name(&name.to_string_lossy());
    let entries = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name());
    let entries: Vec<_> = entries.map(|name| (fold_name(&decode_name(name.as_encoded_bytes())), name)).collect();
    let entries = || entries.iter().map(|(folded, name)| (folded.as_str(), name));
    let found = match wanted.contains(char::REPLACEMENT_CHARACTER) {
        true => None,
        false => entries().filter(|entry| entry.0 == wanted).map(|entry| entry.1).min(),
    };
    found.or_else(|| legacy_match(&wanted, entries())).map(|name| folder.join(name))
}
