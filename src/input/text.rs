//! Reads the text files that users hand over.

use std::io::Read;
use std::path::Path;

use crate::Error;

/// Far above any real one: about two million cameras.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark, as Windows tools save it.
pub fn read(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map(|file| file.take(MAX_FILE_BYTES + 1));
    file.and_then(|mut file| file.read_to_end(&mut bytes)).map_err(|cause| Error::unreadable(path, cause))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::input(path, format!("is larger than the limit of {} MiB; split it", MAX_FILE_BYTES >> 20)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
