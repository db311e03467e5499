//! PLY meshes and point clouds, through ply-rs.

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};

use crate::load::images::{ImageFile, TextureLoader, TextureRequest};
use crate::load::import::ImportContext;
use crate::{Encoding, Error, Material, MeshData, TextureRef, TextureSlot, Topology, limits, srgb_to_linear};

const MAX_HEADER_LINES: usize = 10_000;
/// The constant term of the spherical harmonics.
const SH_C0: f32 = 0.282_094_8;

/// What we read of a vertex, a face or an edge.
#[derive(Default)]
struct Element {
    position: DVec3,
    normal: Vec3,
    color: Option<Vec3>,
    uv: Vec2,
    corners: Vec<u32>,
    corner_uvs: Box<[f32]>,
}

impl PropertyAccess for Element {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        fn indices<T: TryInto<u32>>(list: Vec<T>) -> Vec<u32> {
            list.into_iter().map(|index| index.try_into().unwrap_or(u32::MAX)).collect()
        }
        // A number, and the value that stands for full colour in its type.
        let (value, full): (f64, f32) = match property {
            Property::Char(value) => (value.into(), 127.0),
            Property::UChar(value) => (value.into(), 255.0),
            Property::Short(value) => (value.into(), 255.0),
            Property::UShort(value) => (value.into(), 65535.0),
            Property::Int(value) => (value.into(), 255.0),
            Property::UInt(value) => (value.into(), 255.0),
            Property::Float(value) => (value.into(), 1.0),
            Property::Double(value) => (value, 1.0),
            list => {
                match (name, list) {
                    ("texcoord", Property::ListFloat(list)) => self.corner_uvs = list.into(),
                    _ if !name.starts_with("vertex_ind") => return PropertyAccessResult::Ignored,
                    (_, Property::ListInt(list)) => self.corners = indices(list),
                    (_, Property::ListUInt(list)) => self.corners = list,
                    (_, Property::ListShort(list)) => self.corners = indices(list),
                    (_, Property::ListUShort(list)) => self.corners = indices(list),
                    (_, Property::ListChar(list)) => self.corners = indices(list),
                    (_, Property::ListUChar(list)) => self.corners = indices(list),
                    _ => return PropertyAccessResult::Ignored,
                }
                return PropertyAccessResult::Set;
            }
        };
        let name = name.trim_start_matches("diffuse_");
        let single = value as f32;
        let axis = |names: [&str; 3]| names.iter().position(|known| *known == name);
        if let Some(axis) = axis(["x", "y", "z"]) {
            self.position[axis] = value;
        } else if let Some(axis) = axis(["nx", "ny", "nz"]) {
            self.normal[axis] = single;
        } else if let Some(channel) = axis(["red", "green", "blue"]).or(axis(["r", "g", "b"])) {
            self.color.get_or_insert_default()[channel] = single / full;
        } else if let Some(channel) = axis(["f_dc_0", "f_dc_1", "f_dc_2"]) {
            // A Gaussian splat's colour is the first term of its spherical harmonics.
            self.color.get_or_insert_default()[channel] = (0.5 + SH_C0 * single).clamp(0.0, 1.0);
        } else if axis(["s", "u", "texture_u"]).is_some() {
            self.uv.x = single;
        } else if axis(["t", "v", "texture_v"]).is_some() {
            self.uv.y = 1.0 - single;
        } else if matches!(name, "vertex1" | "vertex2") {
            self.corners.push(value as u32);
        }
        PropertyAccessResult::Set
    }
}

/// The header's statements, and what follows them. Exporters also put free text there, without calling it a comment.
fn split_header(file: &[u8]) -> (String, &[u8]) {
    const STATEMENTS: [&str; 6] = ["ply", "format", "comment", "element", "property", "end_header"];
    let mut header = String::new();
    let mut length = 0;
    for line in file.split_inclusive(|&byte| byte == b'\n').take(MAX_HEADER_LINES) {
        length += line.len();
        let line = String::from_utf8_lossy(line.trim_ascii());
        if line.split_whitespace().next().is_some_and(|word| STATEMENTS.contains(&word)) {
            header.extend([&*line, "\n"]);
        }
        if line == "end_header" {
            break;
        }
    }
    (header, &file[length..])
}

/// Refuses a file whose header, or as much of it as `head` holds, declares too much.
pub fn check_header(head: &[u8]) -> Result<(), Error> {
    for line in split_header(head).0.lines() {
        if let ["element", name, count] = line.split_whitespace().collect::<Vec<_>>()[..] {
            // Each corner of a face may get a vertex of its own.
            let corners = if name == "face" { 3 } else { 1 };
            limits::VERTICES.check(count.parse::<u64>().unwrap_or(0).saturating_mul(corners))?;
        }
    }
    Ok(())
}

