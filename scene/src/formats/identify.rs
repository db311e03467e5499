//! Tells a file's format from its first bytes, and says what a file that is no model really is.

use std::borrow::Cow;

use crate::error::{EXPORT, OTHER_FORMAT};
use crate::{Error, FileKind};

const REPACK: &str = "unpack it, or pack it as a zip";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Gltf,
    Fbx,
    Obj,
    Ply,
    BinaryStl,
    TextStl,
}

/// The bytes without a byte-order mark, and as UTF-8 if that mark said UTF-16.
pub fn without_mark(bytes: &[u8]) -> Cow<'_, [u8]> {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => Cow::Borrowed(&bytes[length..]),
        Some((encoding, _)) => Cow::Owned(encoding.decode(bytes).0.into_owned().into_bytes()),
        None => Cow::Borrowed(bytes),
    }
}

impl Format {
    /// How much of a file [`Format::identify`] needs.
    pub const HEAD: u64 = 16 << 10;

    /// Also refuses a file whose header shows it to be past a limit.
    pub fn identify(name: &str, head: &[u8], length: u64) -> Result<Self, Error> {
        let format = Self::recognise(name, head, length)?;
        match format {
            Self::BinaryStl => drop(super::stl::end_of_records(head, length)?),
            Self::Ply => super::ply::check_header(&without_mark(head))?,
            _ => {}
        }
        Ok(format)
    }

    /// Whether the content alone shows a file to be a model, and not other text or JSON.
    pub fn is_evident(head: &[u8], length: u64) -> bool {
        let text = String::from_utf8_lossy(&without_mark(head)).to_lowercase();
        let is_vertex = |line: &str| {
            line.strip_prefix("v ").is_some_and(|rest| rest.split_whitespace().flat_map(str::parse::<f64>).count() >= 3)
        };
        match Self::recognise("", head, length) {
            Ok(Self::Gltf) => {
                text.starts_with("gltf")
                    || text.contains("\"accessors\"")
                    || text.contains("\"asset\"") && text.contains("\"nodes\"")
            }
            Ok(Self::Obj) => text.lines().any(is_vertex),
            Ok(Self::TextStl) => text.contains("facet"),
            other => other.is_ok(),
        }
    }

    /// The extension of `name` counts only where the content could be anything.
    fn recognise(name: &str, head: &[u8], length: u64) -> Result<Self, Error> {
        // A binary STL's header is free text, and often begins with "solid".
        if super::stl::declared_length(head) == Some(length) {
            return Ok(Self::BinaryStl);
        }
        let bytes = without_mark(head);
        let name = name.to_lowercase();
        let (bytes, is_text) = (bytes.trim_ascii_start(), !bytes.contains(&0));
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
        Err(Error::Foreign { found, fix })
    }
}
