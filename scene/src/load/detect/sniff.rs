//! Finds models by their content, where a file's name does not say what it is.

use std::path::Path;

use super::file_kind::{FileKind, has_extension};
use super::format::Format;
use crate::load::file::{open_file, read_head};
use crate::load::text::plain_text;

/// These come with models in their thousands, or are old or unfinished copies of one, and are not opened to see what
/// they hold.
const NEVER_MODELS: &str = "bak bin bmp crdownload dds exr filepart gif hdr jpeg jpg ktx2 md meta mtl orig part partial png psd tga \
    tif tiff tmp txt webp";

impl FileKind {
    /// By its extension or, since sites also store uploads under a bare number, by its first bytes.
    pub fn of_file(path: &Path) -> Option<Self> {
        let by_content = || {
            if has_extension(path, NEVER_MODELS.split(' ')) || path.as_os_str().as_encoded_bytes().ends_with(b"~") {
                return None;
            }
            let (file, length) = open_file(path).ok()?;
            let head = read_head(file).ok()?;
            // Documents and paintings are zip archives too, but have extensions.
            let is_bare_zip = path.extension().is_none() && head.starts_with(b"PK\x03\x04");
            (is_bare_zip || is_clearly_a_model(&head, length)).then_some(Self::Model)
        };
        Self::of_name(path).or_else(by_content)
    }
}

/// Whether the content alone shows a file to be a model, and not other text or JSON.
fn is_clearly_a_model(head: &[u8], length: u64) -> bool {
    let text = String::from_utf8_lossy(&plain_text(head)).to_lowercase();
    let is_vertex = |line: &str| {
        line.strip_prefix("v ").is_some_and(|rest| rest.split_whitespace().flat_map(str::parse::<f64>).count() >= 3)
    };
    match Format::detect("", head, length) {
        Ok(Format::Gltf) => {
            text.starts_with("gltf")
                || text.contains("\"accessors\"")
                || text.contains("\"asset\"") && text.contains("\"nodes\"")
        }
        Ok(Format::Obj) => text.lines().any(is_vertex),
        Ok(Format::TextStl) => text.contains("facet"),
        Ok(Format::Step) => text.trim_start().starts_with("iso-10303-21;"),
        // It is a part of a package, and may need the others.
        Ok(Format::ThreeMf) => false,
        other => other.is_ok(),
    }
}
