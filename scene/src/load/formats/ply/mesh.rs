//! A PLY file's tables to a mesh, edges or points.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};

use super::header::Scalar;
use super::table::{Column, Table};
use crate::load::formats::colors::{drop_if_black, from_srgb};
use crate::load::formats::polygon;
use crate::load::images::{ImageFile, TextureLoader, TextureRequest};
use crate::load::import::ImportContext;
use crate::{Encoding, Error, Material, MeshData, TextureRef, TextureSlot, Topology, limits};

/// A corner of a triangle: the row of its face, and its place in that row's list.
#[derive(Clone, Copy)]
struct Corner {
    face: u32,
    place: u32,
}

pub fn add(
    vertices: &Table,
    faces: Option<&Table>,
    edges: Option<&Table>,
    texture_files: &[String],
    context: &mut ImportContext,
) -> Result<(), Error> {
    let (mut mesh, transform) = positions_and_normals(vertices)?;
    let uvs =
        [["s", "t"], ["u", "v"], ["texture_u", "texture_v"]].into_iter().find_map(|names| vertices.columns(names));
    mesh.uvs[0] = uvs.map(|columns| rows(vertices, columns, uv)).unwrap_or_default();
    mesh.colors = colors(vertices);

    let mut corners = Vec::new();
    if let Some(faces) = faces {
        corners = add_faces(&mut mesh, faces)?;
    } else if let Some((edges, ends)) = edges.and_then(|edges| Some((edges, edges.columns(["vertex1", "vertex2"])?))) {
        mesh.topology = Topology::Lines;
        mesh.indices = rows(edges, ends, |ends| ends.map(index)).into_flattened();
    } else {
        mesh.topology = Topology::Points;
        mesh.indices = (0..mesh.positions.len() as u32).collect();
    }
    mesh.validate()?;

    let materials = materials(texture_files, context)?;
    let pages = faces.and_then(|faces| faces.column("texnumber")).filter(|_| materials.len() > 1);
    let Some(pages) = pages else {
        mesh.material = materials.first().copied().unwrap_or_else(|| context.builder.default_material(&mesh));
        return context.builder.add_placed(mesh.with_smooth_normals(), transform);
    };
    let mesh = mesh.with_smooth_normals();
    let mut indices_by_page: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for (corner, &vertex) in corners.iter().zip(&mesh.indices) {
        indices_by_page.entry(index(pages.get(corner.face as usize))).or_default().push(vertex);
    }
    indices_by_page.into_iter().try_for_each(|(page, indices)| {
        let mut part = mesh.part(&indices);
        part.material =
            materials.get(page as usize).copied().unwrap_or_else(|| context.builder.default_material(&part));
        context.builder.add_placed(part, transform)
    })
}

/// A mesh that has only those, and the transform that puts it in place.
pub fn positions_and_normals(vertices: &Table) -> Result<(MeshData, DAffine3), Error> {
    let no_positions = || Error::Damaged("its vertices have no x, y and z".into());
    let positions = rows(vertices, vertices.columns(["x", "y", "z"]).ok_or_else(no_positions)?, DVec3::from);
    let normals =
        vertices.columns(["nx", "ny", "nz"]).map(|columns| rows(vertices, columns, |row| DVec3::from(row).as_vec3()));
    let mut mesh = MeshData { normals: normals.unwrap_or_default(), ..MeshData::default() };
    let transform = mesh.set_positions(positions);
    Ok((mesh, transform))
}

fn rows<const N: usize, T>(table: &Table, columns: [Column; N], make: impl Fn([f64; N]) -> T) -> Vec<T> {
    (0..table.len()).map(|row| make(columns.map(|column| column.get(row)))).collect()
}

fn uv([u, v]: [f64; 2]) -> Vec2 {
    Vec2::new(u as f32, 1.0 - v as f32)
}

/// A negative one is out of range.
fn index(value: f64) -> u32 {
    if value < 0.0 { u32::MAX } else { value as u32 }
}

