//! Which file each id of an output folder stands for. One file keeps one id however it is spelt, and two never share
//! one.
//!
//! The registry is a hidden file of JSON lines, in which an id's last line counts. An id is entered under a lock before
//! any work on it, so this also holds for runs that are killed, or that share the folder.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::asset_folder;
use super::record::{Record, Records};
use crate::Error;
use crate::batch::paths::{self, JsonPath};

const REGISTRY_FILE: &str = ".belvedere-ids";

/// The file behind an id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// From [`paths::locate`].
    pub file: JsonPath,
    /// A manifest gave the id, which then names the asset wherever its file lies.
    pub is_given: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Line {
    id: String,
    #[serde(flatten)]
    source: Source,
    /// Where the output folder was.
    folder: JsonPath,
}

impl Line {
    /// Where its file is, now that the output is in `folder`. The two may have been moved or copied together.
    fn file(&self, folder: &Path) -> PathBuf {
        let old_file = self.source.file.path();
        let old_folder = self.folder.path();
        if old_folder == folder {
            return old_file;
        }
        let taken_along = paths::resolve_from(folder, &paths::relative(&old_folder, &old_file));
        let has_stayed_behind = old_file.exists() && !old_folder.exists();
        if taken_along.exists() && !has_stayed_behind { taken_along } else { old_file }
    }
}

/// An asset that needs its id.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// The id as the inputs spell it.
    pub id: &'a str,
    pub source: &'a Source,
    /// Whether a result was made from this very content.
    pub is_alike: &'a dyn Fn(&Record) -> bool,
}

pub struct IdRegistry {
    /// With links resolved.
    folder: PathBuf,
    /// Each id's line, and where its file is now.
    lines: HashMap<String, (Line, PathBuf)>,
    /// The ids that were not given, by their files.
    ids: HashMap<PathBuf, String>,
    /// The ids that have a result and no line, by the files that they spell from the current folder.
    unlisted: HashMap<PathBuf, Vec<String>>,
    /// The bytes that have been read.
    length: u64,
}

impl IdRegistry {
    /// That of `folder`, whose links have been resolved and which has these `results`.
    pub fn read(folder: &Path, results: &Records) -> Result<Self, Error> {
        let mut registry = Self {
            folder: folder.into(),
            lines: HashMap::new(),
            ids: HashMap::new(),
            unlisted: HashMap::new(),
            length: 0,
        };
        registry.catch_up().map_err(|cause| Error::unreadable(&folder.join(REGISTRY_FILE), cause))?;
        for id in results.keys().filter(|id| !registry.lines.contains_key(*id)) {
            registry.unlisted.entry(paths::locate(Path::new(id))).or_default().push(id.clone());
        }
        Ok(registry)
    }

    pub fn source(&self, id: &str) -> Option<Source> {
        self.lines.get(id).map(|(line, file)| Source { file: JsonPath::new(file.clone()), ..line.source })
    }

    /// The ids without a line that spell the path of `source`.
    pub fn spellings(&self, source: &Source) -> &[String] {
        self.unlisted.get(&source.file.path()).filter(|_| !source.is_given).map_or(&[], Vec::as_slice)
    }

    /// The id that the asset has here already.
    pub fn find(&self, claim: Claim, results: &Records) -> Option<String> {
        if claim.source.is_given {
            return Some(claim.id.to_owned());
        }
        let file = claim.source.file.path();
        self.ids.get(&file).cloned().or_else(|| {
            let tails = file.ancestors().filter_map(|folder| file.strip_prefix(folder).ok()).skip(1);
            let spellings = [claim.id.to_owned()].into_iter().chain(self.spellings(claim.source).iter().cloned());
            spellings.chain(tails.chain([&*file]).map(paths::to_id)).find(|id| self.stands_for(id, claim, results))
        })
    }

    /// Whether `id` names the same path, or a file that has since moved there.
    fn stands_for(&self, id: &str, claim: Claim, results: &Records) -> bool {
        let file = claim.source.file.path();
        let result = results.get(id).map(Record::last_non_transient);
        let has_moved_from = |old_file: &Path| !old_file.exists() && result.is_some_and(claim.is_alike);
        match (self.lines.get(id), result) {
            (Some((line, known)), _) => paths::locate(known) == file || !line.source.is_given && has_moved_from(known),
            // Only the id says where its file was, and not from which folder.
            (None, Some(result)) => match paths::locate(Path::new(id)) {
                spelt if id == claim.id || spelt == file => result.may_be_of(&file),
                spelt => has_moved_from(&spelt),
            },
            (None, None) => false,
        }
    }

    /// The asset's id, which is entered. If it has none here, that is `preferred`, or else the whole path of its file.
    pub fn claim(&mut self, claim: Claim, preferred: &str, results: &Records) -> Result<String, Error> {
        let folder = self.folder.clone();
        self.enter(claim, preferred, results).map_err(|source| Error::Output { path: folder, source })
    }

    fn enter(&mut self, claim: Claim, preferred: &str, results: &Records) -> io::Result<String> {
        let _lock = asset_folder::lock(&self.folder, "ids")?;
        self.catch_up()?;
        let file = claim.source.file.path();
        let id = self.find(claim, results).unwrap_or_else(|| {
            let whole = paths::to_id(&file);
            let numbered = (2..).map(|number| format!("{whole} ({number})"));
            let mut ids = [preferred.to_owned(), whole.clone()].into_iter().chain(numbered);
            ids.find(|id| !self.lines.contains_key(id) && !results.contains_key(id)).expect("some number is free")
        });
        let line = Line { id: id.clone(), source: claim.source.clone(), folder: JsonPath::new(self.folder.clone()) };
        // A file that is away for a night says nothing new about its id.
        if self.lines.get(&id).is_none_or(|known| known.0 != line && file.exists()) {
            // The first line break ends whatever a killed run left unfinished.
            let text = format!("\n{}\n", serde_json::to_string(&line).expect("a line is plain data"));
            File::options()
                .create(true)
                .append(true)
                .open(self.folder.join(REGISTRY_FILE))?
                .write_all(text.as_bytes())?;
            self.catch_up()?;
        }
        Ok(id)
    }

    /// Reads what has been added since it last did.
    fn catch_up(&mut self) -> io::Result<()> {
        let mut file = match File::open(self.folder.join(REGISTRY_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            other => other?,
        };
        let mut added = Vec::new();
        file.seek(SeekFrom::Start(self.length)).and_then(|_| file.read_to_end(&mut added))?;
        let whole_lines = added.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        self.length += whole_lines as u64;
        for line in added[..whole_lines].split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Line>) {
            let file = line.file(&self.folder);
            if let Some((_, replaced)) = self.lines.get(&line.id)
                && self.ids.get(replaced) == Some(&line.id)
            {
                self.ids.remove(replaced);
            }
            if !line.source.is_given {
                self.ids.insert(file.clone(), line.id.clone());
            }
            self.lines.insert(line.id.clone(), (line, file));
        }
        Ok(())
    }
}
