//! The importers. Each turns one format into calls on the [`crate::SceneBuilder`].
//!
//! To add a format, give it an extension in `detect/file_kind.rs`, a variant and a signature in `detect/format.rs`, and
//! a module here that [`import`] calls. If it has a graph of nodes, fill an [`assembly::Assembly`].

mod assembly;
mod collada;
mod colors;
mod fbx;
mod gltf;
mod obj;
mod ply;
mod polygon;
mod skin;
mod splats;
#[cfg(feature = "step")]
mod step;
mod stl;
mod three_mf;
mod ufbx_scene;
#[cfg(feature = "usd")]
mod usd;
mod vox;
mod xml;

use super::detect::format::Format;
use super::import::ImportContext;
use super::leave_out::MaterialClues;
use super::text::{plain_text, strip_bom};
use crate::{Error, Up, UpGuess};

/// What a file says about which way is up.
enum UpAxis {
    Stated(Up),
    /// It says nothing, so its shape is asked. Most files like it have this one.
    Usually(Up),
    /// It is a capture that says nothing, and this is taken until views of it decide.
    Assumed(Up),
}

impl UpAxis {
    /// Splats are trained in the frame of their first camera, whose Y points down.
    const OF_SPLATS: Self = Self::Assumed(Up::NegativeY);
}

/// Detects the format from a file's `head`, and refuses a file whose header shows it to be past a limit.
pub fn identify(name: &str, head: &[u8], length: u64) -> Result<Format, Error> {
    let format = Format::detect(name, head, length)?;
    match format {
        Format::BinaryStl => drop(stl::record_count(head, length)?),
        Format::Ply => drop(ply::header::Header::parse(strip_bom(head).trim_ascii_start())?),
        Format::Splat => splats::check_length(length)?,
        _ => {}
    }
    Ok(format)
}

/// Adds a file's content to the context's builder, with +Y up.
pub fn import(format: Format, content: Vec<u8>, mut context: ImportContext) -> Result<MaterialClues, Error> {
    let span = tracing::info_span!("import").entered();
    let up_axis = add_content(format, content, &mut context)?;
    drop(span);
    if let UpAxis::Assumed(up) = up_axis {
        context.builder.authored.cameras.push(splats::first_camera(up));
    }
    match (context.options.up, up_axis) {
        (Some(up), _) | (None, UpAxis::Stated(up)) => context.builder.turn_upright(up),
        (None, UpAxis::Usually(usual)) => context.builder.guess_upright(usual),
        (None, UpAxis::Assumed(up)) => context.builder.assume_upright(UpGuess { up, usual: up }),
    }
    context.builder.contents.format = Some(format.into());
    Ok(context.finish(format))
}

fn add_content(format: Format, content: Vec<u8>, context: &mut ImportContext) -> Result<UpAxis, Error> {
    use UpAxis::{Stated, Usually};
    match format {
        Format::Gltf => gltf::import(strip_bom(&content).trim_ascii_start(), context).map(|()| Stated(Up::Y)),
        // ufbx turns it.
        Format::Fbx => fbx::import(&content, context).map(|()| Stated(Up::Y)),
        Format::Obj => obj::import(plain_text(&content), context).map(|()| Usually(Up::Y)),
        Format::Ply => ply::import(strip_bom(&content).trim_ascii_start(), context),
        Format::BinaryStl => stl::import_binary(&content, context.builder).map(|()| Usually(Up::Z)),
        Format::TextStl => stl::import_text(plain_text(&content), context.builder).map(|()| Usually(Up::Z)),
        Format::ThreeMf => three_mf::import(&strip_bom(&content), context).map(|()| Stated(Up::Z)),
        Format::Collada => collada::import(&strip_bom(&content), context).map(Stated),
        Format::Vox => vox::import(content, context).map(|()| Stated(Up::Z)),
        Format::Splat => splats::add(splats::read_records(&content), context).map(|()| UpAxis::OF_SPLATS),
        Format::Spz => splats::add(splats::spz::read(&content)?, context).map(|()| UpAxis::Assumed(Up::Y)),
        Format::Sog => {
            splats::add(splats::sog::read(&strip_bom(&content), context.resolver)?, context).map(|()| UpAxis::OF_SPLATS)
        }
        #[cfg(feature = "usd")]
        Format::Usd => usd::import(content, context).map(Stated),
        #[cfg(feature = "step")]
        Format::Step => step::import(&plain_text(&content), context).map(Usually),
        #[cfg(not(feature = "usd"))]
        Format::Usd => Err(Error::Unsupported("the cargo feature \"usd\"".into())),
        #[cfg(not(feature = "step"))]
        Format::Step => Err(Error::Unsupported("the cargo feature \"step\"".into())),
    }
}
