//! STL: a bare list of triangles. Stored normals are ignored, since so many are zero or wrong.

use std::borrow::Cow;

use glam::{DVec3, Vec3, Vec4};

use super::colors::{drop_if_black, from_srgb};
use crate::load::detect::stl_header::{HEADER_BYTES, RECORD_BYTES, declared_length, has_whole_records};
use crate::load::text::{Values, number, statement, without_commas, words};
use crate::{Error, MeshData, SceneBuilder, limits};

/// The top bit of a record's attribute, which says whether the rest is a colour.
const COLOR_FLAG: u16 = 0x8000;
/// What compilers fill unset memory with. It ends up in the attributes of exporters that know no colours.
const FILLERS: [u16; 3] = [0xffff, 0xcccc, 0xcdcd];

type Record = [u8; RECORD_BYTES];

/// How many records a binary file of this `length` has. One with too many is refused.
pub fn record_count(head: &[u8], length: u64) -> Result<u64, Error> {
    let header_is_cut =
        Error::Truncated { what: "the STL's header".into(), expected: HEADER_BYTES as u64, actual: length };
    let records_in = |length: u64| (length - HEADER_BYTES as u64) / RECORD_BYTES as u64;
    let declared = records_in(declared_length(head).ok_or(header_is_cut)?);
    let present = records_in(length);
    // Programs that stream their output leave the count at zero, and others forget a part.
    let count = if declared == 0 || has_whole_records(head, length) { present.max(declared) } else { declared };
    limits::VERTICES.check(count * 3)?;
    if count > present { Err(Error::short_list("triangles", declared, present)) } else { Ok(count) }
}

pub fn import_binary(file: &[u8], builder: &mut SceneBuilder) -> Result<(), Error> {
    let count = record_count(file, file.len() as u64)? as usize;
    let (header, records) = file.split_at(HEADER_BYTES);
    let records = &records.as_chunks::<RECORD_BYTES>().0[..count];
    // Zeros at the end are padding.
    let records =
        &records[..records.iter().rposition(|record| *record != [0; RECORD_BYTES]).map_or(0, |last| last + 1)];
    let corners = records.iter().flat_map(|record| bytemuck::pod_read_unaligned::<[Vec3; 3]>(&record[12..48]));
    let mut colors = face_colors(header, records);
    drop_if_black(&mut colors);
    let colors = colors.into_iter().flat_map(|color| [color; 3]).collect();
    add(corners.map(|corner| corner.as_dvec3()).collect(), colors, builder)
}

/// A colour for each record, or none.
///
/// Materialise puts `COLOR=` and a default in the header, has red lowest, and sets the flag where that default holds.
/// VisCAM and SolidView have blue lowest, and set the flag where there is a colour.
fn face_colors(header: &[u8], records: &[Record]) -> Vec<Vec4> {
    let attributes = || records.iter().map(|&[.., low, high]| u16::from_le_bytes([low, high]));
    let unpack = |attribute: u16, shifts: [u16; 3]| {
        from_srgb(Vec3::from(shifts.map(|shift| f32::from(attribute >> shift & 31) / 31.0)).extend(1.0))
    };
    if let Some(default) = header.windows(9).find_map(|field| field.strip_prefix(b"COLOR=")) {
        let default = from_srgb(Vec3::from([0, 1, 2].map(|i| f32::from(default[i]) / 255.0)).extend(1.0));
        let is_unset = attributes().all(|attribute| attribute == 0);
        let color =
            |attribute| if is_unset || attribute & COLOR_FLAG != 0 { default } else { unpack(attribute, [0, 5, 10]) };
        return attributes().map(color).collect();
    }
    let is_color = |attribute: u16| attribute & COLOR_FLAG != 0;
    let has_colors = attributes().any(|attribute| is_color(attribute) && !FILLERS.contains(&attribute))
        && attributes().all(|attribute| is_color(attribute) || attribute == 0);
    let plain = crate::Material::default().base_color;
    let color = |attribute| if is_color(attribute) { unpack(attribute, [10, 5, 0]) } else { plain };
    attributes().take_while(|_| has_colors).map(color).collect()
}

/// Reads any number of solids, in any letter case.
pub fn import_text(file: Cow<[u8]>, builder: &mut SceneBuilder) -> Result<(), Error> {
    let is_vertex = |keyword: &[u8]| keyword.eq_ignore_ascii_case(b"vertex");
    let file = without_commas(file, |keyword| is_vertex(keyword).then_some(Values::Numbers(3)))?;
    let mut corners = Vec::new();
    let mut has_ended = false;
    for (line_number, line) in (1..).zip(file.split(|&byte| byte == b'\n')) {
        let (keyword, rest) = statement(line);
        if is_vertex(keyword) {
            let mut words = words(rest);
            let [Some(x), Some(y), Some(z)] = [(); 3].map(|()| number(words.next()?)) else {
                return Err(Error::Damaged(format!("the vertex on line {line_number} does not have three numbers")));
            };
            limits::VERTICES.check(corners.len() as u64 + 1)?;
            corners.push(DVec3::new(x, y, z));
            has_ended = false;
        } else {
            let letters = line.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase);
            has_ended = has_ended || letters.take(8).eq(*b"endsolid");
        }
    }
    if !corners.is_empty() && !has_ended {
        return Err(Error::Damaged("it is truncated: it stops before \"endsolid\"".into()));
    }
    if !corners.len().is_multiple_of(3) {
        return Err(Error::Damaged("a facet does not have three vertices".into()));
    }
    add(corners, Vec::new(), builder)
}

fn add(corners: Vec<DVec3>, colors: Vec<Vec4>, builder: &mut SceneBuilder) -> Result<(), Error> {
    let mut mesh = MeshData { indices: (0..corners.len() as u32).collect(), colors, ..MeshData::default() };
    let transform = mesh.set_positions(corners);
    mesh.material = builder.default_material(&mesh);
    builder.add_placed(mesh.with_smooth_normals(), transform)
}
