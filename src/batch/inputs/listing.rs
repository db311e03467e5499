//! Lists what the inputs of a run name: models, folders of them, and manifests.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};

use super::choices::{Choice, Choices};
use super::manifest::Asset;
use super::queue::{Item, QueueWriter, RESULTS_AS_INPUT, is_result};
use crate::batch::messages::Message;
use crate::batch::paths;
use crate::batch::results::record::{ErrorClass, Record};
use crate::batch::shard::Shard;
use crate::input::text;
use crate::scene::{FileKind, MODEL_EXTENSIONS, Warning};
use crate::{Error, warning_code};

pub const EMPTY_MANIFEST: &str = "is empty, and names no asset; give it a line for each";

enum Input {
    File(Box<Asset>),
    Refused(Box<Record>),
    Manifest(PathBuf, String),
    Stdin,
}

/// The inputs, listed and read as far as that cannot block.
#[derive(Default)]
pub struct Inputs {
    inputs: Vec<Input>,
    /// The files among them.
    files: HashSet<PathBuf>,
    /// About what gave no asset.
    pub warnings: Vec<Warning>,
}

impl Inputs {
    /// Folders are searched for models, except in the `output` folder.
    pub fn open(inputs: &[PathBuf], output: &Path) -> Result<Self, Error> {
        let mut found = Self::default();
        let mut empty = Vec::new();
        for input in inputs {
            let is_manifest =
                |extension: &OsStr| ["jsonl", "ndjson"].iter().any(|known| extension.eq_ignore_ascii_case(known));
            if input.as_os_str() == "-" {
                found.inputs.push(Input::Stdin);
            } else if input.is_dir() {
                if found.add_folder(input, output) == 0 {
                    empty.push(Error::input(
                        input,
                        format!("holds no model; those end in .{}", MODEL_EXTENSIONS.join(", .")),
                    ));
                }
            } else if input.extension().is_some_and(is_manifest) {
                let text = text::read(input)?;
                match text.lines().find(|line| !line.trim().is_empty()) {
                    None => empty.push(Error::input(input, EMPTY_MANIFEST)),
                    Some(first) if is_result(first) => {
                        return Err(Error::Usage(format!("{}: {RESULTS_AS_INPUT}", input.display())));
                    }
                    Some(_) => found.inputs.push(Input::Manifest(input.clone(), text)),
                }
            } else if let Some(cause) = input.metadata().err().filter(|_| FileKind::of_name(input).is_none()) {
                return Err(Error::unreadable(input, cause));
            } else {
                found.add_file(input, None);
            }
        }
        if found.inputs.is_empty() && !empty.is_empty() {
            return Err(empty.swap_remove(0));
        }
        found.warnings.extend(empty.iter().map(|error| Warning::new(warning_code::EMPTY_INPUT, error.to_string())));
        Ok(found)
    }

    fn add_file(&mut self, path: &Path, within: Option<&Path>) {
        let asset = Asset::of_file(path, within);
        if self.files.insert(asset.source.file.path()) {
            self.inputs.push(Input::File(Box::new(asset)));
        }
    }

    fn refuse(&mut self, path: &Path, error: impl ToString) {
        let id = paths::to_id(path);
        self.inputs.push(Input::Refused(Box::new(Record::new(&id, &id).failing(ErrorClass::Manifest, error))));
    }

