//! Tells a file's format from its first bytes, and says what a file that is no model really is.

use super::file_kind::has_extension;
use super::foreign::{self, EXPORT};
use super::stl_header;
use crate::load::text::plain_text;
use crate::{Error, FileFormat};

/// A format that has an importer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Gltf,
    Fbx,
    Obj,
    Ply,
    BinaryStl,
    TextStl,
    /// The XML in a 3MF package.
    ThreeMf,
    Usd,
    Collada,
    Vox,
    Step,
    Splat,
    Spz,
    /// The JSON that lists a SOG's images.
    Sog,
}

impl From<Format> for FileFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Gltf => Self::Gltf,
            Format::Fbx => Self::Fbx,
            Format::Obj => Self::Obj,
            Format::Ply => Self::Ply,
            Format::BinaryStl | Format::TextStl => Self::Stl,
            Format::ThreeMf => Self::ThreeMf,
            Format::Usd => Self::Usd,
            Format::Collada => Self::Collada,
            Format::Vox => Self::Vox,
            Format::Step => Self::Step,
            Format::Splat => Self::Splat,
            Format::Spz => Self::Spz,
            Format::Sog => Self::Sog,
        }
    }
}

impl Format {
    /// The extension of `name` counts only where the content could be anything.
    pub fn detect(name: &str, head: &[u8], length: u64) -> Result<Self, Error> {
        // A binary STL's header is free text, and often begins with "solid".
        if stl_header::declared_length(head) == Some(length) {
            return Ok(Self::BinaryStl);
        }
        let bytes = plain_text(head);
        let is_named = |extension| has_extension(name, [extension]);
        let text = String::from_utf8_lossy(bytes.trim_ascii_start()).to_lowercase();
        let is_text = !bytes.contains(&0);
        let has_line = |start: &str| is_text && text.lines().any(|line| line.split_whitespace().next() == Some(start));
        let lists_splats = || text.contains("\"means\"") && (text.contains("\"mins\"") || text.contains("\"quats\""));

        let (found, fix) = match bytes.trim_ascii_start() {
            [] if head.len() as u64 == length => return Err(Error::Empty),
            _ if text.starts_with("version https://git-lfs") => {
                ("a Git LFS pointer", "run `git lfs pull` to get the file")
            }
            _ if text.split_whitespace().next() == Some("ply") => return Ok(Self::Ply),
            // It has no header, so its first bytes may be any signature.
            _ if is_named("splat") && str::from_utf8(head).is_err() => return Ok(Self::Splat),
            [b'{', ..] if is_text && lists_splats() => return Ok(Self::Sog),
            [b'g', b'l', b'T', b'F', ..] | [b'{', ..] => return Ok(Self::Gltf),
            [b'V', b'O', b'X', b' ', ..] => return Ok(Self::Vox),
            [b'N', b'G', b'S', b'P', ..] => return Ok(Self::Spz),
            _ if text.starts_with("pxr-usdc") || text.starts_with("#usda") => return Ok(Self::Usd),
            _ if text.starts_with("kaydara fbx") || text.starts_with("; fbx") || has_line("fbxheaderextension:") => {
                return Ok(Self::Fbx);
            }
            _ if is_text && text.starts_with("solid") && !stl_header::has_whole_records(head, length) => {
                return Ok(Self::TextStl);
            }
            [b'<', ..] if text.contains("<collada") => return Ok(Self::Collada),
            [b'<', ..] if text.contains("schemas.microsoft.com/3dmanufacturing/core") => return Ok(Self::ThreeMf),
            // Exporters name themselves in an STL's header.
            _ if is_named("stl") && stl_header::has_whole_records(head, length) => return Ok(Self::BinaryStl),
            _ if let Some(refusal) = foreign::refusal(name, head) => return Err(refusal),
            [b'<', ..] => ("an HTML or XML page", "download the file itself, not the page about it"),
            _ if text.contains("iso-10303-21;") => return Ok(Self::Step),
            _ if has_line("v") || is_text && is_named("obj") => return Ok(Self::Obj),
            _ if image::guess_format(head).is_ok() && !is_text => ("an image", "name the model's file"),
            _ if is_named("stl") && head.contains(&0) => return Ok(Self::BinaryStl),
            _ => ("a file of an unknown format", EXPORT),
        };
        Err(Error::NotAModel { found, fix })
    }
}