pub fn import(file: &[u8], context: &mut ImportContext) -> Result<(), Error> {
    let damaged =
        |error: &dyn std::fmt::Display| Error::Damaged(format!("it is truncated, or is not valid PLY: {error}"));
    let parser = Parser::<Element>::new();
    let (header, body) = split_header(file);
    let header = parser.read_header(&mut Reader::new(header.as_bytes())).map_err(|error| damaged(&error))?;
    for element in header.elements.values() {
        limits::VERTICES.check(element.count as u64)?;
        let expected = (element.count * element.properties.len().max(1)) as u64;
        let actual = file.len() as u64;
        if expected > actual {
            return Err(Error::Truncated { what: format!("the list of {:?}", element.name), expected, actual });
        }
    }
    let mut payload = parser.read_payload(&mut Reader::new(body), &header).map_err(|error| damaged(&error))?;
    let [vertices, faces, edges] = ["vertex", "face", "edge"].map(|name| payload.swap_remove(name).unwrap_or_default());

    let (mut mesh, transform) = to_mesh(vertices, &faces, &edges)?;
    mesh.material = match header.comments.iter().find_map(|comment| comment.strip_prefix("TextureFile ")) {
        None => context.builder.default_material(&mesh),
        Some(name) => {
            let mut images = TextureLoader::default();
            let mut material = Material { base_color: Vec4::ONE, ..Material::default() };
            let texture = images.request(TextureRequest::new(0, Encoding::Srgb));
            material.textures[TextureSlot::BaseColor as usize] = Some(TextureRef { texture, ..TextureRef::default() });
            images.finish(vec![material], |_| ImageFile::side_file(name, context.resolver), context.builder)?[0]
        }
    };
    context.builder.add_placed(mesh.with_smooth_normals(), transform)
}

/// The mesh, and the transform that puts it in place.
fn to_mesh(vertices: Vec<Element>, faces: &[Element], edges: &[Element]) -> Result<(MeshData, DAffine3), Error> {
    // Floats are meant to run to 1, but some programs let them run to 255.
    let scale = if vertices.iter().any(|v| v.color.is_some_and(|c| c.max_element() > 2.0)) { 255.0 } else { 1.0 };
    let linear = |element: &Element| Some((element.color? / scale).map(srgb_to_linear).extend(1.0));
    let mut mesh = MeshData {
        normals: vertices.iter().map(|vertex| vertex.normal).collect(),
        colors: vertices.iter().filter_map(linear).collect(),
        uvs: [vertices.iter().map(|vertex| vertex.uv).collect(), Vec::new()],
        ..MeshData::default()
    };
    let transform = mesh.set_positions(vertices.into_iter().map(|vertex| vertex.position).collect());

    limits::VERTICES.check(faces.iter().map(|face| 3 * face.corners.len().saturating_sub(2) as u64).sum())?;
    let fans =
        || faces.iter().flat_map(|face| (2..face.corners.len()).flat_map(move |i| [0, i - 1, i].map(|at| (face, at))));
    if !faces.is_empty() {
        mesh.topology = Topology::Triangles;
        mesh.indices = fans().map(|(face, at)| face.corners[at]).collect();
    } else if !edges.is_empty() {
        mesh.topology = Topology::Lines;
        mesh.indices = edges.iter().flat_map(|edge| &edge.corners).copied().collect();
    } else {
        mesh.topology = Topology::Points;
        mesh.indices = (0..mesh.positions.len() as u32).collect();
    }
    mesh.validate()?;

    // Colours and texture coordinates may belong to faces, and not to vertices.
    if faces.first().is_some_and(|face| face.color.is_some() || !face.corner_uvs.is_empty()) {
        mesh.unweld();
        if faces[0].color.is_some() && mesh.colors.is_empty() {
            mesh.colors = fans().map(|(face, _)| linear(face).unwrap_or(Vec4::ONE)).collect();
        }
        let uv = |(face, at): (&Element, usize)| {
            face.corner_uvs.get(2 * at..2 * at + 2).map(|uv| Vec2::new(uv[0], 1.0 - uv[1]))
        };
        mesh.uvs[0].iter_mut().zip(fans().map(uv)).for_each(|(stored, uv)| *stored = uv.unwrap_or(*stored));
    }
    Ok((mesh, transform))
}
