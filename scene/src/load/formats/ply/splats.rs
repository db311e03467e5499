//! Gaussian splats in a PLY file: as training writes them, or packed in chunks as PlayCanvas compresses them.

use glam::{DVec3, Vec3, Vec4};
use rayon::prelude::*;

use super::header::{Header, Scalar};
use super::table::{Column, Table};
use crate::load::formats::splats::{from_wxyz, sigmoid, with_largest};
use crate::splats::color_of;
use crate::{Bounds, Error, Splat, SplatData};

/// Splats that share the ranges of one row of `chunk`.
const CHUNK_SPLATS: usize = 256;
/// The range of a packed coefficient of the spherical harmonics.
const PACKED_HARMONICS_RANGE: f32 = 8.0;

/// `None` if the `vertices` are plain points.
pub fn read(
    header: &Header,
    vertices: &Table,
    chunks: Option<&Table>,
    harmonics: Option<&Table>,
) -> Result<Option<SplatData>, Error> {
    let data = |splats, harmonics| SplatData { splats, harmonics, is_antialiased: header.has_antialiased_splats };
    let Some(packed) = vertices.columns(["packed_position", "packed_rotation", "packed_scale", "packed_color"]) else {
        return Ok(
            read_plain(vertices, origin(vertices)).map(|splats| data(splats, read_harmonics(vertices, |value| value)))
        );
    };
    let splats = chunks.and_then(|chunks| read_packed(vertices.len(), packed, chunks));
    let splats = splats.ok_or_else(|| Error::Damaged("its chunks do not give the ranges of all its splats".into()))?;
    let unpack = |byte: Vec3| ((byte + 0.5) / 256.0 - 0.5) * PACKED_HARMONICS_RANGE;
    Ok(Some(data(splats, harmonics.map_or(Vec::new(), |table| read_harmonics(table, unpack)))))
}

fn vector(columns: &[Column; 3], row: usize) -> Vec3 {
    DVec3::from(columns.map(|column| column.get(row))).as_vec3()
}

/// What the splats' positions are relative to. Doubles may be places on a map, which floats could not tell apart.
pub fn origin(vertices: &Table) -> DVec3 {
    let doubles = vertices.columns(["x", "y", "z"]).filter(|columns| matches!(columns[0].scalar, Scalar::F64));
    let points = doubles
        .iter()
        .flat_map(|columns| (0..vertices.len()).map(|row| DVec3::from(columns.map(|column| column.get(row)))));
    Bounds::of(points.filter(|point| point.is_finite())).nearest_to_origin()
}

fn read_plain(vertices: &Table, origin: DVec3) -> Option<Vec<Splat>> {
    let position = vertices.columns(["x", "y", "z"])?;
    let rotation = vertices.columns(["rot_0", "rot_1", "rot_2", "rot_3"])?;
    let [width, height, opacity] = vertices.columns(["scale_0", "scale_1", "opacity"])?;
    // Surfels are flat.
    let depth = vertices.column("scale_2");
    let harmonic = vertices.columns(["f_dc_0", "f_dc_1", "f_dc_2"]);
    let color = harmonic.or(vertices.columns(["red", "green", "blue"]))?;
    let splat = |row: usize| Splat {
        position: (DVec3::from(position.map(|column| column.get(row))) - origin).as_vec3(),
        scale: DVec3::new(width.get(row), height.get(row), depth.map_or(f64::NEG_INFINITY, |depth| depth.get(row)))
            .as_vec3()
            .exp(),
        rotation: from_wxyz(rotation.map(|column| column.get(row) as f32)),
        color: if harmonic.is_some() { color_of(vector(&color, row)) } else { vector(&color, row) / 255.0 },
        opacity: sigmoid(opacity.get(row) as f32),
    };
    Some((0..vertices.len()).into_par_iter().map(splat).collect())
}

/// The columns hold all coefficients of red, then of green, then of blue.
fn read_harmonics(table: &Table, unpack: impl Fn(Vec3) -> Vec3 + Sync) -> Vec<Vec3> {
    let columns: Vec<Column> = (0..).map_while(|index| table.column(&format!("f_rest_{index}"))).collect();
    let stored = columns.len() / 3;
    let kept = SplatData::coefficients_within(stored);
    let coefficients: Vec<[Column; 3]> =
        (0..kept).map(|i| [0, 1, 2].map(|channel| columns[channel * stored + i])).collect();
    (0..table.len() * kept).into_par_iter().map(|i| unpack(vector(&coefficients[i % kept], i / kept))).collect()
}

fn read_packed(count: usize, [position, rotation, scale, color]: [Column; 4], chunks: &Table) -> Option<Vec<Splat>> {
    let range = |names: [&str; 3]| {
        let columns =
            |end: &str| chunks.columns(names.map(|name| format!("{end}_{name}")).each_ref().map(String::as_str));
        columns("min").zip(columns("max"))
    };
    let positions = range(["x", "y", "z"]).filter(|_| chunks.len() >= count.div_ceil(CHUNK_SPLATS))?;
    let scales = range(["scale_x", "scale_y", "scale_z"])?;
    let colors = range(["r", "g", "b"]);

    let splat = |row: usize| {
        let within = |(min, max): &([Column; 3], [Column; 3]), shares: Vec3| {
            let min = vector(min, row / CHUNK_SPLATS);
            min + (vector(max, row / CHUNK_SPLATS) - min) * shares
        };
        let word = |column: Column| column.get(row) as i64 as u32;
        let field =
            |word: u32, shift: u32, bits: u32| (word >> shift & ((1 << bits) - 1)) as f32 / ((1 << bits) - 1) as f32;
        let shares = |word: u32| Vec3::new(field(word, 21, 11), field(word, 11, 10), field(word, 0, 11));
        let rgba = Vec4::from([24, 16, 8, 0].map(|shift| field(word(color), shift, 8)));
        let smallest = [20, 10, 0].map(|shift| field(word(rotation), shift, 10) * 2.0 - 1.0);
        Splat {
            position: within(&positions, shares(word(position))),
            scale: within(&scales, shares(word(scale))).exp(),
            rotation: from_wxyz(with_largest(smallest, word(rotation) as usize >> 30)),
            color: colors.as_ref().map_or(rgba.truncate(), |colors| within(colors, rgba.truncate())),
            opacity: rgba.w,
        }
    };
    Some((0..count).into_par_iter().map(splat).collect())
}
