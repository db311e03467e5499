//! Wavefront OBJ. ufbx reads it into the same form as FBX.

use std::collections::BTreeSet;

use super::mtl::{self, statement};
use super::{Import, fbx};
use crate::{Error, Warning, limits};

/// What a file holds, by its statements' keywords.
#[derive(Default)]
struct Outline<'a> {
    vertices: u64,
    /// Faces, lines and points.
    primitives: u64,
    /// With the objects.
    groups: u64,
    libraries: Vec<&'a [u8]>,
    materials: BTreeSet<&'a [u8]>,
}

impl<'a> Outline<'a> {
    /// Stops at the first count that passes its limit.
    fn of(file: &'a [u8]) -> Result<Self, Error> {
        let mut outline = Self::default();
        for line in file.split(|&byte| byte == b'\n') {
            match statement(line) {
                (b"v", _) => limits::VERTICES.count(&mut outline.vertices)?,
                (b"f" | b"l" | b"p", _) => limits::VERTICES.count(&mut outline.primitives)?,
                (b"o" | b"g", _) => limits::GROUPS.count(&mut outline.groups)?,
                (b"mtllib", names) if !names.is_empty() && outline.libraries.len() < mtl::MAX_LIBRARIES => {
                    outline.libraries.push(names);
                }
                (b"usemtl", name) => {
                    outline.materials.insert(name);
                    limits::MATERIALS.check(outline.materials.len() as u64)?;
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}

pub fn import(file: &[u8], import: &mut Import) -> Result<(), Error> {
    let outline = Outline::of(file)?;
    let materials = mtl::gather(&outline.libraries, &outline.materials, import)?;

    // Exporters end every line. Only a file that is short enough to have been typed may stop within one.
    if file.len() > 16 << 10
        && file
            .rsplit(|&byte| byte == b'\n')
            .next()
            .is_some_and(|last| last.starts_with(b"f ") || last.starts_with(b"v"))
    {
        import
            .builder
            .warn(Warning::new("may-be-truncated", "the file stops in the middle of a line, so it may be truncated"));
    }

    // A scan may list only vertices, and mean them as points.
    let points = || (1..=outline.vertices).flat_map(|index| format!("\np {index}").into_bytes());
    let completed: Option<Vec<u8>> = (outline.primitives == 0).then(|| file.iter().copied().chain(points()).collect());
    let options =
        ufbx::LoadOpts { file_format: ufbx::FileFormat::Obj, obj_mtl_data: materials.into(), ..Default::default() };
    let scene = fbx::parse(completed.as_deref().unwrap_or(file), options)?;
    fbx::add(&scene, import)
}

/// The file name in the arguments of a `map_` statement. ufbx keeps only its last word if there are options before it.
pub fn without_options(arguments: &str) -> &str {
    let mut rest = arguments.trim();
    let mut in_option = false;
    while let Some((word, after)) = rest.split_once(char::is_whitespace) {
        let is_value = word.parse::<f64>().is_ok() || word.len() == 1 || ["on", "off"].contains(&word);
        in_option = word.starts_with('-') || in_option && is_value;
        if !in_option {
            break;
        }
        rest = after.trim_start();
    }
    rest
}
