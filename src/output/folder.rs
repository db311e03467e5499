//! An output folder in which files appear whole, and only our own are ever replaced or removed.
//!
//! A name says nothing about who wrote a file, and one of ours may have been edited since. So the folder keeps a
//! ledger of what we wrote, by content.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_128;

use crate::Error;

/// Each line holds a command, a hash, a length and a file name.
pub const LEDGER: &str = ".belvedere";
/// Its first line.
const HEADER: &str = "The files that Belvedere wrote here, and so may replace:\n";
/// How the names of unfinished files start.
const STAGING: &str = ".belvedere-staging-";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    name: String,
    command: String,
    hash: u128,
    length: u64,
}

impl Entry {
    fn new(command: &str, name: &str, content: &[u8]) -> Self {
        Self { name: name.into(), command: command.into(), hash: xxh3_128(content), length: content.len() as u64 }
    }

    fn parse(line: &str) -> Option<Self> {
        let [command, hash, length, name] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
        // A ledger from elsewhere must not be able to name a file outside the folder.
        Path::new(name).file_name().filter(|file| *file == name)?;
        Some(Self {
            name: name.into(),
            command: command.into(),
            hash: u128::from_str_radix(hash, 16).ok()?,
            length: length.parse().ok()?,
        })
    }

    fn line(&self) -> String {
        format!("{} {:032x} {} {}\n", self.command, self.hash, self.length, self.name)
    }
}

/// Holds its lock until it is dropped.
pub struct OutputFolder {
    path: PathBuf,
    /// What we wrote that is still as we wrote it.
    ours: BTreeSet<Entry>,
    /// Whether the ledger on disk holds nothing but `ours`, so that it can be appended to.
    is_compact: bool,
    created: bool,
    _lock: File,
}

impl OutputFolder {
    /// Creates the folder if need be, and checks now, before any long work, that `names` can be written in it.
    pub fn open(path: &Path, names: impl IntoIterator<Item = String>) -> Result<Self, Error> {
        let failed = |source| Error::Output { path: path.into(), source };
        if path.exists() && !path.is_dir() {
            return Err(Error::Usage(format!("{} is a file; name a folder for the output", path.display())));
        }
        let created = !path.exists();
        fs::create_dir_all(path).map_err(failed)?;
        let lock = File::open(path).map_err(failed)?;
        // Some network file systems have no locks. Each file is still written whole there.
        let locked = lock.try_lock();
        if let Err(TryLockError::WouldBlock) = locked {
            return Err(Error::Usage(format!(
                "another run is writing to {}; wait for it, or name another folder",
                path.display()
            )));
        }
        let ledger = match fs::read_to_string(path.join(LEDGER)) {
            Ok(ledger) if ledger.starts_with(HEADER) => ledger,
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            _ => return Err(in_the_way(&path.join(LEDGER))),
        };
        // With the lock held, any unfinished file is that of a run that was killed.
        for entry in fs::read_dir(path).map_err(failed)?.flatten().filter(|_| locked.is_ok()) {
            if entry.file_name().to_string_lossy().starts_with(STAGING) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let mut folder = Self { path: path.into(), ours: BTreeSet::new(), is_compact: false, created, _lock: lock };
        folder.ours = ledger.lines().filter_map(Entry::parse).filter(|entry| folder.holds(entry)).collect();
        folder.stage(&[])?;
        names.into_iter().try_for_each(|name| folder.check_free(&name)).map(|()| folder)
    }

    /// Whether `content` is what we wrote into the folder at `path` as `name`.
    pub fn wrote(path: &Path, name: &str, content: &[u8]) -> bool {
        let hash = xxh3_128(content);
        ledger(path).iter().any(|entry| entry.name == name && entry.hash == hash)
    }

    /// Whether the folder at `path` still has a file that `command` wrote.
    pub fn has_files_of(path: &Path, command: &str) -> bool {
        ledger(path).iter().any(|entry| entry.command == command && path.join(&entry.name).exists())
    }

    /// Writes one file.
    pub fn write(&mut self, command: &str, name: &str, content: &[u8]) -> Result<(), Error> {
        self.write_all(command, &[(name, content)])
    }

    /// Writes a file that holds a person's work, whoever wrote it before. No later run will take it for its own.
    pub fn amend(&mut self, name: &OsStr, content: &[u8]) -> Result<(), Error> {
        self.publish(self.stage(content)?, name)
    }

    /// Writes `files`, in order, and removes the others that `command` wrote here before.
    pub fn replace(&mut self, command: &str, files: &[(String, Vec<u8>)]) -> Result<(), Error> {
        let is_stale = |entry: &&Entry| entry.command == command && files.iter().all(|file| file.0 != entry.name);
        let stale: Vec<Entry> = self.ours.iter().filter(is_stale).cloned().collect();
        self.write_all(
            command,
            &files.iter().map(|(name, content)| (name.as_str(), content.as_slice())).collect::<Vec<_>>(),
        )?;
        for entry in stale.iter().filter(|entry| self.holds(entry)) {
            fs::remove_file(self.path.join(&entry.name)).map_err(|source| self.failed(source))?;
        }
        Ok(())
    }

    /// All are staged before any is renamed, so a full disk leaves the folder as it was. The ledger is written before
    /// the renames, so after a crash it knows both the old content and the new.
    fn write_all(&mut self, command: &str, files: &[(&str, &[u8])]) -> Result<(), Error> {
        let staged = files.iter().map(|file| self.stage(file.1)).collect::<Result<Vec<_>, _>>()?;
        files.iter().try_for_each(|file| self.check_free(file.0))?;
        if !std::mem::replace(&mut self.is_compact, true) {
            let lines: String = [HEADER.into()].into_iter().chain(self.ours.iter().map(Entry::line)).collect();
            self.publish(self.stage(lines.as_bytes())?, LEDGER)?;
        }
        let entries: Vec<Entry> = files.iter().map(|(name, content)| Entry::new(command, name, content)).collect();
        let lines: String = entries.iter().map(Entry::line).collect();
        let ledger = File::options().append(true).open(self.path.join(LEDGER));
        ledger
            .and_then(|mut ledger| ledger.write_all(lines.as_bytes()).and_then(|()| ledger.sync_data()))
            .map_err(|source| self.failed(source))?;
        self.ours.extend(entries);
        staged.into_iter().zip(files).try_for_each(|(staged, file)| self.publish(staged, file.0))
    }

    fn holds(&self, entry: &Entry) -> bool {
        let path = self.path.join(&entry.name);
        path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == entry.length)
            && fs::read(path).is_ok_and(|content| xxh3_128(&content) == entry.hash)
    }

