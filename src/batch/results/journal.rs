//! results.jsonl. A run appends a line as each asset ends, and at its own end leaves only the last line of each.
//!
//! Every access holds a lock, so several runs can share a folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::gallery::GALLERY_FILE;
use super::record::{Record, Records};
use super::{asset_folder, gallery};
use crate::Error;
use crate::output::folder::OutputFolder;
use crate::output::names::{GALLERY_COMMAND, SHOOT_COMMAND};

pub const RESULTS_FILE: &str = "results.jsonl";
/// How every line that we write starts.
const LINE_START: &str = r#"{"format":1,"id":""#;

pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    /// Creates the folder if need be, and checks now that nothing is in the way of the gallery.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::Usage(format!("{} is a file; name a folder for the output", folder.display())));
        }
        // A folder that is someone else's gets not even a lock.
        if !asset_folder::staging_folder(folder).exists() {
            read(folder)?;
            if !folder.join(RESULTS_FILE).exists() && OutputFolder::has_files_of(folder, SHOOT_COMMAND) {
                let folder = folder.display();
                return Err(Error::Usage(format!("{folder} holds the pictures of one scene; name another folder")));
            }
        }
        let journal = Self { folder: folder.into() };
        let _lock = journal.lock()?;
        OutputFolder::open(folder, [GALLERY_FILE.into()]).map(|_| journal)
    }

    pub fn read(&self) -> Result<Records, Error> {
        let _lock = self.lock()?;
        read(&self.folder)
    }

    pub fn append(&self, record: &Record) -> Result<(), Error> {
        let _lock = self.lock()?;
        let append = || {
            let file = File::options().read(true).write(true).create(true).truncate(false).open(self.path())?;
            let mut end = end_of_last_line(&file)?;
            let mut line = record.to_line();
            let mut rest = vec![0; (file.metadata()?.len() - end) as usize];
            // An editor may have saved a whole record without its line break.
            file.read_exact_at(&mut rest, end)?;
            if !is_torn(&String::from_utf8_lossy(&rest)) {
                end += rest.len() as u64;
                line.insert(0, b'\n');
            }
            file.set_len(end).and_then(|()| file.write_all_at(&line, end))
        };
        append().map_err(|source| self.failed(source))
    }

    /// Leaves one line for each asset that is `kept`, clears away unfinished work, and writes the gallery.
    pub fn finish(&self, kept: impl Fn(&Record) -> bool) -> Result<Records, Error> {
        self.rewrite(|records| {
            records.retain(|_, record| kept(record));
            Ok(())
        })
    }

    /// The same, with any change to the records.
    pub fn rewrite(&self, change: impl FnOnce(&mut Records) -> Result<(), Error>) -> Result<Records, Error> {
        let _lock = self.lock()?;
        let mut records = read(&self.folder)?;
        change(&mut records)?;
        let draft = asset_folder::staging_folder(&self.folder).join(RESULTS_FILE);
        let write = || {
            asset_folder::clean_up(&self.folder)?;
            let mut file = File::create(&draft)?;
            file.write_all(&records.values().flat_map(Record::to_line).collect::<Vec<u8>>())?;
            file.sync_data().and_then(|()| fs::rename(&draft, self.path()))
        };
        write().inspect_err(|_| drop(fs::remove_file(&draft))).map_err(|source| self.failed(source))?;
        self.write_page(&records).map(|()| records)
    }

    /// Of the results so far.
    pub fn write_gallery(&self) -> Result<(), Error> {
        let _lock = self.lock()?;
        self.write_page(&read(&self.folder)?)
    }

    fn write_page(&self, records: &Records) -> Result<(), Error> {
        let page = (GALLERY_FILE.into(), gallery::page(&self.folder, records));
        OutputFolder::open(&self.folder, [])?.replace(GALLERY_COMMAND, &[page])
    }

    fn path(&self) -> PathBuf {
        self.folder.join(RESULTS_FILE)
    }

    fn lock(&self) -> Result<File, Error> {
        asset_folder::lock(&self.folder, "results").map_err(|source| self.failed(source))
    }

    fn failed(&self, source: io::Error) -> Error {
        Error::Output { path: self.folder.clone(), source }
    }
}

/// What follows may be a line that a killed run left unfinished.
fn end_of_last_line(file: &File) -> io::Result<u64> {
    let mut end = file.metadata()?.len();
    let mut byte = [0];
    while end > 0 && file.read_exact_at(&mut byte, end - 1).map(|()| byte != *b"\n")? {
        end -= 1;
    }
    Ok(end)
}

/// Whether `line` is what a kill or a power cut left of one of ours: its start alone, or with zeros in the place of the
/// rest.
fn is_torn(line: &str) -> bool {
    let (written, rest) = line.split_at(line.find('\0').unwrap_or(line.len()));
    let is_cut = match rest {
        "" => !line.ends_with('\n') && serde_json::from_str::<IgnoredAny>(line).is_err_and(|error| error.is_eof()),
        // Text in UTF-16 has single zeros.
        _ => rest.starts_with("\0\0\0\0") || rest.bytes().all(|byte| byte == 0),
    };
    is_cut && (written.starts_with(LINE_START) || LINE_START.starts_with(written))
}

/// The records in `folder`, which may have none. A file with any other line is someone else's, and is refused.
pub fn read(folder: &Path) -> Result<Records, Error> {
    let path = folder.join(RESULTS_FILE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        other => other.map_err(|cause| Error::unreadable(&path, cause))?,
    };
    let mut records = Records::new();
    for (line, number) in String::from_utf8_lossy(&bytes).split_inclusive('\n').zip(1..) {
        match serde_json::from_str::<Record>(line) {
            _ if line.trim().is_empty() => {}
            Ok(mut record) if record.format == Record::FORMAT => {
                // The user's keys belong to the asset, and outlive its results.
                for (key, value) in records.remove(&record.id).map(|earlier| earlier.extra).unwrap_or_default() {
                    record.extra.entry(key).or_insert(value);
                }
                records.insert(record.id.clone(), record);
            }
            Err(_) if is_torn(line) => {}
            _ => {
                let path = path.display();
                let format = Record::FORMAT;
                let message = format!(
                    "line {number} of {path} is not a result in format {format}, as UTF-8 with no byte-order mark; mend or move the file, or name another folder"
                );
                return Err(Error::Usage(message));
            }
        }
    }
    Ok(records)
}
