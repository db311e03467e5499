//! Copying and comparing trees of files.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Success, if the trouble was only that there was nothing to act on.
pub fn absent_or(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn copy_tree(from: &Path, to: &Path, copy_file: fn(&Path, &Path) -> io::Result<()>) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in entries(from)? {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() { copy_tree(&from, &to, copy_file)? } else { copy_file(&from, &to)? }
    }
    Ok(())
}

/// None, if there is no such folder.
pub fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    folder.exists().then(|| fs::read_dir(folder)).transpose()?.into_iter().flatten().collect()
}

/// A hard link, where the file system has them.
pub fn link(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| copy(from, to))
}

/// With its time, which decides between edits.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_symlink() {
        return std::os::unix::fs::symlink(from.read_link()?, to);
    }
    fs::copy(from, to)?;
    File::open(to)?.set_modified(from.metadata()?.modified()?)
}

/// Whether they are hard links to one file, or symbolic links to one place.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let inode = |path: &Path| path.symlink_metadata().ok().map(|found| (found.dev(), found.ino()));
    inode(a) == inode(b) || a.read_link().is_ok_and(|place| b.read_link().is_ok_and(|other| place == other))
}
