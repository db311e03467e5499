//! COLLADA's lists of primitives to meshes.

use std::rc::Rc;

use glam::{DVec3, DVec4, Vec2, Vec4};

use super::library::{Library, Source};
use crate::load::formats::colors::{drop_if_black, from_srgb};
use crate::load::formats::polygon;
use crate::load::formats::xml::Element;
use crate::{Error, MeshData, Topology, limits};

/// One list's mesh, with a vertex for each corner.
pub struct Primitives {
    pub mesh: MeshData,
    pub positions: Vec<DVec3>,
    /// Each corner's row among the positions, by which a skin knows it.
    pub rows: Vec<usize>,
}

struct Input<'a> {
    semantic: &'a str,
    set: Option<usize>,
    /// Which of a corner's indices is its row.
    offset: usize,
    source: Rc<Source>,
}

pub fn topology(list: Element) -> Option<Topology> {
    match list.name() {
        "triangles" | "polylist" | "polygons" | "tristrips" | "trifans" => Some(Topology::Triangles),
        "lines" | "linestrips" => Some(Topology::Lines),
        _ => None,
    }
}

/// A negative index becomes one that is out of range.
pub fn indices(element: Element) -> impl Iterator<Item = usize> {
    element.text().split_ascii_whitespace().map(|word| word.parse().unwrap_or(usize::MAX))
}

/// `uv_set` is the set of texture coordinates that its material is bound to.
pub fn read<'a>(library: &Library<'a>, list: Element<'a>, uv_set: Option<usize>) -> Result<Option<Primitives>, Error> {
    let inputs = inputs(library, list);
    let input = |semantic: &str| inputs.iter().find(|input| input.semantic == semantic);
    let (Some(topology), Some(positions)) = (topology(list), input("POSITION")) else { return Ok(None) };
    let offsets = list.children_named("input").filter_map(|input| input.integer("offset"));
    let stride = offsets.max().unwrap_or(0).saturating_add(1);

    let corners = corners(list, stride, positions)?;
    let rows = |input: &Input| {
        let offset = input.offset;
        corners.chunks_exact(stride).map(move |corner| corner[offset])
    };
    let position = |row: usize| {
        let out_of_range =
            || Error::Damaged(format!("index {row} is out of range in a mesh of {} vertices", positions.source.len()));
        positions.source.row(row).map(DVec3::from).ok_or_else(out_of_range)
    };
    // A corner may lack any other attribute.
    let values = |input: Option<&Input>| -> Vec<DVec4> {
        let of =
            |input: &Input| rows(input).map(|row| input.source.row(row).map_or(DVec4::ZERO, DVec4::from)).collect();
        input.filter(|input| input.source.len() > 0).map_or(Vec::new(), of)
    };
    let uvs = inputs.iter().find(|input| input.semantic == "TEXCOORD" && input.set == uv_set).or(input("TEXCOORD"));
    let mut colors: Vec<Vec4> =
        values(input("COLOR")).into_iter().map(|color| from_srgb(color.as_vec4().with_w(1.0))).collect();
    drop_if_black(&mut colors);

    let mesh = MeshData {
        topology,
        indices: (0..(corners.len() / stride) as u32).collect(),
        normals: values(input("NORMAL")).into_iter().map(|normal| normal.truncate().as_vec3()).collect(),
        uvs: [values(uvs).into_iter().map(|uv| Vec2::new(uv.x as f32, 1.0 - uv.y as f32)).collect(), Vec::new()],
        colors,
        ..MeshData::default()
    };
    let primitives = Primitives {
        mesh,
        positions: rows(positions).map(position).collect::<Result<_, _>>()?,
        rows: rows(positions).collect(),
    };
    Ok(Some(primitives).filter(|primitives| !primitives.rows.is_empty()))
}

fn inputs<'a>(library: &Library<'a>, list: Element<'a>) -> Vec<Input<'a>> {
    let mut inputs = Vec::new();
    for shared in list.children_named("input") {
        let vertices =
            library.follow(shared, "source", "vertices").filter(|_| shared.attribute("semantic") == Some("VERTEX"));
        let own = vertices.map_or(vec![shared], |vertices| vertices.children_named("input").collect());
        inputs.extend(own.into_iter().filter_map(|input| {
            Some(Input {
                semantic: input.attribute("semantic")?,
                set: input.integer("set"),
                offset: shared.integer("offset").unwrap_or(0),
                source: library.source(library.follow(input, "source", "source")?),
            })
        }));
    }
    inputs
}

/// `stride` indices for each corner of each triangle or line.
fn corners(list: Element, stride: usize, positions: &Input) -> Result<Vec<usize>, Error> {
    let mut corners = Vec::new();
    let mut triangles = Vec::new();
    // Appends the triangles of one polygon, strip or fan, or the lines of one strip.
    let mut add = |indices: &[usize], holes: &[usize]| {
        let count = indices.len() / stride;
        let corner = |place: usize| &indices[place * stride..][..stride];
        let position =
            |place: usize| positions.source.row(corner(place)[positions.offset]).map_or(DVec3::NAN, DVec3::from);
        triangles.clear();
        match list.name() {
            "triangles" => corners.extend_from_slice(&indices[..count / 3 * 3 * stride]),
            "lines" => corners.extend_from_slice(&indices[..count / 2 * 2 * stride]),
            "linestrips" => corners.extend((1..count).flat_map(|place| [place - 1, place]).flat_map(corner)),
            "tristrips" => triangles.extend(polygon::strip(count)),
            "trifans" => triangles.extend((2..count).map(|place| [0, place - 1, place])),
            _ => polygon::triangulate(count, holes, position, &mut triangles),
        }
        corners.extend(triangles.as_flattened().iter().flat_map(|&place| corner(place)));
        limits::VERTICES.check((corners.len() / stride) as u64)
    };

    let sizes = list.child("vcount");
    for child in list.children() {
        let mut all = Vec::new();
        let mut holes = Vec::new();
        match child.name() {
            "p" => all.extend(indices(child)),
            // A polygon with holes.
            "ph" => child.children().for_each(|ring| {
                holes.extend((ring.name() == "h").then_some(all.len() / stride));
                all.extend(indices(ring));
            }),
            _ => continue,
        }
        let Some(sizes) = sizes else {
            add(&all, &holes)?;
            continue;
        };
        let mut rest = &all[..];
        for size in indices(sizes) {
            let short = || Error::Damaged("a list of polygons has fewer indices than its counts say".into());
            add(rest.split_off(..size.saturating_mul(stride)).ok_or_else(short)?, &[])?;
        }
    }
    Ok(corners)
}
