//! results.jsonl. A run appends a line as each asset ends, and at its own end leaves only the last line of each.
//!
//! Every access holds a lock, so several runs can share a folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::record::Record;
use super::{asset_folder, gallery};
use crate::Error;
use crate::output::Folder;

pub const RESULTS_FILE: &str = "results.jsonl";

/// The last record of each id.
pub type Records = BTreeMap<String, Record>;

pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    /// Creates the folder if need be, and checks now that nothing is in the way of the gallery.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::Usage(format!("{} is a file; name a folder for the output", folder.display())));
        }
        let journal = Self { folder: folder.into() };
        let _lock = journal.lock()?;
        Folder::open(folder, [gallery::page_name(0)]).map(|_| journal)
    }

    pub fn read(&self) -> Result<Records, Error> {
        let _lock = self.lock()?;
        read(&self.folder)
    }

    pub fn append(&self, record: &Record) -> Result<(), Error> {
        let _lock = self.lock()?;
        let append = || {
            let file = File::options().read(true).write(true).create(true).truncate(false).open(self.path())?;
            let (mut end, mut line) = (end_of_last_line(&file)?, record.to_line());
            let mut rest = vec![0; (file.metadata()?.len() - end) as usize];
            // An editor may have saved a whole record without its line break.
            if file.read_exact_at(&mut rest, end).is_ok() && serde_json::from_slice::<Record>(&rest).is_ok() {
                end += rest.len() as u64;
                line.insert(0, b'\n');
            }
            file.set_len(end).and_then(|()| file.write_all_at(&line, end))
        };
        append().map_err(|source| self.failed(source))
    }

    /// Leaves one line for each asset that is `kept`, clears away unfinished work, and writes the gallery.
    pub fn finish(&self, kept: impl Fn(&Record) -> bool) -> Result<Records, Error> {
        self.rewrite(|records| records.retain(|_, record| kept(record)))
    }

    /// The same, with any change to the records.
    pub fn rewrite(&self, change: impl FnOnce(&mut Records)) -> Result<Records, Error> {
        let _lock = self.lock()?;
        let mut records = read(&self.folder)?;
        change(&mut records);
        let draft = asset_folder::workshop(&self.folder).join(RESULTS_FILE);
        let write = || {
            asset_folder::tidy(&self.folder)?;
            let mut file = File::create(&draft)?;
            file.write_all(&records.values().flat_map(Record::to_line).collect::<Vec<u8>>())?;
            file.sync_data().and_then(|()| fs::rename(&draft, self.path()))
        };
        write().inspect_err(|_| drop(fs::remove_file(&draft))).map_err(|source| self.failed(source))?;
        Folder::open(&self.folder, [])?.replace("gallery", &gallery::pages(&records)).map(|()| records)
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
    let (mut end, mut byte) = (file.metadata()?.len(), [0]);
    while end > 0 && file.read_exact_at(&mut byte, end - 1).map(|()| byte != *b"\n")? {
        end -= 1;
    }
    Ok(end)
}

/// The records in `folder`, which may have none. A file with any other line is someone else's, and is refused.
pub fn read(folder: &Path) -> Result<Records, Error> {
    let path = folder.join(RESULTS_FILE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        other => other.map_err(|cause| Error::unreadable(&path, cause))?,
    };
    let mut records = Records::new();
    for (line, number) in encoding_rs::UTF_8.decode(&bytes).0.split_inclusive('\n').zip(1..) {
        // A power cut can leave zeros where a line was.
        let is_torn = !line.ends_with('\n') && line.starts_with('{') || line.contains('\0');
        match serde_json::from_str::<Record>(line) {
            _ if line.trim().is_empty() => {}
            Ok(record) if record.format == Record::FORMAT => drop(records.insert(record.id.clone(), record)),
            Err(_) if is_torn => {}
            _ => {
                let (path, format) = (path.display(), Record::FORMAT);
                let message = format!(
                    "line {number} of {path} is not a result in format {format}; mend or move the file, or name another folder"
                );
                return Err(Error::Usage(message));
            }
        }
    }
    Ok(records)
}
