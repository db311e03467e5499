//! Checks the hub's large files against their published SHA-256, which is also their name in the cache.
//!
//! That takes about a second for the default model, so a file that has passed gets a mark: an empty file with the same time of
//! last change. Other programs share the cache, and whatever writes to the file changes that time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ring::digest;

const BUFFER: usize = 1 << 18;
const SHA256_DIGITS: usize = 64;

/// Whether the file at `path` has the hash `etag`. The tags of small files are not hashes of their content alone, and pass.
pub fn matches(path: &Path, etag: &str) -> io::Result<bool> {
    if etag.len() != SHA256_DIGITS {
        return Ok(true);
    }
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; BUFFER];
    let mut file = File::open(path)?;
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>() == etag)
}

/// Whether `path` leads to a file of the cache that no longer has its hash.
pub fn is_corrupt(path: &Path) -> bool {
    let check = || {
        let blob =
            path.canonicalize().ok().filter(|blob| blob.parent().is_some_and(|blobs| blobs.ends_with("blobs")))?;
        let changed = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        if changed(&mark_of(&blob)?) == changed(&blob) {
            return None;
        }
        let is_sound = matches(&blob, blob.file_name()?.to_str()?).ok()?;
        if is_sound {
            mark(&blob);
        }
        Some(!is_sound)
    };
    check().unwrap_or(false)
}

/// Notes that `blob` has passed. In a cache that cannot be written, every run checks it.
pub fn mark(blob: &Path) {
    let Some(mark) = mark_of(blob) else { return };
    let write = || {
        fs::create_dir_all(mark.parent().unwrap_or(&mark))?;
        File::create(&mark)?.set_modified(blob.metadata()?.modified()?)
    };
    let _ = write();
}

fn mark_of(blob: &Path) -> Option<PathBuf> {
    let name = blob.file_name().filter(|name| name.len() == SHA256_DIGITS)?;
    Some(blob.parent()?.with_file_name(".belvedere-checked").join(name))
}
