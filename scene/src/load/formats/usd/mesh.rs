//! A USD mesh to parts of an assembly: one for each material. A subdivision surface is drawn as its cage.

use std::collections::HashSet;

use glam::{DVec3, DVec4, Vec2};
use openusd::sdf::Path;

use super::materials::{Binding, Materials};
use super::prims::direct_binding;
use super::skeleton::Skin;
use super::values::{Rows, Sample};
use crate::error::indexed;
use crate::load::formats::assembly::{Assembly, Part};
use crate::load::formats::polygon;
use crate::{Error, MeshData, limits};

/// Tried in turn where a material names no texture coordinates that the mesh has.
const USUAL_UV_SETS: [&str; 6] = ["st", "st0", "st_0", "UVMap", "uv", "map1"];

/// A corner of a triangle.
#[derive(Clone, Copy)]
pub struct Corner {
    pub face: u32,
    pub point: u32,
    /// Counted through the corners of all faces.
    pub face_vertex: u32,
}

/// An attribute with a value for the whole prim, each face, each point or each corner.
pub struct Primvar {
    rows: Rows,
    indices: Vec<usize>,
    row_of: fn(Corner) -> u32,
}

impl Primvar {
    /// `counts` are those of the prim's points and of its faces' corners.
    pub fn read(prim: &Sample, name: &str, counts: [usize; 2]) -> Option<Self> {
        let rows = Some(prim.rows(name)).filter(|rows| rows.len() > 0)?;
        let indices: Vec<usize> = prim.rows(&format!("{name}:indices")).indices().collect();
        let count = if indices.is_empty() { rows.len() } else { indices.len() };
        let interpolation = prim.metadata(name, "interpolation").and_then(|value| value.cast::<String>().ok());
        let row_of: fn(Corner) -> u32 = match interpolation.as_deref() {
            _ if count == 1 => |_| 0,
            Some("uniform") => |corner| corner.face,
            Some("faceVarying") if count >= counts[1] => |corner| corner.face_vertex,
            // Where the word is absent or wrong, the count tells.
            _ if count == counts[0] => |corner| corner.point,
            _ if count == counts[1] => |corner| corner.face_vertex,
            Some("vertex" | "varying") => |corner| corner.point,
            _ => |_| 0,
        };
        Some(Self { rows, indices, row_of })
    }

    pub fn at(&self, corner: Corner) -> DVec4 {
        let row = (self.row_of)(corner) as usize;
        self.rows.vector(self.indices.get(row).copied().unwrap_or(row)).unwrap_or_default()
    }

    pub fn is_constant(&self) -> bool {
        self.rows.len() == 1
    }
}

pub fn add(
    prim: &Sample,
    material: Option<&Path>,
    materials: &mut Materials,
    assembly: &mut Assembly,
) -> Result<Vec<usize>, Error> {
    let points = prim.rows("points");
    let points: Vec<DVec3> = (0..points.len()).filter_map(|index| points.point(index)).collect();
    let indices: Vec<usize> = prim.rows("faceVertexIndices").indices().collect();
    let sizes: Vec<usize> = prim.rows("faceVertexCounts").indices().collect();
    if points.is_empty() {
        return Ok(Vec::new());
    }

    // The first is for the faces in no subset.
    let mut bound = vec![material.cloned()];
    let mut part_of_face = vec![0; sizes.len()];
    for subset in prim.children().filter(|child| child.type_name() == "GeomSubset") {
        let Some(own) = direct_binding(&subset) else { continue };
        let faces = subset.rows("indices");
        faces.indices().filter(|&face| face < sizes.len()).for_each(|face| part_of_face[face] = bound.len());
        bound.push(Some(own));
    }
    let mut corners = vec![Vec::new(); bound.len()];
    for triangle in triangulate(prim, &points, &indices, &sizes)? {
        corners[part_of_face[triangle[0].face as usize]].extend(triangle);
    }

    let counts = [points.len(), indices.len()];
    let normals = Primvar::read(prim, "primvars:normals", counts).or_else(|| Primvar::read(prim, "normals", counts));
    let skin = Skin::read(prim);
    let mut parts = Vec::new();
    for (material, corners) in bound.iter().zip(corners).filter(|(_, corners)| !corners.is_empty()) {
        let binding = materials.bind(prim, material.as_ref(), assembly)?;
        let mut mesh = MeshData { indices: (0..corners.len() as u32).collect(), ..MeshData::default() };
        mesh.normals = normals
            .iter()
            .flat_map(|normals| corners.iter().map(|&corner| normals.at(corner).truncate().as_vec3()))
            .collect();
        for (uvs, name) in mesh.uvs.iter_mut().zip(&binding.uv_sets) {
            let Some(set) = uv_set(prim, name, counts) else { continue };
            *uvs = corners
                .iter()
                .map(|&corner| set.at(corner))
                .map(|uv| Vec2::new(uv.x as f32, 1.0 - uv.y as f32))
                .collect();
        }
        let material = color(prim, &binding, (&corners, counts), &mut mesh, assembly)?;

        let mut part = Part::new(mesh, corners.iter().map(|corner| points[corner.point as usize]).collect(), material);
        if let Some(skin) = &skin {
            part.pose(&skin.joints, |vertex| skin.influences(corners[vertex].point as usize))?;
            part.offset = skin.to_mesh * part.offset;
        }
        parts.push(assembly.add_part(part)?);
    }
    Ok(parts)
}

