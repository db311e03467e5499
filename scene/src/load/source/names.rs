//! Names that differ only in how a system stored them.

use unicode_normalization::UnicodeNormalization;

/// Where the private-use characters start that stand for bytes which are not UTF-8.
const ESCAPED_BYTES: u32 = 0xf700;

/// A name as text that keeps any bytes which are not UTF-8, so that two names in one legacy encoding still match.
pub fn decode_name(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| char::from_u32(ESCAPED_BYTES + u32::from(byte));
    bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(escape)))
        .collect()
}

fn is_undecoded(c: char) -> bool {
    c == char::REPLACEMENT_CHARACTER || (ESCAPED_BYTES..ESCAPED_BYTES + 0x100).contains(&c.into())
}

/// Whether a name was not UTF-8.
pub fn is_legacy(name: &str) -> bool {
    name.contains(is_undecoded)
}

/// A name for a message.
pub fn shown_name(name: &str) -> String {
    const MAX_CHARACTERS: usize = 300;
    name.chars().take(MAX_CHARACTERS).map(|c| if is_undecoded(c) { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// The same for any letter case, and whether accents are composed or, as macOS stores them, decomposed.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// The one among `candidates` that `wanted` names, if either was stored in a legacy encoding. All are folded.
///
/// That encoding is not known, so only their ASCII letters are compared, and no other candidate may have the same.
pub fn legacy_match<'a, T>(wanted: &str, candidates: impl Iterator<Item = (&'a str, T)>) -> Option<T> {
    let letters = |name: &str| name.split(|c: char| !c.is_ascii()).filter(|run| !run.is_empty()).collect::<String>();
    let wanted_letters = (!wanted.is_ascii()).then(|| letters(wanted))?;
    let mut alike = candidates.filter(|(name, _)| !name.is_ascii() && letters(name) == wanted_letters);
    let (name, found) = alike.next()?;
    (alike.next().is_none() && (is_legacy(wanted) || is_legacy(name))).then_some(found)
}
