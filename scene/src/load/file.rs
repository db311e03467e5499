//! Opens files safely, and reads their first bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::{Error, limits};

/// How much of a file it takes to detect its format.
const HEAD_BYTES: u64 = 16 << 10;

/// Opens a regular file of an acceptable size, and gives that size. A pipe or a device could block or never end.
pub fn open_file(path: &Path) -> Result<(File, u64), Error> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        let found = if metadata.is_dir() { "a folder" } else { "a pipe or a device" };
        return Err(Error::NotAModel { found, fix: "name the model's file" });
    }
    limits::FILE_BYTES.check(metadata.len())?;
    Ok((File::open(path)?, metadata.len()))
}

/// The first bytes of a file, from which its format is detected.
pub fn read_head(file: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}
