//! A zip archive as an asset's root. Nothing is unpacked to disk.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{Cursor, Read, Seek};
use std::path::Path;

use zip::ZipArchive;

use super::lookup::Lookup;
use super::names::{decode_name, fold_name, legacy_match};
use crate::load::detect::file_kind::{has_extension, without_gz};
use crate::load::detect::foreign;
use crate::load::file::read_head;
use crate::{Error, FileKind, MODEL_EXTENSIONS, limits};

trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

/// Archives within the archive that are opened.
const MAX_NESTED_ARCHIVES: usize = 16;
/// USD layers that are read to find which is the root, and the size of each.
const MAX_ROOT_LAYERS: usize = 1000;
const MAX_ROOT_LAYER_BYTES: u64 = 128 << 10;
const USD_LAYERS: [&str; 3] = ["usd", "usdc", "usda"];

#[derive(Clone, Copy)]
struct Entry {
    archive: usize,
    index: usize,
    size: u64,
}

#[derive(Default)]
pub struct Archive {
    archives: Vec<ZipArchive<Box<dyn Seekable>>>,
    entries: BTreeMap<String, Entry>,
    by_folded_path: HashMap<String, Entry>,
    by_folded_name: HashMap<String, Entry>,
    /// The model's folder in the archive.
    start: String,
    unpacked_bytes: u64,
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::Damaged(format!("its zip archive is truncated or corrupt: {error}"))
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The place of a model's format in the order of preference.
fn format_rank(name: &str) -> Option<usize> {
    let name = without_gz(Path::new(name));
    // A stage's root may be in any of its formats.
    let name = if has_extension(name, USD_LAYERS) { Path::new("layer.usd") } else { name };
    MODEL_EXTENSIONS.iter().position(|&known| has_extension(name, [known]))
}

/// Whether a model's format needs a cargo feature that is off.
fn is_left_out_of_build(name: &str) -> bool {
    let name = without_gz(Path::new(name));
    !cfg!(feature = "usd") && has_extension(name, USD_LAYERS.into_iter().chain(["usdz"]))
        || !cfg!(feature = "step") && has_extension(name, ["step", "stp", "stpz", "p21"])
}

impl Archive {
    /// With nothing unpacked.
    pub fn list(file: impl Read + Seek + 'static) -> Result<Self, Error> {
        let mut archive = Self::default();
        archive.add(Box::new(file), "").map(|()| archive)
    }

    /// It opens the archives within, if it has no other model, or not the one that is `wanted`.
    pub fn new(file: impl Read + Seek + 'static, wanted: Option<&str>) -> Result<Self, Error> {
        let mut archive = Self::list(file)?;
        // Asset sites wrap the author's own archives in theirs, often with the textures in one of their own.
        let (inner, others): (Vec<String>, Vec<String>) =
            archive.models().cloned().partition(|name| has_extension(name, ["zip"]));
        if others.is_empty() || wanted.is_some_and(|wanted| archive.named(wanted).is_none()) {
            for name in inner.iter().take(MAX_NESTED_ARCHIVES) {
                let entry = archive.entries.remove(name).expect("it was listed");
                let bytes = archive.unpack(entry)?;
                archive.add(Box::new(Cursor::new(bytes)), parent(name))?;
            }
        }
        Ok(archive)
    }

