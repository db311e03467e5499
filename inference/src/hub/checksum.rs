//! Checks the hub's large files against their published SHA-256, which is also their name in the cache.
//!
//! That takes about a second for the default model, so a file that has passed gets a marker: an empty file with the
//! same time of last change. Other programs share the cache, and whatever writes to the file changes that time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ring::digest;

use crate::error::{Error, Result};

const BUFFER_BYTES: usize = 1 << 18;
const SHA256_DIGITS: usize = 64;

/// Whether the file at `path` has the hash `etag`. The tags of small files are not hashes of their content alone, and
/// pass.
pub fn matches(path: &Path, etag: &str) -> io::Result<bool> {
    if etag.len() != SHA256_DIGITS {
        return Ok(true);
    }
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut file = File::open(path)?;
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>() == etag)
}

/// Fails if `path` is a corrupt file of the cache.
pub fn verify(path: &Path) -> Result<()> {
    match is_corrupt(path) {
        true => Err(Error::damaged(path, "it does not match its published checksum")),
        false => Ok(()),
    }
}

/// Whether `path` leads to a file of the cache that no longer has its hash.
fn is_corrupt(path: &Path) -> bool {
    let check = || {
        let blob =
            path.canonicalize().ok().filter(|blob| blob.parent().is_some_and(|blobs| blobs.ends_with("blobs")))?;
        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        if modified(&marker_path(&blob)?) == modified(&blob) {
            return None;
        }
        let is_intact = matches(&blob, blob.file_name()?.to_str()?).ok()?;
        if is_intact {
            mark_verified(&blob);
        }
        Some(!is_intact)
    };
    check().unwrap_or(false)
}

/// Notes that `blob` has passed. In a cache that cannot be written, every run checks it.
pub fn mark_verified(blob: &Path) {
    let Some(marker) = marker_path(blob) else { return };
    let write = || {
        fs::create_dir_all(marker.parent().unwrap_or(&marker))?;
        File::create(&marker)?.set_modified(blob.metadata()?.modified()?)
    };
    let _ = write();
}

fn marker_path(blob: &Path) -> Option<PathBuf> {
    let name = blob.file_name().filter(|name| name.len() == SHA256_DIGITS)?;
    Some(blob.parent()?.with_file_name(".belvedere-checked").join(name))
}
