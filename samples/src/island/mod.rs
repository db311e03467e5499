//! The demo's world: a fishing village and a lighthouse on an island.

mod props;

use std::f32::consts::TAU;

use belvedere_scene::shapes;
use fastrand::Rng;
use glam::{Quat, Vec2, Vec2Swizzles, Vec3, Vec3Swizzles};
use serde_json::json;

use crate::{Gltf, MeshBuilder, rgb};

/// Half the side of the square that holds the island.
const EXTENT: f32 = 44.0;
const LIGHTHOUSE: Vec2 = Vec2::new(20.0, 2.0);
const HARBOUR: Vec2 = Vec2::new(-1.0, 19.0);
const COTTAGES: [[f32; 2]; 7] =
    [[-11.0, 10.0], [-5.5, 6.0], [1.5, 5.0], [7.5, 8.0], [-12.5, 2.5], [-3.0, -1.5], [-17.0, 14.0]];

/// A mesh in its place.
struct Node {
    mesh: usize,
    translation: Vec3,
    /// About +Y, in radians.
    yaw: f32,
    scale: f32,
}

impl Node {
    fn new(mesh: usize, translation: Vec3, yaw: f32) -> Self {
        Self { mesh, translation, yaw, scale: 1.0 }
    }
}

/// The ground's height above the sea.
fn height(at: Vec2) -> f32 {
    let hill = |x: f32, z: f32, radius: f32| (-at.distance_squared(Vec2::new(x, z)) / radius.powi(2)).exp();
    let ripples = (at.x * 0.31 + 1.0).sin() * (at.y * 0.27).cos() + 0.5 * (at.x * 0.6 - at.y * 0.7).sin();
    let land = 6.2 * hill(-2.0, 0.0, 27.0) + 11.0 * hill(-7.0, -15.0, 10.0) + 5.0 * hill(6.0, -12.0, 8.0);
    let capes = 7.5 * hill(LIGHTHOUSE.x + 1.0, LIGHTHOUSE.y, 7.0).min(0.7) + 2.5 * hill(-20.0, 16.0, 8.0);
    land + capes - 3.2 * hill(HARBOUR.x, HARBOUR.y, 8.0) + 0.35 * ripples - 3.0
}

fn on_ground(at: Vec2) -> Vec3 {
    Vec3::new(at.x, height(at), at.y)
}

fn terrain(rng: &mut Rng) -> MeshBuilder {
    let mut sheet = shapes::grid(64, 64, |uv| (((uv * 2.0 - 1.0) * EXTENT).extend(0.0), Vec3::ZERO));
    for point in &mut sheet.positions {
        *point = on_ground(point.truncate() + Vec2::new(rng.f32(), rng.f32()) * 0.7);
    }
    let mut model = MeshBuilder::default();
    for triangle in sheet.indices.as_chunks::<3>().0 {
        let corners @ [a, b, c] = triangle.map(|index| sheet.positions[index as usize]);
        let level = (a.y + b.y + c.y) / 3.0;
        let slope = (b - a).cross(c - a).normalize().y;
        let color = match level {
            ..-0.8 => continue,
            ..0.6 => rgb(0xe6d29c),
            _ if slope < 0.72 || level > 10.5 => rgb(0x948d84),
            _ => rgb(0x7fb24a).lerp(rgb(0x4f8f3f), (level / 8.0).min(1.0)),
        };
        model.triangle(corners, (color.truncate() * (0.92 + 0.16 * rng.f32())).extend(1.0));
    }
    model
}

/// Pale over the shallows, and out to the horizon.
fn sea() -> MeshBuilder {
    let mut sea = shapes::grid(72, 28, |uv| {
        let radius = if uv.y == 1.0 { 4000.0 } else { uv.y * EXTENT * 1.1 };
        let at = Vec2::from_angle(-uv.x.fract() * TAU) * radius;
        (Vec3::new(at.x, 0.0, at.y), Vec3::Y)
    });
    let color = |point: &Vec3| rgb(0x7fdcd0).lerp(rgb(0x1673a8), (-height(point.xz()) / 2.6).clamp(0.0, 1.0).sqrt());
    sea.colors = sea.positions.iter().map(color).collect();
    MeshBuilder(sea)
}

/// An island about 70 units across, of about 40,000 triangles.
pub fn island() -> Gltf {
    let mut file = Gltf::default();
    let mut rng = Rng::with_seed(7);
    let matte = file.vertex_color_material(0.9);
    let water = file.vertex_color_material(0.35);
    let sea = file.mesh(&sea().0, Some(water));
    let mut add = |model: MeshBuilder| file.mesh(&model.0, Some(matte));
    let mut nodes = vec![Node::new(sea, Vec3::ZERO, 0.0), Node::new(add(terrain(&mut rng)), Vec3::ZERO, 0.0)];
    let facing_harbour = |at: Vec2| (HARBOUR - at).yx().to_angle();

    nodes.push(Node::new(add(props::lighthouse()), on_ground(LIGHTHOUSE), facing_harbour(LIGHTHOUSE)));
    let paints = [(0xf4efe6, 0xc8402f), (0xf2c75c, 0x3f5d7a), (0x9cc7dd, 0xb5552f), (0xe59a86, 0x4a4f5a)];
    let cottages = paints.map(|(walls, roof)| add(props::cottage(walls, roof)));
    for (at, &mesh) in COTTAGES.map(Vec2::from).into_iter().zip(cottages.iter().cycle()) {
        nodes.push(Node::new(mesh, on_ground(at) + Vec3::Y * 0.2, facing_harbour(at)));
    }
    nodes.push(Node::new(add(props::jetty()), Vec3::new(-2.0, 0.0, 10.5), 0.1));
    for (hull, x, z, yaw) in [(0xc8402f, 1.6, 19.5, 0.3), (0x2f6fa8, -4.2, 20.5, -0.2), (0xf2c75c, 12.0, 25.0, 1.1)] {
        nodes.push(Node::new(add(props::boat(hull)), Vec3::new(x, 0.0, z), yaw));
    }

    let pine = add(props::pine());
    let rock = add(props::rock());
    let trees = [0x6fae45, 0x8cbf4a, 0xe2a23b, 0xf0a6b8].map(|leaves| add(props::tree(leaves)));
    let mut taken: Vec<(Vec2, f32)> = nodes[2..].iter().map(|node| (node.translation.xz(), 4.2)).collect();
    for _ in 0..1500 {
        let at = (Vec2::new(rng.f32(), rng.f32()) * 2.0 - 1.0) * EXTENT;
        let mesh = match height(at) {
            _ if taken.iter().any(|&(other, clearance)| at.distance(other) < clearance) => continue,
            -0.4..0.3 if at.distance(HARBOUR) > 10.0 && rng.f32() < 0.6 => rock,
            0.9..9.5 if at.y < -4.0 => pine,
            0.9..4.5 if at.distance(HARBOUR) > 13.0 => trees[rng.usize(..trees.len())],
            _ => continue,
        };
        taken.push((at, 2.2));
        nodes.push(Node { mesh, translation: on_ground(at), yaw: rng.f32() * TAU, scale: 0.7 + 0.55 * rng.f32() });
    }

    for Node { mesh, translation, yaw, scale } in nodes {
        let rotation = Quat::from_rotation_y(yaw);
        let scale = Vec3::splat(scale);
        file.root(json!({"mesh": mesh, "translation": translation, "rotation": rotation, "scale": scale}));
    }
    file
}
