//! Names that differ only in how a system stored them.

use unicode_normalization::UnicodeNormalization;

/// The same for any letter case, and whether accents are composed or, as macOS stores them, decomposed.
pub fn fold_name(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// The one among `candidates` that `wanted` names, if either was stored in a legacy encoding. All are folded.
///
/// That encoding is not known, so only their ASCII letters are compared, and no other candidate may have the same.
pub fn legacy_match<'a, T>(wanted: &str, candidates: impl Iterator<Item = (&'a str, T)>) -> Option<T> {
    let is_legacy = |name: &str| name.contains(char::REPLACEMENT_CHARACTER);
    let letters = |name: &str| name.split(|c: char| !c.is_ascii()).filter(|run| !run.is_empty()).collect::<String>();
    let wanted_letters = (!wanted.is_ascii()).then(|| letters(wanted))?;
    let mut alike = candidates.filter(|(name, _)| !name.is_ascii() && letters(name) == wanted_letters);
    let (name, found) = alike.next()?;
    (alike.next().is_none() && (is_legacy(wanted) || is_legacy(name))).then_some(found)
}
