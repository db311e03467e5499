//! STL: a bare list of triangles. Stored normals are ignored, since so many are zero or wrong.

use glam::{DVec3, Vec3};

use crate::load::detect::stl_header::{HEADER_BYTES, RECORD_BYTES, declared_length};
use crate::{Error, MeshData, SceneBuilder, limits};

/// Where the records end in a binary file of the `actual` length. One with too many is refused.
pub fn end_of_records(head: &[u8], actual: u64) -> Result<u64, Error> {
    let expected = declared_length(head).unwrap_or(HEADER_BYTES as u64);
    // Programs that stream their output leave the count at zero.
    let end = if expected == HEADER_BYTES as u64 && actual > expected { actual } else { expected };
    limits::VERTICES.check((end - HEADER_BYTES as u64) / RECORD_BYTES as u64 * 3)?;
    if end > actual { Err(Error::Truncated { what: "the STL".into(), expected, actual }) } else { Ok(end) }
}

pub fn import_binary(file: &[u8], builder: &mut SceneBuilder) -> Result<(), Error> {
    let records = &file[HEADER_BYTES..end_of_records(file, file.len() as u64)? as usize];
    let corners = records
        .chunks_exact(RECORD_BYTES)
        .flat_map(|record| bytemuck::pod_read_unaligned::<[Vec3; 3]>(&record[12..48]));
    add(corners.map(|corner| corner.as_dvec3()).collect(), builder)
}

/// Reads any number of solids, in any letter case.
pub fn import_text(file: &[u8], builder: &mut SceneBuilder) -> Result<(), Error> {
    let text = String::from_utf8_lossy(file);
    let mut corners = Vec::new();
    let mut ended = false;
    for (number, line) in (1..).zip(text.split_terminator('\n').flat_map(|line| line.trim().split('\r'))) {
        let mut words = line.split_whitespace();
        let keyword = words.next().unwrap_or_default();
        ended |= keyword.eq_ignore_ascii_case("endsolid");
        if keyword.eq_ignore_ascii_case("vertex") {
            let [Some(x), Some(y), Some(z)] = [(); 3].map(|()| words.next()?.parse().ok()) else {
                return Err(Error::Damaged(format!("the vertex on line {number} does not have three numbers")));
            };
            limits::VERTICES.check(corners.len() as u64 + 1)?;
            corners.push(DVec3::new(x, y, z));
            ended = false;
        }
    }
    if !corners.is_empty() && !ended {
        return Err(Error::Damaged("it is truncated: it stops before \"endsolid\"".into()));
    }
    if !corners.len().is_multiple_of(3) {
        return Err(Error::Damaged("a facet does not have three vertices".into()));
    }
    add(corners, builder)
}

fn add(corners: Vec<DVec3>, builder: &mut SceneBuilder) -> Result<(), Error> {
    let mut mesh = MeshData { indices: (0..corners.len() as u32).collect(), ..MeshData::default() };
    let transform = mesh.set_positions(corners);
    mesh.material = builder.default_material(&mesh);
    builder.add_placed(mesh.with_smooth_normals(), transform)
}
