//! Text as people save it: byte-order marks, old line ends, padding, and commas in numbers.

use std::borrow::Cow;

use crate::Error;

/// The bytes without a byte-order mark, and as UTF-8 if that mark said UTF-16.
pub fn strip_bom(bytes: &[u8]) -> Cow<'_, [u8]> {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => Cow::Borrowed(&bytes[length..]),
        Some((encoding, _)) => Cow::Owned(encoding.decode(bytes).0.into_owned().into_bytes()),
        None => Cow::Borrowed(bytes),
    }
}

/// A text file without a byte-order mark or padding at its end, and with a line feed wherever a line ends.
pub fn plain_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    const DOS_END_OF_FILE: u8 = 0x1a;
    let mut text = strip_bom(bytes);
    let end = text.iter().rposition(|byte| !matches!(*byte, 0 | DOS_END_OF_FILE | b'\r' | b'\n'));
    let end = end.map_or(0, |last| last + 1);
    let length = end + text[end..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
    match &mut text {
        Cow::Borrowed(text) => *text = &text[..length],
        Cow::Owned(text) => text.truncate(length),
    }

    if memchr::memchr_iter(b'\r', &text).any(|at| text.get(at + 1) != Some(&b'\n')) {
        let text = text.to_mut();
        for at in 0..text.len() {
            if text[at] == b'\r' && text.get(at + 1) != Some(&b'\n') {
                text[at] = b'\n';
            }
        }
    }
    text
}

/// Bytes that are not UTF-8 are replaced.
pub fn utf8(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// A line's first word, and the rest.
pub fn statement(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.trim_ascii();
    let (keyword, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len()));
    (keyword, rest.trim_ascii_start())
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// A number, with a decimal point or a decimal comma. What Windows prints for a NaN is one too.
#[inline]
pub fn number(word: &[u8]) -> Option<f64> {
    #[cold]
    fn odd_number(word: &[u8]) -> Option<f64> {
        if word.windows(3).any(|part| part == b"1.#") || word.ends_with(b"nan(ind)") {
            return Some(f64::NAN);
        }
        fast_float2::parse(Vec::from_iter(word.iter().map(|&byte| if byte == b',' { b'.' } else { byte }))).ok()
    }
    fast_float2::parse(word).ok().or_else(|| odd_number(word))
}

/// The words of a list of numbers that commas may part. A lone comma between digits is a decimal comma, and stays.
pub fn number_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(text).flat_map(|word| {
        let word = word.strip_suffix(b",").unwrap_or(word);
        let is_whole = !word.contains(&b',') || has_decimal_comma(word);
        word.split(move |&byte| !is_whole && byte == b',').filter(|part| !part.is_empty())
    })
}

fn has_decimal_comma(word: &[u8]) -> bool {
    let word = word.strip_suffix(b",").unwrap_or(word);
    !word.contains(&b'.') && !word.starts_with(b",") && word.contains(&b',') && number(word).is_some()
}

/// What follows a statement's keyword.
#[derive(Clone, Copy)]
pub enum Values {
    /// At least this many numbers.
    Numbers(usize),
    /// Whole numbers.
    Indices,
    /// Options with numbers, and a name that may have commas of its own.
    Options,
}

/// `text` with points for its decimal commas, and spaces for the commas between numbers, in the statements whose
/// keyword has `values`.
pub fn without_commas(
    mut text: Cow<'_, [u8]>,
    values: impl Fn(&[u8]) -> Option<Values>,
) -> Result<Cow<'_, [u8]>, Error> {
    let mut next = 0;
    while let Some(comma) = memchr::memchr(b',', &text[next..]).map(|at| next + at) {
        let start = memchr::memrchr(b'\n', &text[..comma]).map_or(0, |at| at + 1);
        next = memchr::memchr(b'\n', &text[comma..]).map_or(text.len(), |at| comma + at);
        let end = memchr::memchr(b'#', &text[start..next]).map_or(next, |at| start + at);
        if let Some(values) = values(statement(&text[start..end]).0)
            && !replace_commas(&mut text.to_mut()[start..end], values)
        {
            return Err(ambiguous_commas(&format!(
                "on line {}",
                memchr::memchr_iter(b'\n', &text[..start]).count() + 1
            )));
        }
    }
    Ok(text)
}

pub fn ambiguous_commas(place: &str) -> Error {
    Error::Damaged(format!("the commas {place} could be decimal commas, or stand between numbers"))
}

/// Returns whether the commas of this `line` could mean only one thing.
fn replace_commas(line: &mut [u8], values: Values) -> bool {
    let count = |line: &[u8]| words(line).count() - 1;
    let (allows_decimals, has_separators) = match values {
        Values::Numbers(needed) => (count(line) >= needed, true),
        Values::Indices => (false, true),
        Values::Options => (true, false),
    };
    let has_points = line.contains(&b'.');
    let count_before = count(line);
    for word in line.split_mut(u8::is_ascii_whitespace) {
        if allows_decimals && has_decimal_comma(word) {
            word.iter_mut().find(|byte| **byte == b',').into_iter().for_each(|comma| *comma = b'.');
        }
        word.iter_mut().filter(|byte| has_separators && **byte == b',').for_each(|comma| *comma = b' ');
    }
    match values {
        // Either "1,5,2,5,3,5", or a comma among the thousands.
        Values::Numbers(needed) if count(line) > count_before => {
            count(line) == needed || has_points && !allows_decimals
        }
        _ => true,
    }
}
