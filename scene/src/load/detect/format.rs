//! Tells a file's format from its first bytes, and says what a file that is no model really is.

use super::stl_header;
use crate::error::{EXPORT, OTHER_FORMAT};
use crate::load::bom::strip_bom;
use crate::{Error, FileFormat, FileKind};

const REPACK: &str = "unpack it, or pack it as a zip";

/// A format that has an importer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Gltf,
    Fbx,
    Obj,
    Ply,
    BinaryStl,
    TextStl,
}

impl From<Format> for FileFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Gltf => Self::Gltf,
            Format::Fbx => Self::Fbx,
            Format::Obj => Self::Obj,
            Format::Ply => Self::Ply,
            Format::BinaryStl | Format::TextStl => Self::Stl,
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
        let bytes = strip_bom(head);
        let name = name.to_lowercase();
        let is_text = !bytes.contains(&0);
        let bytes = bytes.trim_ascii_start();
        let text = String::from_utf8_lossy(bytes).to_lowercase();
        let has_line = |start: &str| is_text && text.lines().any(|line| line.split_whitespace().next() == Some(start));
        let kind = FileKind::of_name(&name);

        let (found, fix) = match bytes {
            [] => return Err(Error::Empty),
            [b'g', b'l', b'T', b'F', ..] | [b'{', ..] => return Ok(Self::Gltf),
            _ if text.starts_with("kaydara fbx") || text.starts_with("; fbx") || has_line("fbxheaderextension:") => {
                return Ok(Self::Fbx);
            }
            _ if text.split_whitespace().next() == Some("ply") => return Ok(Self::Ply),
            _ if is_text && text.starts_with("solid") => return Ok(Self::TextStl),
            _ if text.starts_with("version https://git-lfs") => {
                ("a Git LFS pointer", "run `git lfs pull` to get the file")
            }
            [b'<', ..] if text.contains("<collada") => ("a COLLADA file", EXPORT),
            _ if text.starts_with("blender") && !name.ends_with(".stl") => ("a Blender project", EXPORT),
            _ if kind == Some(FileKind::OtherModel) => (OTHER_FORMAT, EXPORT),
            [b'<', ..] => ("an HTML or XML page", "download the file itself, not the page about it"),
            [b'P', b'K', 3, 4, ..] => ("an archive within an archive within an archive", "unpack it first"),
            [0x1f, 0x8b, ..] | [b'R', b'a', b'r', b'!', ..] | [b'7', b'z', 0xbc, ..] => {
                ("a gzip, RAR or 7z archive", REPACK)
            }
            _ if kind == Some(FileKind::OtherArchive) => ("an archive that is not a zip", REPACK),
            _ if has_line("v") || is_text && name.ends_with(".obj") => return Ok(Self::Obj),
            _ if image::guess_format(bytes).is_ok() && !is_text => ("an image", "name the model's file"),
            _ if name.ends_with(".stl") && !is_text => return Ok(Self::BinaryStl),
            _ => ("a file of an unknown format", EXPORT),
        };
        Err(Error::NotAModel { found, fix })
    }
}
