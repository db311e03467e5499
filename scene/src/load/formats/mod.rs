//! The importers. Each turns one format into calls on the [`crate::SceneBuilder`].
//!
//! To add a format, give it an extension in `detect/file_kind.rs`, a variant and a signature in `detect/format.rs`, and
//! a module here that [`import`] calls.

mod fbx;
mod gltf;
mod obj;
mod ply;
mod stl;
mod ufbx_scene;

use super::bom::strip_bom;
use super::detect::format::Format;
use super::import::ImportContext;
use super::leave_out::MaterialClues;
use crate::{Error, Up};

/// Detects the format from a file's `head`, and refuses a file whose header shows it to be past a limit.
pub fn identify(name: &str, head: &[u8], length: u64) -> Result<Format, Error> {
    let format = Format::detect(name, head, length)?;
    match format {
        Format::BinaryStl => drop(stl::end_of_records(head, length)?),
        Format::Ply => ply::check_header(&strip_bom(head))?,
        _ => {}
    }
    Ok(format)
}

/// Adds a file's content to the context's builder, with +Y up.
pub fn import(format: Format, content: Vec<u8>, mut context: ImportContext) -> Result<MaterialClues, Error> {
    let text = || strip_bom(&content);
    match format {
        Format::Gltf => gltf::import(text().trim_ascii_start(), &mut context)?,
        Format::Fbx => fbx::import(&text(), &mut context)?,
        Format::Obj => obj::import(&text(), &mut context)?,
        Format::Ply => ply::import(text().trim_ascii_start(), &mut context)?,
        Format::BinaryStl => stl::import_binary(&content, context.builder)?,
        Format::TextStl => stl::import_text(&text(), context.builder)?,
    }
    match (context.options.up, format) {
        (Some(up), _) => context.builder.turn_upright(up),
        (None, Format::Ply | Format::BinaryStl | Format::TextStl) => context.builder.guess_upright(Up::Z),
        (None, Format::Obj) => context.builder.guess_upright(Up::Y),
        (None, Format::Gltf | Format::Fbx) => {}
    }
    context.builder.contents.format = Some(format.into());
    Ok(context.finish(format))
}
