//! Makes a layer safe to hand to the library's parsers.

use super::{crate_check, materialx};
use crate::load::text::{plain_text, utf8};
use crate::{Error, limits};

/// How each comment, string and asset path starts and ends.
const QUOTES: [(&str, &str); 9] = [
    ("#", "\n"),
    ("//", "\n"),
    ("/*", "*/"),
    ("\"\"\"", "\"\"\""),
    ("'''", "'''"),
    ("@@@", "@@@"),
    ("\"", "\""),
    ("'", "'"),
    ("@", "@"),
];

pub fn checked(content: Vec<u8>) -> Result<Vec<u8>, Error> {
    if content.starts_with(openusd::usdc::MAGIC) {
        return crate_check::checked(content);
    }
    let text = plain_text(&content);
    let text = utf8(text.trim_ascii_start());
    if text.starts_with('<') && text.contains("<materialx") {
        return materialx::to_layer(&text).map(String::into_bytes);
    }
    if !text.starts_with("#usda") {
        return Err(Error::NotAModel { found: "a layer that is not USD", fix: "flatten the stage" });
    }
    check_nesting(text.as_bytes())?;
    // The library allows nothing after the version.
    let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
    Ok([first_line.trim_end(), "\n", rest].concat().into_bytes())
}

/// The parser follows brackets by recursion.
fn check_nesting(mut text: &[u8]) -> Result<(), Error> {
    let mut depth = 0_u64;
    while let Some((byte, rest)) = text.split_first() {
        match byte {
            b'{' | b'[' | b'(' => limits::USD_DEPTH.count(&mut depth)?,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            b'#' | b'/' | b'"' | b'\'' | b'@'
                if let Some((start, end)) = QUOTES.iter().find(|quote| text.starts_with(quote.0.as_bytes())) =>
            {
                text = after(end.as_bytes(), &text[start.len()..]);
                continue;
            }
            _ => {}
        }
        text = rest;
    }
    Ok(())
}

/// What follows the next `end`. In a string, a backslash escapes it.
fn after<'a>(end: &[u8], mut text: &'a [u8]) -> &'a [u8] {
    let is_string = matches!(end[0], b'"' | b'\'');
    while !text.is_empty() && !text.starts_with(end) {
        text = text.get(if is_string && text[0] == b'\\' { 2 } else { 1 }..).unwrap_or_default();
    }
    text.get(end.len()..).unwrap_or_default()
}