    fn add(&mut self, reader: Box<dyn Seekable>, folder: &str) -> Result<(), Error> {
        let mut zip = ZipArchive::new(reader).map_err(damaged)?;
        limits::ARCHIVE_ENTRIES.check((self.entries.len() + zip.len()) as u64)?;
        for index in 0..zip.len() {
            let file = zip.by_index_raw(index).map_err(damaged)?;
            let name = file.name().unwrap_or_else(|_| String::from_utf8_lossy(file.name_raw())).replace('\\', "/");
            let is_macos_metadata = name.starts_with("__MACOSX/") || file_name(&name).starts_with("._");
            let Some(name) = join(folder, &name).filter(|_| file.is_file() && !is_macos_metadata) else { continue };
            let entry = Entry { archive: self.archives.len(), index, size: file.size() };
            self.by_folded_path.entry(fold_name(&name)).or_insert(entry);
            self.by_folded_name.entry(fold_name(file_name(&name))).or_insert(entry);
            if str::from_utf8(file.name_raw()).is_err() {
                let bytes = fold_name(file_name(&decode_name(file.name_raw())));
                self.by_folded_name.entry(bytes).or_insert(entry);
            }
            self.entries.insert(name, entry);
        }
        self.archives.push(zip);
        Ok(())
    }

    fn models(&self) -> impl Iterator<Item = &String> {
        self.entries.keys().filter(|name| format_rank(name).is_some())
    }

    /// The model of a 3MF, USDZ, ZAE or SOG package, whose other entries are its parts.
    pub fn package_root(&mut self, archive_name: &str) -> Option<String> {
        let first_layer = self.entries.iter().filter(|(name, _)| has_extension(name, USD_LAYERS));
        let first_layer = first_layer.min_by_key(|(_, entry)| entry.index).map(|(name, entry)| (name.clone(), *entry));
        if let Some((name, entry)) = first_layer {
            let is_stored = |file: zip::read::ZipFile<_>| file.compression() == zip::CompressionMethod::Stored;
            let has_only_usd = self.models().all(|name| has_extension(name, USD_LAYERS.into_iter().chain(["usdz"])));
            let is_usdz =
                has_only_usd && entry.index == 0 && self.archives[entry.archive].by_index_raw(0).is_ok_and(is_stored);
            return (is_usdz || has_extension(archive_name, ["usdz"])).then_some(name);
        }

        // The indexes of 3MF and ZAE have the root's path between quotes or tags.
        for (index, extension) in [("_rels/.rels", "model"), ("manifest.xml", "dae")] {
            let Some(text) = self.by_folded_path.get(index).copied().and_then(|entry| self.unpack(entry).ok()) else {
                continue;
            };
            let text = String::from_utf8_lossy(&text);
            let paths = text.split(['"', '\'', '<', '>', '#']).filter(|part| has_extension(part.trim(), [extension]));
            let root = paths.filter_map(|path| join("", path.trim())).find(|path| self.entries.contains_key(path));
            if root.is_some() {
                return root;
            }
        }
        let has_splat_images = self.by_folded_name.contains_key("means_l.webp") || has_extension(archive_name, ["sog"]);
        let is_root = |name: &&String| {
            fold_name(name).ends_with("3d/3dmodel.model") || has_splat_images && file_name(name) == "meta.json"
        };
        self.entries.keys().find(is_root).filter(|_| self.models().next().is_none()).cloned()
    }

    /// The path of the model that is `wanted`, or else of the one in the best format, the largest and the first by
    /// name. Side files are then found from its folder.
    pub fn choose(&mut self, wanted: Option<&str>) -> Result<String, Error> {
        let name = match wanted {
            Some(wanted) => self.named(wanted).ok_or_else(|| Error::no_such("entry", wanted, self.models()))?,
            None => self.best_model()?,
        };
        self.start = parent(&name).into();
        Ok(name)
    }

    /// The entry with this path, or else with this file name.
    fn named(&self, wanted: &str) -> Option<String> {
        let wanted = wanted.replace('\\', "/");
        let by_path = self.entries.get_key_value(&wanted).map(|entry| entry.0);
        by_path.or_else(|| self.entries.keys().find(|name| file_name(name) == wanted)).cloned()
    }