/// Gives `mesh` the colours that its `binding` reads from the prim, at these `corners`. Returns its material.
pub fn color(
    prim: &Sample,
    binding: &Binding,
    (corners, counts): (&[Corner], [usize; 2]),
    mesh: &mut MeshData,
    assembly: &mut Assembly,
) -> Result<Option<usize>, Error> {
    let colors =
        binding.color_primvar.as_ref().and_then(|name| Primvar::read(prim, &format!("primvars:{name}"), counts));
    let Some(colors) = colors else { return Ok(binding.material) };
    let at = |corner: Corner| colors.at(corner).as_vec4().saturate().with_w(1.0);
    if binding.material.is_none() && colors.is_constant() {
        let opacity = prim.number("primvars:displayOpacity").unwrap_or(1.0) as f32;
        return assembly.plain_material(at(Corner { face: 0, point: 0, face_vertex: 0 }).with_w(opacity)).map(Some);
    }
    mesh.colors = corners.iter().map(|&corner| at(corner)).collect();
    Ok(binding.material)
}

fn uv_set(prim: &Sample, name: &str, counts: [usize; 2]) -> Option<Primvar> {
    let named = [name]
        .into_iter()
        .chain(USUAL_UV_SETS)
        .find_map(|name| Primvar::read(prim, &format!("primvars:{name}"), counts));
    named.or_else(|| {
        let names = prim.prim.property_names().ok()?;
        let has_uvs = |name: &str| {
            prim.prim
                .attribute(name)
                .type_name()
                .ok()
                .flatten()
                .is_some_and(|kind| kind.as_str().starts_with("texCoord2"))
        };
        names.iter().filter(|name| has_uvs(name.as_str())).find_map(|name| Primvar::read(prim, name.as_str(), counts))
    })
}

fn triangulate(prim: &Sample, points: &[DVec3], indices: &[usize], sizes: &[usize]) -> Result<Vec<[Corner; 3]>, Error> {
    limits::VERTICES.check(indices.len() as u64)?;
    indices.iter().try_for_each(|&index| indexed(points, index, "point").map(drop))?;
    let holes: HashSet<usize> = prim.rows("holeIndices").indices().collect();
    let is_left_handed = prim.text("orientation").is_some_and(|orientation| orientation == "leftHanded");

    let mut triangles = Vec::new();
    let mut places = Vec::new();
    let mut start = 0;
    for (face, &size) in sizes.iter().enumerate() {
        let short = || Error::Damaged("a mesh has fewer indices than its faces' counts say".into());
        let polygon = indices[start..].get(..size).ok_or_else(short)?;
        places.clear();
        if holes.is_empty() || !holes.contains(&face) {
            polygon::triangulate(size, &[], |place| points[polygon[place]], &mut places);
        }
        let corner = |place: usize| Corner {
            face: face as u32,
            point: polygon[place] as u32,
            face_vertex: (start + place) as u32,
        };
        triangles
            .extend(places.iter().map(|&[a, b, c]| if is_left_handed { [a, c, b] } else { [a, b, c] }.map(corner)));
        start += size;
    }
    Ok(triangles)
}
