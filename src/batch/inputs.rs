//! From the inputs of a run to its assets.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};

use xxhash_rust::xxh3::xxh3_64;

use super::lane::Message;
use super::manifest::Asset;
use super::record::{ErrorClass, Record};
use crate::Error;
use crate::scene::MODEL_EXTENSIONS;

/// One of several equal shares of the assets. An asset's share follows from its id alone, on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    pub(super) fn holds(self, id: &str) -> bool {
        xxh3_64(id.as_bytes()) % self.count == self.index
    }
}

impl std::str::FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| shard.index < shard.count)
            .ok_or_else(|| Error::Usage("give I/N, with I from 0 to N-1, such as 0/4".into()))
    }
}

/// What a lane is given.
pub enum Item {
    /// It `counts` unless it was listed before.
    Asset { asset: Box<Asset>, counts: bool },
    /// Something that cannot be an asset.
    Refused(Box<Record>),
}

enum Source {
    File(Box<Asset>),
    Refused(Box<Record>),
    Manifest(PathBuf, String),
    StandardInput,
}

/// The inputs, listed and read as far as that cannot block.
pub struct Sources(Vec<Source>);

impl Sources {
    /// Folders are searched for models, except in the `output` folder.
    pub fn open(inputs: &[PathBuf], output: &Path) -> Result<Self, Error> {
        let (mut sources, mut seen, output) = (Vec::new(), HashSet::new(), output.canonicalize().ok());
        let has_extension = |path: &Path, known: &[&str]| {
            path.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
        };
        for input in inputs {
            if input.as_os_str() == "-" {
                sources.push(Source::StandardInput);
            } else if input.is_dir() {
                // Hidden files and __MACOSX are what copying and unpacking leave behind.
                let is_upload = |entry: &walkdir::DirEntry| {
                    let name = entry.file_name().as_encoded_bytes();
                    let is_output =
                        || entry.file_type().is_dir() && entry.path().canonicalize().ok() == output && output.is_some();
                    entry.depth() == 0 || !(name.starts_with(b".") || name == b"__MACOSX" || is_output())
                };
                for entry in walkdir::WalkDir::new(input).sort_by_file_name().into_iter().filter_entry(is_upload) {
                    match entry {
                        Ok(entry) if entry.depth() > 0 && entry.path_is_symlink() && entry.path().is_dir() => {
                            let id = Asset::of_file(entry.path(), None).id;
                            let error =
                                format!("{id}: a link to a folder is not followed; name it as an input of its own");
                            sources.push(Source::Refused(Box::new(
                                Record::new(&id, &id).failing(ErrorClass::Manifest, error),
                            )));
                        }
                        Ok(entry) if entry.path().is_dir() || !has_extension(entry.path(), &MODEL_EXTENSIONS) => {}
                        Ok(entry) => {
                            sources.push(Source::File(Box::new(Asset::of_file(entry.path(), entry.path().parent()))))
                        }
                        Err(error) => {
                            let id = Asset::of_file(error.path().unwrap_or(input), None).id;
                            sources.push(Source::Refused(Box::new(
                                Record::new(&id, &id).failing(ErrorClass::Manifest, error),
                            )));
                        }
                    }
                }
            } else if has_extension(input, &["jsonl", "ndjson"]) {
                sources.push(Source::Manifest(input.clone(), crate::text::read(input)?));
            } else if let Some(cause) = input.metadata().err().filter(|_| !has_extension(input, &MODEL_EXTENSIONS)) {
                return Err(Error::unreadable(input, cause));
            } else {
                sources.push(Source::File(Box::new(Asset::of_file(input, None))));
            }
        }
        sources.retain(|source| if let Source::File(asset) = source { seen.insert(asset.id.clone()) } else { true });
        match (sources.is_empty(), inputs.first()) {
            (true, Some(input)) => {
                Err(Error::input(input, format!("holds no model; those end in .{}", MODEL_EXTENSIONS.join(", ."))))
            }
            _ => Ok(Self(sources)),
        }
    }

    /// Lists the assets on a thread of its own, so that work starts before standard input ends.
    pub fn stream(self, shard: Option<Shard>, messages: Sender<Message>) -> Receiver<Item> {
        let (items, queue) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lister = Lister { shard, seen: HashMap::new(), items, messages };
            for source in self.0 {
                match source {
                    Source::File(asset) => lister.list(*asset, None),
                    Source::Refused(record) => lister.refuse(*record),
                    Source::Manifest(path, text) => lister.read(&path, text.lines().map(str::to_owned)),
                    Source::StandardInput => {
                        let lines = std::io::stdin().lock().split(b'\n').map_while(Result::ok);
                        lister.read(Path::new("-"), lines.map(|line| encoding_rs::UTF_8.decode(&line).0.into_owned()));
                    }
                }
            }
        });
        queue
    }
}

/// Sending fails only once the run has ended.
struct Lister {
    shard: Option<Shard>,
    /// A hash of each id's asset.
    seen: HashMap<String, u64>,
    items: Sender<Item>,
    messages: Sender<Message>,
}

impl Lister {
    fn read(&mut self, manifest: &Path, lines: impl Iterator<Item = String>) {
        for (line, number) in lines.zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let place = format!("{}, line {number}", manifest.display());
            match Asset::parse(&line, manifest.parent().unwrap_or(manifest)) {
                Ok(asset) => self.list(asset, Some(&place)),
                Err(cause) => {
                    let (id, class) = match Asset::id_in(&line).filter(|id| !self.seen.contains_key(id)) {
                        Some(id) => (id, ErrorClass::Settings),
                        None => (place.clone(), ErrorClass::Manifest),
                    };
                    self.seen.insert(id.clone(), 0);
                    self.refuse(Record::new(&id, &place).failing(class, format!("{place}: {cause}")));
                }
            }
        }
    }

    fn list(&mut self, asset: Asset, place: Option<&str>) {
        let (hash, counts) = (xxh3_64(format!("{asset:?}").as_bytes()), !self.seen.contains_key(&asset.id));
        if *self.seen.entry(asset.id.clone()).or_insert(hash) != hash {
            let place = place.map_or_else(|| format!("{}, again", asset.id), str::to_owned);
            let error = format!("{place}: the id {:?} is already another asset's; give each its own", asset.id);
            return self.refuse(Record::new(&place, &asset.label).failing(ErrorClass::Manifest, error));
        }
        if self.shard.is_none_or(|shard| shard.holds(&asset.id)) {
            let _ = counts.then(|| self.messages.send(Message::Listed));
            let _ = self.items.send(Item::Asset { asset: Box::new(asset), counts });
        }
    }

    fn refuse(&mut self, record: Record) {
        if self.shard.is_none_or(|shard| shard.holds(&record.id)) {
            let _ = self.messages.send(Message::Listed);
            let _ = self.items.send(Item::Refused(Box::new(record)));
        }
    }
}
