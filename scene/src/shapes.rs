//! Simple meshes, for generated scenes and tests. Each uses material 0 until told otherwise.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use crate::MeshData;

/// A sheet of `columns` by `rows` quads. `surface` maps texture coordinates to a position and a normal; the front is
/// the side from which u runs right and v runs down.
pub fn grid(columns: u32, rows: u32, surface: impl Fn(Vec2) -> (Vec3, Vec3)) -> MeshData {
    let cells = |columns: u32, rows: u32| (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)));
    let uvs: Vec<Vec2> = cells(columns + 1, rows + 1)
        .map(|(x, y)| Vec2::new(x as f32 / columns as f32, y as f32 / rows as f32))
        .collect();
    let (positions, normals) = uvs.iter().map(|&uv| surface(uv)).unzip();
    let indices = cells(columns, rows).flat_map(|(x, y)| {
        let top = y * (columns + 1) + x;
        let bottom = top + columns + 1;
        [top, bottom, top + 1, top + 1, bottom, bottom + 1]
    });
    MeshData { indices: indices.collect(), positions, normals, uvs: [uvs, vec![]], ..MeshData::default() }
}

/// The square from -1 to 1 in X and Y, facing +Z.
pub fn quad() -> MeshData {
    grid(1, 1, |uv| (Vec3::new(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 0.0), Vec3::Z))
}

/// The unit sphere, with `segments` quads round its equator.
pub fn sphere(segments: u32) -> MeshData {
    grid(segments, segments.div_ceil(2), |uv| {
        // The seam and the poles must meet exactly, or the mesh is not closed.
        let (sin, cos) = (uv.x.fract() * TAU).sin_cos();
        let ring = (uv.y.min(1.0 - uv.y) * PI).sin();
        let point = Vec3::new(ring * sin, (uv.y * PI).cos(), ring * cos);
        (point, point)
    })
}

/// The cube from -1 to 1.
pub fn cube() -> MeshData {
    let mut cube = MeshData::default();
    for normal in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z] {
        let up = if normal.y == 0.0 { Vec3::Y } else { Vec3::Z };
        let face = quad();
        let first = cube.positions.len() as u32;
        cube.indices.extend(face.indices.iter().map(|index| index + first));
        cube.positions.extend(face.positions.iter().map(|point| normal + up.cross(normal) * point.x + up * point.y));
        cube.normals.extend([normal; 4]);
        cube.uvs[0].extend(&face.uvs[0]);
    }
    cube
}
