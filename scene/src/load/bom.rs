//! Byte-order marks, which text editors put at the start of files.

use std::borrow::Cow;

/// The bytes without a byte-order mark, and as UTF-8 if that mark said UTF-16.
pub fn strip_bom(bytes: &[u8]) -> Cow<'_, [u8]> {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => Cow::Borrowed(&bytes[length..]),
        Some((encoding, _)) => Cow::Owned(encoding.decode(bytes).0.into_owned().into_bytes()),
        None => Cow::Borrowed(bytes),
    }
}