    fn check_free(&self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        let first = Entry { name: name.into(), command: String::new(), hash: 0, length: 0 };
        let mut entries = self.ours.range(first..).take_while(|entry| entry.name == name);
        if path.symlink_metadata().is_err() || entries.any(|entry| self.holds(entry)) {
            return Ok(());
        }
        Err(in_the_way(&path))
    }

    fn stage(&self, content: &[u8]) -> Result<NamedTempFile, Error> {
        // Created as any file is, so that the umask decides who may read it.
        let create = |path: &Path| File::options().write(true).create_new(true).open(path);
        let mut file = tempfile::Builder::new()
            .prefix(STAGING)
            .make_in(&self.path, create)
            .map_err(|source| self.failed(source))?;
        let file_only = file.as_file_mut();
        file_only.write_all(content).and_then(|()| file_only.sync_data()).map_err(|source| self.failed(source))?;
        Ok(file)
    }

    fn publish(&self, staged: NamedTempFile, name: impl AsRef<Path>) -> Result<(), Error> {
        staged.persist(self.path.join(name)).map(drop).map_err(|failure| self.failed(failure.error))
    }

    fn failed(&self, source: io::Error) -> Error {
        Error::Output { path: self.path.clone(), source }
    }
}

fn ledger(folder: &Path) -> Vec<Entry> {
    fs::read_to_string(folder.join(LEDGER)).unwrap_or_default().lines().filter_map(Entry::parse).collect()
}

fn in_the_way(path: &Path) -> Error {
    Error::Usage(format!(
        "{} is in the way, and is not as Belvedere wrote it; move it, or name another folder",
        path.display()
    ))
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        // A job that failed leaves no empty folder behind. This does nothing to one that holds files.
        if self.created {
            let _ = fs::remove_dir(&self.path);
        }
    }
}