/// A colour for each row, or none.
fn colors(table: &Table) -> Vec<Vec4> {
    let names = [["red", "green", "blue"], ["r", "g", "b"], ["diffuse_red", "diffuse_green", "diffuse_blue"]];
    let Some(columns) = names.into_iter().find_map(|names| table.columns(names)) else {
        let linear = |row| from_srgb(crate::splats::color_of(DVec3::from(row).as_vec3()).saturate().extend(1.0));
        return table
            .columns(["f_dc_0", "f_dc_1", "f_dc_2"])
            .map_or(Vec::new(), |columns| rows(table, columns, linear));
    };
    let stored: Vec<Vec3> = rows(table, columns, |row| DVec3::from(row).as_vec3());
    let full = match columns[0].scalar {
        Scalar::I8 => 127.0,
        Scalar::U16 => 65535.0,
        // Floats are meant to run to 1, but some programs let them run to 255.
        Scalar::F32 | Scalar::F64 if stored.iter().all(|color| color.max_element() <= 2.0) => 1.0,
        _ => 255.0,
    };
    let mut colors = stored.into_iter().map(|color| from_srgb((color / full).extend(1.0))).collect();
    drop_if_black(&mut colors);
    colors
}

/// Gives `mesh` the triangles of polygons or strips, with any colours and texture coordinates that those have.
fn add_faces(mesh: &mut MeshData, faces: &Table) -> Result<Vec<Corner>, Error> {
    let lists = faces.list("vertex_ind").ok_or_else(|| Error::Damaged("its faces have no vertex_indices".into()))?;
    let has_strips = faces.element.name == "tristrips";
    let mut corners = Vec::new();
    let mut triangles = Vec::new();
    for face in 0..faces.len() {
        let list = lists.row(face);
        triangles.clear();
        if has_strips {
            let mut start = 0;
            for strip in list.split(|&vertex| vertex < 0.0) {
                let is_proper =
                    |&[a, b, c]: &[usize; 3]| strip[a] != strip[b] && strip[b] != strip[c] && strip[c] != strip[a];
                triangles.extend(
                    polygon::strip(strip.len()).filter(is_proper).map(|places| places.map(|place| start + place)),
                );
                start += strip.len() + 1;
            }
        } else {
            let position = |place: usize| mesh.positions.get(list[place] as usize).map_or(DVec3::NAN, |p| p.as_dvec3());
            polygon::triangulate(list.len(), &[], position, &mut triangles);
        }
        limits::VERTICES.check((corners.len() + 3 * triangles.len()) as u64)?;
        for &place in triangles.as_flattened() {
            corners.push(Corner { face: face as u32, place: place as u32 });
            mesh.indices.push(index(list[place]));
        }
    }
    mesh.validate()?;

    let face_colors = if mesh.colors.is_empty() { colors(faces) } else { Vec::new() };
    let corner_uvs = faces.list("texcoord");
    if !face_colors.is_empty() || corner_uvs.is_some() {
        mesh.unweld();
    }
    if !face_colors.is_empty() {
        mesh.colors = corners.iter().map(|corner| face_colors[corner.face as usize]).collect();
    }
    if let Some(lists) = corner_uvs {
        mesh.uvs[0].resize(corners.len(), Vec2::ZERO);
        for (stored, corner) in mesh.uvs[0].iter_mut().zip(&corners) {
            let pairs = lists.row(corner.face as usize).as_chunks().0;
            *stored = pairs.get(corner.place as usize).map_or(*stored, |&pair| uv(pair));
        }
    }
    Ok(corners)
}

/// One for each texture.
fn materials(texture_files: &[String], context: &mut ImportContext) -> Result<Vec<u32>, Error> {
    let mut images = TextureLoader::without_samplers();
    let material = |image: usize| {
        let mut material = Material { base_color: Vec4::ONE, ..Material::default() };
        let texture = images.request(TextureRequest::new(image, Encoding::Srgb));
        material.textures[TextureSlot::BaseColor as usize] = Some(TextureRef { texture, ..TextureRef::default() });
        material
    };
    let materials = (0..texture_files.len()).map(material).collect();
    images.finish(materials, |image| ImageFile::side_file(&texture_files[image], context.resolver), context.builder)
}
