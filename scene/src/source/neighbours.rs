//! Which of the files in and below an upload's folder belong to another upload.
//!
//! It goes by the file system alone, so that every shard and every way of naming an upload gets the same answer.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::names::fold;
use crate::FileKind;

/// What has been learnt about the folders round some uploads.
#[derive(Default)]
pub struct Neighbours {
    /// The names of the models that lie directly in a folder.
    beside: HashMap<PathBuf, HashSet<String>>,
    /// Whose a folder is.
    owners: HashMap<PathBuf, Owner>,
}

/// By the models in and below a folder.
#[derive(PartialEq)]
enum Owner {
    Nobody,
    /// All have this name.
    Model(String),
    Several,
}

impl Neighbours {
    /// Whether `path` belongs to another upload than `model`. Links must have been resolved in `path`, and in the model's folder.
    ///
    /// It does if it lies in a subfolder that holds another model, or if it or its subfolder is named after another model.
    pub fn is_foreign(&mut self, model: &Path, path: &Path) -> bool {
        let (Some(home), own_name) = (model.parent(), model_name(model)) else { return false };
        let Some(entry) = path.strip_prefix(home).ok().and_then(|inside| inside.iter().next()) else { return false };
        let (entry, name) = (home.join(entry), fold(&entry.to_string_lossy()));
        if entry.is_dir() {
            let is_foreign = match self.owners.entry(entry).or_insert_with_key(|folder| owner(folder)) {
                Owner::Nobody => false,
                // Strangers' models often have one name, such as scene.gltf, so the name alone shows nothing.
                Owner::Model(other) => *other != own_name || !names_a_format(&name),
                Owner::Several => true,
            };
            if is_foreign {
                return true;
            }
        }
        let beside = self.beside.entry(home.into()).or_insert_with_key(|home| models_in(home));
        // In a kit, wall_corner.obj may use wall.png.
        let namesake = beginnings(&name).find(|beginning| beside.contains(*beginning));
        namesake.is_some_and(|namesake| beginnings(&own_name).all(|own| own != namesake))
    }
}

fn model_name(path: &Path) -> String {
    fold(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// `name` and its beginnings that end with a word, the longest first.
fn beginnings(name: &str) -> impl Iterator<Item = &str> {
    [name].into_iter().chain(name.rmatch_indices(|c: char| !c.is_alphanumeric()).map(|(end, _)| &name[..end]))
}

/// As `obj`, `glTF-Binary` and `source` do.
fn names_a_format(folder: &str) -> bool {
    let is_format = |word| word == "source" || FileKind::of_name(format!("model.{word}")).is_some();
    folder.split(|c: char| !c.is_alphanumeric()).next().is_some_and(is_format)
}

fn is_model(entry: &walkdir::DirEntry) -> bool {
    let is_litter = entry.file_name().as_encoded_bytes().starts_with(b"._");
    !entry.file_type().is_dir() && !is_litter && FileKind::of_file(entry.path()).is_some()
}

fn models_in(folder: &Path) -> HashSet<String> {
    let entries = WalkDir::new(folder).max_depth(1).into_iter().flatten();
    entries.filter(is_model).map(|entry| model_name(entry.path())).collect()
}

fn owner(folder: &Path) -> Owner {
    let mut owner = Owner::Nobody;
    for entry in WalkDir::new(folder) {
        // What cannot be listed may hold anything.
        let Ok(entry) = entry else { return Owner::Several };
        if is_model(&entry) {
            let found = Owner::Model(model_name(entry.path()));
            if owner != Owner::Nobody && owner != found {
                return Owner::Several;
            }
            owner = found;
        }
    }
    owner
}
