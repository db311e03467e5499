//! Keeps on disk what is slow to make and can be made again: compiled kernels, pipelines and converted weights.
//!
//! Nothing depends on the cache. An entry that is missing, damaged or cannot be written only costs the time to make it.

use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fmt};

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

/// Past this many bytes, the entries that were used least recently are deleted. The default model takes 190 MB.
const MAX_BYTES: u64 = 2 << 30;
/// Only files with this extension are ever deleted, since the folder may be one that holds others.
const EXTENSION: &str = "belvedere-cache";
/// An entry is its content, then a checksum of this many bytes.
const CHECKSUM_BYTES: usize = 8;
const ROOT_UID: u32 = 0;

/// Names an entry by all that its content depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    kind: &'static str,
    hash: u64,
}

impl Key {
    /// `kind` starts the file's name.
    pub fn new(kind: &'static str, inputs: impl Hash) -> Self {
        let mut hasher = Xxh3::new();
        inputs.hash(&mut hasher);
        Self { kind, hash: hasher.finish() }
    }

    fn checksum(self, content: &[u8]) -> [u8; CHECKSUM_BYTES] {
        xxh3_64_with_seed(content, self.hash).to_le_bytes()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{:016x}", self.kind, self.hash)
    }
}

/// What changes when a file is replaced or rewritten, for the key of something made from it.
pub fn file_stamp(path: &Path) -> impl Hash + use<> {
    let stamp = |metadata: fs::Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
    (path.canonicalize().ok(), path.metadata().map(stamp).ok())
}

/// A folder of entries, which any number of processes may share.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
    max_bytes: u64,
}

impl Cache {
    /// The user's: `BELVEDERE_CACHE`, or else `belvedere` in `XDG_CACHE_HOME` or ~/.cache. If the first is empty, none.
    pub fn from_env() -> Self {
        let default_folder = || {
            let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
            Some(named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("belvedere"))
        };
        let folder = env::var_os("BELVEDERE_CACHE").map(PathBuf::from).or_else(default_folder);
        Self::at(folder.filter(|folder| !folder.as_os_str().is_empty()))
    }

    /// In `folder`, which is made when the first entry is written. Without one, nothing is kept.
    pub fn at(folder: Option<PathBuf>) -> Self {
        Self { folder, max_bytes: MAX_BYTES }
    }

    /// Its folder.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        Some(self.folder()?.join(format!("{key}.{EXTENSION}")))
    }

    /// An entry's content, if it is there and intact, and is the user's own or root's.
    pub fn read(&self, key: Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)?).ok()?;
        // SAFETY: it has no arguments, and cannot fail.
        let user = unsafe { libc::geteuid() };
        // Kernels are code, and others may be able to write to the folder.
        file.metadata().ok().filter(|metadata| [user, ROOT_UID].contains(&metadata.uid()))?;

        let mut content = Vec::new();
        file.read_to_end(&mut content).ok()?;
        let checksum = content.split_off(content.len().checked_sub(CHECKSUM_BYTES)?);
        // The time of its last use decides what is deleted. A cache that is only readable is used all the same.
        let _ = file.set_modified(SystemTime::now());
        (checksum == key.checksum(&content)).then_some(content)
    }

    /// Adds or replaces an entry, if it can. A reader sees the old one or the new one, whole.
    pub fn write(&self, key: Key, content: &[u8]) {
        let Some((folder, path)) = self.folder().zip(self.path(key)) else { return };
        let write = || {
            let mut file = Self::temporary_file(folder)?;
            file.write_all(content)?;
            file.write_all(&key.checksum(content))?;
            file.persist(&path)?;
            self.evict(folder)
        };
        if let Err(error) = write() {
            tracing::info!("{} is not kept: {error}", path.display());
        }
    }

    /// Fails if entries cannot be written.
    pub fn check(&self) -> io::Result<()> {
        self.folder().map_or(Ok(()), |folder| Self::temporary_file(folder).map(drop))
    }

    /// A file to write an entry in. One that a killed process leaves behind is evicted in its turn, as an entry would
    /// be.
    fn temporary_file(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
        // Kernels are code, so the folder is the user's alone.
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(folder)
    }

    /// Deletes the least recently used entries until the rest fit.
    fn evict(&self, folder: &Path) -> io::Result<()> {
        /// Ordered by its last use.
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        struct Entry {
            last_used: SystemTime,
            bytes: u64,
            path: PathBuf,
        }

        let describe = |file: fs::DirEntry| {
            let path = Some(file.path()).filter(|path| path.extension() == Some(EXTENSION.as_ref()))?;
            let metadata = file.metadata().ok()?;
            Some(Entry { last_used: metadata.modified().ok()?, bytes: metadata.len(), path })
        };
        let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
        entries.sort();

        let mut total = 0;
        for Entry { bytes, path, .. } in entries.into_iter().rev() {
            total += bytes;
            if total > self.max_bytes {
                // Another process may have been first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_entry_under_its_own_key_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(Some(folder.path().join("new/cache")));
        let key = Key::new("kernels", ("source", 90));
        let other = Key::new("kernels", ("source", 80));
        cache.write(key, b"machine code");
        assert_eq!((cache.read(key), cache.read(other)), (Some(b"machine code".to_vec()), None));

        let path = cache.path(key).unwrap();
        let whole = fs::read(&path).unwrap();
        fs::write(cache.path(other).unwrap(), &whole).unwrap();
        assert_eq!(cache.read(other), None);
        for damaged in [&[][..], &whole[..5], &whole[..whole.len() - 1], &[b"M", &whole[1..]].concat()] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.read(key), None);
        }
    }

    #[test]
    fn the_least_recently_used_entries_go_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("notes.txt"), [0; 1000]).unwrap();
        let cache = Cache { max_bytes: 250, ..Cache::at(Some(folder.path().into())) };
        let keys = [0, 1, 2].map(|number| Key::new("weights", number));
        for key in &keys[..2] {
            cache.write(*key, &[7; 100]);
            File::open(cache.path(*key).unwrap()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        assert!(cache.read(keys[0]).is_some());
        cache.write(keys[2], &[7; 100]);
        assert_eq!(keys.map(|key| cache.read(key).is_some()), [true, false, true]);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    #[ignore = "only root can give a file away"]
    fn another_users_entry_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(Some(folder.path().into()));
        let key = Key::new("kernels", 0);
        cache.write(key, b"machine code");
        assert!(cache.read(key).is_some());
        std::os::unix::fs::chown(cache.path(key).unwrap(), Some(54321), None).unwrap();
        assert_eq!(cache.read(key), None);
    }

    #[test]
    fn a_folder_that_cannot_be_made_keeps_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::at(Some(file.path().join("cache")));
        let key = Key::new("kernels", 0);
        cache.write(key, b"machine code");
        assert!(cache.read(key).is_none() && cache.check().is_err());
    }
}
