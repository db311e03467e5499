//! Makes a layer safe to hand to the library's parsers.

use super::{crate_check, materialx};
use crate::load::text::{plain_text, utf8};
use crate::{Error, limits};

/// How each comment, string, asset path and prim path starts and ends.
const QUOTES: [(&str, &str); 10] = [
    ("#", "\n"),
    ("//", "\n"),
    ("/*", "*/"),
    ("\"\"\"", "\"\"\""),
    ("'''", "'''"),
    ("@@@", "@@@"),
    ("\"", "\""),
    ("'", "'"),
    ("@", "@"),
    ("<", ">"),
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
    // The library allows nothing after the version.
    let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let mut text = [first_line.trim_end(), "\n", rest].concat().into_bytes();
    check_brackets(&mut text)?;
    Ok(text)
}

/// The library seeks a path's ancestors without end if a brace in it closes no variant selection.
pub fn check_path(path: &[u8]) -> Result<(), Error> {
    let braces = path.iter().filter(|byte| is_brace(byte));
    match braces.zip(b"{}".iter().cycle()).all(|(brace, expected)| brace == expected) {
        true => Ok(()),
        false => Err(Error::Damaged(format!("the prim path {:?} has a stray brace", format!("{:.200}", utf8(path))))),
    }
}

fn is_brace(byte: &u8) -> bool {
    matches!(byte, b'{' | b'}')
}

/// The parser follows brackets by recursion. Any string may become a name in a path, so its braces are replaced.
fn check_brackets(text: &mut [u8]) -> Result<(), Error> {
    let (mut at, mut depth) = (0, 0_u64);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'{' | b'[' | b'(' => limits::USD_DEPTH.count(&mut depth)?,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            b'#' | b'/' | b'"' | b'\'' | b'@' | b'<'
                if let Some((start, end)) = QUOTES.iter().find(|quote| text[at..].starts_with(quote.0.as_bytes())) =>
            {
                let inside = at + start.len();
                at = text.len() - after(end.as_bytes(), &text[inside..]).len();
                let quoted = &mut text[inside..at];
                match byte {
                    b'<' => check_path(quoted)?,
                    b'"' | b'\'' => quoted.iter_mut().filter(|byte| is_brace(byte)).for_each(|brace| *brace = b'_'),
                    _ => {}
                }
                continue;
            }
            _ => {}
        }
        at += 1;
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
