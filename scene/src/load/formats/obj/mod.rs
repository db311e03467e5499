//! Wavefront OBJ. ufbx reads it into the same form as FBX.

mod mtl;

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::ufbx_scene;
use crate::load::import::ImportContext;
use crate::load::text::{Values, number, statement, without_commas};
use crate::warning::code;
use crate::{Error, Warning, limits};

/// Exporters end every line. Only a file that is short enough to have been typed may stop within one.
const MAX_TYPED_BYTES: usize = 16 << 10;

/// What a file holds, by its statements' keywords.
#[derive(Default)]
struct Summary<'a> {
    vertices: u64,
    /// Texture coordinates, and normals.
    attributes: [u64; 2],
    /// Faces, lines and points.
    primitives: u64,
    /// With the objects.
    groups: u64,
    libraries: Vec<&'a [u8]>,
    materials: BTreeSet<&'a [u8]>,
}

impl<'a> Summary<'a> {
    /// Stops at the first count that passes its limit.
    fn of(file: &'a [u8]) -> Result<Self, Error> {
        let mut summary = Self::default();
        for line in file.split(|&byte| byte == b'\n') {
            match statement(line) {
                (b"v", _) => limits::VERTICES.count(&mut summary.vertices)?,
                (b"vt", _) => summary.attributes[0] += 1,
                (b"vn", _) => summary.attributes[1] += 1,
                (b"f" | b"l" | b"p", _) => limits::VERTICES.count(&mut summary.primitives)?,
                (b"o" | b"g", _) => limits::GROUPS.count(&mut summary.groups)?,
                (b"mtllib", names) if !names.is_empty() && summary.libraries.len() < mtl::MAX_LIBRARIES => {
                    summary.libraries.push(names);
                }
                (b"usemtl", name) => {
                    summary.materials.insert(name);
                    limits::MATERIALS.check(summary.materials.len() as u64)?;
                }
                _ => {}
            }
        }
        Ok(summary)
    }
}

fn values(keyword: &[u8]) -> Option<Values> {
    match keyword {
        b"v" | b"vn" => Some(Values::Numbers(3)),
        b"vt" => Some(Values::Numbers(2)),
        b"f" | b"l" | b"p" => Some(Values::Indices),
        _ => None,
    }
}

/// `file` with 0, which is no index, for each index beyond its texture coordinates or its normals.
fn without_absent_attributes(file: &[u8], counts: [u64; 2]) -> Vec<u8> {
    let mut file = file.to_vec();
    for line in file.split_mut(|&byte| byte == b'\n').filter(|line| matches!(statement(line).0, b"f" | b"l")) {
        for corner in line.split_mut(u8::is_ascii_whitespace) {
            for (index, count) in corner.split_mut(|&byte| byte == b'/').skip(1).zip(counts) {
                if number(index).is_some_and(|index| index.abs() > count as f64) {
                    index.fill(b'0');
                }
            }
        }
    }
    file
}

pub fn import(file: Cow<[u8]>, context: &mut ImportContext) -> Result<(), Error> {
    let file = &*without_commas(file, values)?;
    let summary = Summary::of(file)?;
    let materials = mtl::gather(&summary.libraries, &summary.materials, context)?;

    let last_line = file.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    if file.len() > MAX_TYPED_BYTES && (last_line.starts_with(b"f ") || last_line.starts_with(b"v")) {
        let message = "the file stops in the middle of a line, so it may be truncated";
        context.builder.warn(Warning::new(code::MAY_BE_TRUNCATED, message));
    }

    // A scan may list only vertices, and mean them as points.
    let points = || (1..=summary.vertices).flat_map(|index| format!("\np {index}").into_bytes());
    let completed: Option<Vec<u8>> = (summary.primitives == 0).then(|| file.iter().copied().chain(points()).collect());
    let parse = |file: &[u8]| {
        let obj_mtl_data = materials.as_slice().into();
        ufbx_scene::parse(
            file,
            ufbx::LoadOpts { file_format: ufbx::FileFormat::Obj, obj_mtl_data, ..Default::default() },
        )
    };
    let scene = match parse(completed.as_deref().unwrap_or(file)) {
        Err(Error::Damaged(_)) => parse(&without_absent_attributes(file, summary.attributes))?,
        parsed => parsed?,
    };
    ufbx_scene::add(&scene, context)
}
