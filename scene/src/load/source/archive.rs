//! A zip archive as an asset's root. Nothing is unpacked to disk.

use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Read, Seek};

use zip::ZipArchive;

use super::lookup::Lookup;
use super::names::{fold_name, legacy_match};
use crate::load::file::read_head;
use crate::{Error, FileKind, MODEL_EXTENSIONS, limits};

trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

/// Archives within the archive that are opened.
const MAX_NESTED_ARCHIVES: usize = 16;
/// Entries up to this size may have any compression ratio.
const MAX_UNCHECKED_ENTRY_BYTES: u64 = 64 << 20;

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
    MODEL_EXTENSIONS
        .iter()
        .position(|known| name.rsplit_once('.').is_some_and(|parts| parts.1.eq_ignore_ascii_case(known)))
}

impl Archive {
    /// With nothing unpacked.
    pub fn list(file: std::fs::File) -> Result<Self, Error> {
        let mut archive = Self::default();
        archive.add(Box::new(std::io::BufReader::new(file)), "").map(|()| archive)
    }

    pub fn new(file: std::fs::File) -> Result<Self, Error> {
        let mut archive = Self::list(file)?;
        // Asset sites wrap the author's own archives in theirs, often with the textures in one of their own.
        let inner: Vec<String> = archive.models().cloned().collect();
        if inner.iter().all(|name| name.to_lowercase().ends_with(".zip")) {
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
            self.entries.insert(name, entry);
        }
        self.archives.push(zip);
        Ok(())
    }

    fn models(&self) -> impl Iterator<Item = &String> {
        self.entries.keys().filter(|name| format_rank(name).is_some())
    }

    /// The path of the model that is `wanted`, or else of the one in the best format, the largest and the first by
    /// name. Side files are then found from its folder.
    pub fn choose(&mut self, wanted: Option<&str>) -> Result<String, Error> {
        let name = match wanted.map(|wanted| wanted.replace('\\', "/")) {
            None => {
                let best =
                    self.models().min_by_key(|name| (format_rank(name), std::cmp::Reverse(self.entries[*name].size)));
                let (found, fix) = match self.others("").next() {
                    Some(_) => ("a zip archive of files in other formats", crate::error::EXPORT),
                    None => ("a zip archive with no model", "pack the model with it"),
                };
                best.cloned().ok_or(Error::NotAModel { found, fix })?
            }
            Some(wanted) if self.entries.contains_key(&wanted) => wanted,
            Some(wanted) => {
                let named = self.entries.keys().find(|name| file_name(name) == wanted).cloned();
                named.ok_or_else(|| Error::no_such("entry", &wanted, self.models()))?
            }
        };
        self.start = parent(&name).into();
        Ok(name)
    }

    /// The models and archives besides the `chosen` one, in any format.
    pub fn others(&self, chosen: &str) -> impl Iterator<Item = &String> {
        self.entries.keys().filter(move |name| *name != chosen && FileKind::of_name(name).is_some())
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
        let Some(path) = join(&self.start, name) else { return Lookup::Outside };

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
        if entry.size > MAX_UNCHECKED_ENTRY_BYTES {
            limits::ARCHIVE_EXPANSION.check(entry.size / file.compressed_size().max(1))?;
        }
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