    /// Adds every model and archive, whether its format is read or not, and gives their number.
    fn add_folder(&mut self, folder: &Path, output: &Path) -> usize {
        let output = output.canonicalize().ok();
        let mut count = 0;
        let mut hidden = Vec::new();
        let is_upload = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            let is_output =
                || entry.file_type().is_dir() && output.is_some() && entry.path().canonicalize().ok() == output;
            // Copying and unpacking leave the first two behind, and sites hide uploads that are still arriving.
            let is_litter = name.starts_with(b"._") || name == b"__MACOSX";
            let is_hidden = entry.depth() > 0 && name.starts_with(b".");
            if is_hidden && !is_litter && name != b".git" {
                let mut inside =
                    walkdir::WalkDir::new(entry.path()).into_iter().flatten().map(walkdir::DirEntry::into_path);
                hidden.extend(inside.find(|path| FileKind::of_name(path).is_some()));
            }
            entry.depth() == 0 || !(is_litter || is_hidden || is_output())
        };
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_upload) {
            match entry {
                Ok(entry) if entry.depth() > 0 && entry.path_is_symlink() && entry.path().is_dir() => {
                    let cause = "a link to a folder is not followed; name it as an input of its own";
                    self.refuse(entry.path(), format!("{}: {cause}", paths::to_id(entry.path())));
                }
                Ok(entry) if entry.path().is_dir() || FileKind::of_file(entry.path()).is_none() => continue,
                Ok(entry) => self.add_file(entry.path(), entry.path().parent()),
                Err(error) => self.refuse(error.path().unwrap_or(folder), &error),
            }
            count += 1;
        }
        self.warnings.extend(hidden.first().map(|first| {
            let message = format!(
                "hidden files and folders are passed over, and {} held models, such as {}",
                hidden.len(),
                first.display()
            );
            Warning::new(warning_code::HIDDEN_INPUT, message)
        }));
        count
    }

    fn manifests(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Manifest(path, text) => Some((path.as_path(), text.as_str())),
            _ => None,
        })
    }

    /// Whether they are nothing but the gallery's choices, and so say nothing of which assets there are.
    pub fn are_only_choices(&self) -> bool {
        let mut lines = self.manifests().flat_map(|(path, text)| numbered(path, text.lines()));
        self.manifests().count() == self.inputs.len() && lines.all(|(line, _)| Choice::parse(line).is_some())
    }

    /// Lists the assets on a thread of its own, so that work starts before standard input ends.
    pub fn stream(self, shard: Option<Shard>, choices: Choices, messages: Sender<Message>) -> Receiver<Item> {
        let (items, queue) = mpsc::channel();
        std::thread::spawn(move || {
            let mut writer = QueueWriter::new(shard, choices, items, messages);
            // Choices come first, so that an asset is drawn once, wherever it is listed. Its last one counts.
            let mut ids = HashSet::new();
            let is_last = |(line, _): &(&str, String)| {
                Choice::parse(line).is_some_and(|choice| choice.map_or(true, |choice| ids.insert(choice.id())))
            };
            let lines = Vec::from_iter(self.manifests().flat_map(|(path, text)| numbered(path, text.lines())));
            let last_first = Vec::from_iter(lines.into_iter().rev().filter(is_last));
            let chosen = last_first.into_iter().rev().filter_map(|(line, place)| writer.choose(line, place)).collect();
            for input in self.inputs {
                match input {
                    Input::File(asset) => writer.list(*asset, None),
                    Input::Refused(record) => writer.refuse(*record),
                    Input::Manifest(path, text) => {
                        numbered(&path, text.lines()).for_each(|(line, place)| writer.read(&path, line, place));
                    }
                    Input::Stdin => {
                        let lines = std::io::stdin().lock().split(b'\n').map_while(Result::ok);
                        let lines = lines.map(|line| encoding_rs::UTF_8.decode(&line).0.into_owned());
                        for (line, place) in numbered(Path::new("-"), lines) {
                            match writer.choose(&line, place.clone()) {
                                Some(chosen) => writer.follow_up(chosen),
                                None => writer.read(Path::new("-"), &line, place),
                            }
                        }
                    }
                }
            }
            writer.finish(chosen);
        });
        queue
    }
}

/// The `lines` of a `manifest` that are not blank, each with its place.
fn numbered<T: AsRef<str>>(manifest: &Path, lines: impl Iterator<Item = T>) -> impl Iterator<Item = (T, String)> {
    let lines = lines.zip(1..).filter(|(line, _)| !line.as_ref().trim().is_empty());
    lines.map(move |(line, number)| (line, format!("{}, line {number}", manifest.display())))
}
