//! Which of the files in and below an upload's folder belong to another upload.
//!
//! It goes by the file system alone, so that every shard and every way of naming an upload gets the same answer.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use walkdir::WalkDir;

use super::archive::Archive;
use super::names::fold_name;
use crate::FileKind;
use crate::load::detect::file_kind::without_gz;

/// A folder with fewer entries is quick to list again.
const MIN_CACHED_ENTRIES: usize = 64;
/// A folder with more models is no other format of one.
const MAX_FORMATS: usize = 8;
/// How the hidden files in Belvedere's output folders start.
const OUTPUT_FILE_PREFIX: &[u8] = b".belvedere";

/// Tells an upload's own files from other uploads'. It caches the large folders that it has listed, until they change.
#[derive(Default)]
pub struct Neighbours {
    /// By a folder, and whether the folders in it were listed too.
    listings: HashMap<(PathBuf, bool), Arc<Listing>>,
}

/// The uploads in a folder.
#[derive(Default)]
struct Listing {
    /// The names of those that may have side files, which archives do not.
    names: HashSet<String>,
    /// In a whole tree, all of them, unless it `is_off_limits`.
    uploads: Vec<PathBuf>,
    /// The tree holds many uploads, or pictures of some, or cannot be listed.
    is_off_limits: bool,
    /// Each folder that was listed, with the time of its last change.
    folders: Vec<(PathBuf, Option<SystemTime>)>,
    entries: usize,
}

impl Neighbours {
    /// Whether `path` belongs to another upload than `model`. Links must have been resolved in `path`, and in the
    /// model's folder.
    ///
    /// It does if it lies in a subfolder that holds another model, or if it or a folder on its way is named after
    /// another model.
    pub fn belongs_to_other_upload(&mut self, model: &Path, path: &Path) -> bool {
        let Some(model_folder) = model.parent() else { return false };
        let Ok(relative) = path.strip_prefix(model_folder) else { return false };
        let Some(entry) = relative.iter().next().map(|first| model_folder.join(first)) else { return false };
        let own_name = model_name(model);

        let is_other_upload = match entry.is_dir() {
            true => {
                let tree = self.listing(&entry, true);
                tree.is_off_limits || !tree.uploads.iter().all(|upload| is_other_format(&own_name, &entry, upload))
            }
            false => FileKind::of_name(&entry).is_some() && model_name(&entry) != own_name,
        };
        is_other_upload || {
            let siblings = self.listing(model_folder, false);
            relative.iter().map(|part| fold_name(&part.to_string_lossy())).any(|name| {
                // In a kit, wall_corner.obj may use wall.png.
                let namesake = word_prefixes(&name).find(|prefix| siblings.names.contains(*prefix));
                namesake.is_some_and(|namesake| word_prefixes(&own_name).all(|own| own != namesake))
            })
        }
    }

    fn listing(&mut self, folder: &Path, recursive: bool) -> Arc<Listing> {
        let key = (folder.to_owned(), recursive);
        let is_current =
            |known: &Arc<Listing>| known.folders.iter().all(|(folder, time)| modified_time(folder) == *time);
        let listing = self.listings.remove(&key).filter(is_current).unwrap_or_else(|| list(folder, recursive).into());
        if listing.entries >= MIN_CACHED_ENTRIES {
            self.listings.insert(key, listing.clone());
        }
        listing
    }
}

fn modified_time(folder: &Path) -> Option<SystemTime> {
    folder.metadata().and_then(|found| found.modified()).ok()
}

fn list(folder: &Path, recursive: bool) -> Listing {
    let mut listing = Listing { folders: vec![(folder.into(), modified_time(folder))], ..Listing::default() };
    for entry in WalkDir::new(folder).min_depth(1).max_depth(if recursive { usize::MAX } else { 1 }) {
        listing.entries += 1;
        let Some(entry) =
            entry.ok().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(OUTPUT_FILE_PREFIX))
        else {
            listing.is_off_limits = true;
            continue;
        };
        let path = entry.path();
        let is_macos_metadata = entry.file_name().as_encoded_bytes().starts_with(b"._");
        if entry.file_type().is_dir() {
            listing.folders.extend(recursive.then(|| (path.into(), modified_time(path))));
        } else if let Some(kind) = FileKind::of_file(path).filter(|_| !is_macos_metadata) {
            let is_zip = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
            listing.names.extend((kind != FileKind::OtherArchive && !is_zip).then(|| model_name(path)));
            listing.uploads.extend((recursive && !(is_zip && holds_no_model(path))).then(|| path.into()));
        }
        listing.is_off_limits |= listing.uploads.len() > MAX_FORMATS;
        if recursive && listing.is_off_limits {
            break;
        }
    }
    listing
}

/// As an archive of textures does.
fn holds_no_model(zip: &Path) -> bool {
    zip.is_file()
        && File::open(zip).is_ok_and(|file| {
            Archive::list(BufReader::new(file)).is_ok_and(|archive| archive.others("").next().is_none())
        })
}

fn model_name(path: &Path) -> String {
    fold_name(&without_gz(path).file_stem().unwrap_or_default().to_string_lossy())
}

/// `name` and its prefixes that end with a word, the longest first.
fn word_prefixes(name: &str) -> impl Iterator<Item = &str> {
    [name].into_iter().chain(name.rmatch_indices(|c: char| !c.is_alphanumeric()).map(|(end, _)| &name[..end]))
}

/// Whether `upload` in `folder` is the model called `name`, as obj/chair.obj and source/chair.blend are chair.gltf.
/// Different users' models often have one name, such as scene.gltf, so that alone shows nothing.
fn is_other_format(name: &str, folder: &Path, upload: &Path) -> bool {
    let folder = folder.file_name().unwrap_or_default();
    let names_format = upload.extension().is_some_and(|extension| folder.eq_ignore_ascii_case(extension));
    model_name(upload) == name && (names_format || folder.eq_ignore_ascii_case("source"))
}
