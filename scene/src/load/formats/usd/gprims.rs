//! USD's other geometry: solids that a few numbers describe, points, and curves, which are drawn as their control lines.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3};
use openusd::sdf::Path;

use super::materials::Materials;
use super::mesh::{self, Corner};
use super::values::Sample;
use crate::load::formats::assembly::{Assembly, Part};
use crate::{Error, MeshData, Topology, shapes};

/// Round a solid's axis, and in a quarter of a circle along it.
const SEGMENTS: u32 = 48;
const ARC_SEGMENTS: u32 = 12;

/// `None` for a prim of a `kind` that has no geometry.
pub fn add(
    prim: &Sample,
    kind: &str,
    material: Option<&Path>,
    materials: &mut Materials,
    assembly: &mut Assembly,
) -> Result<Option<usize>, Error> {
    let part = match kind {
        "Points" | "BasisCurves" => Some(points_or_lines(prim)),
        _ => solid(prim, kind),
    };
    let Some(mut part) = part.filter(|part| !part.mesh.indices.is_empty()) else { return Ok(None) };
    let count = part.mesh.positions.len();
    let corners: Vec<Corner> = (0..count as u32).map(|point| Corner { face: 0, point, face_vertex: point }).collect();
    let binding = materials.bind(prim, material, assembly)?;
    part.material = mesh::color(prim, &binding, (&corners, [count; 2]), &mut part.mesh, assembly)?;
    assembly.add_part(part).map(Some)
}

fn points_or_lines(prim: &Sample) -> Part {
    let points = prim.rows("points");
    let sizes = prim.rows("curveVertexCounts");
    let mut mesh =
        MeshData { topology: Topology::Points, indices: (0..points.len() as u32).collect(), ..MeshData::default() };
    if sizes.len() > 0 {
        let mut rest = &mesh.indices[..];
        let curves = sizes.indices().map_while(|size| rest.split_off(..size));
        mesh = MeshData {
            topology: Topology::Lines,
            indices: curves.flat_map(|curve| curve.windows(2).flatten()).copied().collect(),
            ..MeshData::default()
        };
    }
    Part::new(mesh, (0..points.len()).filter_map(|index| points.point(index)).collect(), None)
}

fn solid(prim: &Sample, kind: &str) -> Option<Part> {
    let size = |name: &str, default: f32| prim.number(name).map_or(default, |size| size as f32);
    let scaled = |mut mesh: MeshData, scale: Vec3| {
        mesh.positions.iter_mut().for_each(|position| *position *= scale);
        mesh
    };
    let mesh = match kind {
        "Cube" => scaled(shapes::cube(), Vec3::splat(size("size", 2.0) / 2.0)),
        "Plane" => scaled(shapes::quad(), Vec3::new(size("width", 2.0), size("length", 2.0), 0.0) / 2.0),
        "Sphere" => capsule(size("radius", 1.0), 0.0),
        "Capsule" | "Capsule_1" => capsule(size("radiusTop", size("radius", 0.5)), size("height", 1.0)),
        "Cylinder" | "Cylinder_1" | "Cone" => {
            let radius = size("radius", 1.0);
            let half = size("height", 2.0) / 2.0;
            let top = if kind == "Cone" { 0.0 } else { size("radiusTop", radius) };
            lathe(&[
                Vec2::new(0.0, half),
                Vec2::new(top, half),
                Vec2::new(size("radiusBottom", radius), -half),
                Vec2::new(0.0, -half),
            ])
        }
        _ => return None,
    };
    let axes = match prim.text("axis").as_deref() {
        Some("X") => DMat3::from_cols(DVec3::Y, DVec3::Z, DVec3::X),
        Some("Y") => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        _ => DMat3::IDENTITY,
    };
    Some(Part { mesh, offset: DAffine3::from_mat3(axes), material: None })
}

fn capsule(radius: f32, height: f32) -> MeshData {
    let arc = (0..=ARC_SEGMENTS).map(|step| (FRAC_PI_2 * step as f32 / ARC_SEGMENTS as f32).sin_cos());
    let top: Vec<Vec2> = arc.map(|(sine, cosine)| Vec2::new(radius * sine, radius * cosine + height / 2.0)).collect();
    lathe(&Vec::from_iter(top.iter().copied().chain(top.iter().rev().map(|point| point.with_y(-point.y)))))
}

/// A `profile` of radii and heights, from the top down, turned round Z.
fn lathe(profile: &[Vec2]) -> MeshData {
    let rows = profile.len() - 1;
    let mesh = shapes::grid(SEGMENTS, rows as u32, |uv| {
        let point = profile[(uv.y * rows as f32).round() as usize];
        ((Vec2::from_angle(uv.x.fract() * TAU) * point.x).extend(point.y), Vec3::ZERO)
    });
    MeshData { normals: Vec::new(), ..mesh }
}