    fn best_model(&mut self) -> Result<String, Error> {
        // Binary layers are not searched, but those that a stage refers to mostly lie below its root.
        let referred = self.referred_layers();
        let place_in_stage = |name: &str| {
            has_extension(name, USD_LAYERS).then(|| (referred.contains(file_name(name)), name.matches('/').count()))
        };
        let rank = |name: &&String| {
            (is_left_out_of_build(name), format_rank(name), place_in_stage(name), Reverse(self.entries[*name].size))
        };
        let empty = Error::NotAModel { found: "a zip archive with no model", fix: "pack the model with it" };
        let refusal = || self.others("").find_map(|name| foreign::refusal(name, &[])).unwrap_or(empty);
        self.models().min_by_key(rank).cloned().ok_or_else(refusal)
    }

    /// The file names between the at signs of small USD layers.
    fn referred_layers(&mut self) -> HashSet<String> {
        let is_small_layer =
            |(name, entry): &(&String, &Entry)| has_extension(name, USD_LAYERS) && entry.size <= MAX_ROOT_LAYER_BYTES;
        let layers: Vec<Entry> =
            self.entries.iter().filter(is_small_layer).map(|layer| *layer.1).take(MAX_ROOT_LAYERS).collect();
        let mut names = HashSet::new();
        for text in layers.into_iter().filter_map(|layer| self.unpack(layer).ok()) {
            names.extend(
                String::from_utf8_lossy(&text).split('@').skip(1).step_by(2).map(|path| file_name(path).to_owned()),
            );
        }
        names
    }

    /// The models and archives besides the `chosen` one, in any format.
    pub fn others<'a>(&'a self, chosen: &'a str) -> impl Iterator<Item = &'a String> {
        let is_other_layer = move |name: &str| {
            has_extension(chosen, USD_LAYERS) && has_extension(name, USD_LAYERS) && parent(name) != parent(chosen)
        };
        self.entries
            .keys()
            .filter(move |name| *name != chosen && FileKind::of_name(name).is_some() && !is_other_layer(name))
    }

    /// The first bytes of the `chosen` model, and its unpacked length.
    pub fn head_and_length(&mut self, chosen: &str) -> Result<(Vec<u8>, u64), Error> {
        let entry = self.entries[chosen];
        Ok((read_head(self.open(entry)?).map_err(damaged)?, entry.size))
    }

    pub fn unpack_model(&mut self, chosen: &str) -> Result<Vec<u8>, Error> {
        self.unpack(self.entries[chosen])
    }

    pub fn read(&mut self, name: &str) -> Lookup<Result<Vec<u8>, Error>> {
        let start = if name.starts_with('/') { "" } else { &self.start };
        let Some(path) = join(start, name) else { return Lookup::Outside };

        let in_legacy_encoding =
            || legacy_match(&fold_name(name), self.by_folded_name.iter().map(|(name, entry)| (name.as_str(), entry)));
        // A bare file name may lie anywhere.
        let found = self
            .entries
            .get(&path)
            .or(self.by_folded_path.get(&fold_name(&path)))
            .or(self.by_folded_name.get(&fold_name(name)));
        match found.or_else(in_legacy_encoding) {
            Some(&entry) => Lookup::Found(self.unpack(entry)),
            None => Lookup::Missing,
        }
    }

    fn open(&mut self, entry: Entry) -> Result<impl Read, Error> {
        limits::FILE_BYTES.check(self.unpacked_bytes.saturating_add(entry.size))?;
        let file = self.archives[entry.archive].by_index(entry.index).map_err(damaged)?;
        limits::check_unpacked(file.compressed_size(), entry.size)?;
        Ok(file)
    }

    fn unpack(&mut self, entry: Entry) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        // One byte more, so that the checksum is reached and a false size is noticed.
        self.open(entry)?.take(entry.size + 1).read_to_end(&mut bytes).map_err(damaged)?;
        self.unpacked_bytes += entry.size;
        if bytes.len() as u64 == entry.size { Ok(bytes) } else { Err(damaged("an entry's size is wrong")) }
    }
}

/// `name` from `folder`, without `.` and `..`; `None` if it climbs out of the archive.
fn join(folder: &str, name: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
