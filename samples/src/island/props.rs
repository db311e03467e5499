//! What stands on the island. Each has its foot at the origin and faces +Z.

use glam::Vec3;

use crate::{MeshBuilder, rgb};

const WOOD: u32 = 0x7a5233;
const DARK: u32 = 0x2c3a47;
const WHITE: u32 = 0xf4efe6;
const RED: u32 = 0xc8402f;
const STONE: u32 = 0x99948c;

pub fn lighthouse() -> MeshBuilder {
    let mut model = MeshBuilder::default();
    model.lathe([0.0; 3], 12, &[[0.0, 0.8], [2.4, 0.8], [2.7, -2.0]], STONE);
    for band in 0..5 {
        let ring = |band: i32| [1.9 - 0.15 * band as f32, 0.8 + 1.9 * band as f32];
        model.lathe([0.0; 3], 12, &[ring(band + 1), ring(band)], if band % 2 == 0 { WHITE } else { RED });
        model.block([0.0, ring(band)[1] + 0.5, ring(band)[0] - 0.2], [0.45, 0.8, 0.3], DARK);
    }
    model.lathe([0.0, 10.3, 0.0], 12, &[[0.0, 0.3], [1.8, 0.3], [1.8, 0.0], [1.1, -0.5]], DARK);
    model.lathe([0.0, 10.6, 0.0], 8, &[[0.85, 1.5], [0.85, 0.0]], 0xffe28a);
    model.lathe([0.0, 12.1, 0.0], 8, &[[0.0, 1.3], [1.3, 0.0], [0.0, 0.0]], RED);
    for post in 0..12 {
        let (sin, cos) = (post as f32 * 30.0).to_radians().sin_cos();
        model.block([sin * 1.7, 10.6, cos * 1.7], [0.07, 0.7, 0.07], DARK);
    }
    model.lathe([0.0, 11.3, 0.0], 12, &[[1.65, 0.07], [1.76, 0.07], [1.76, 0.0], [1.65, 0.0], [1.65, 0.07]], DARK);
    model
}

pub fn cottage(walls: u32, roof: u32) -> MeshBuilder {
    let mut model = MeshBuilder::default();
    model.block([0.0, -1.5, 0.0], [4.3, 1.8, 3.3], STONE).block([0.0, 0.3, 0.0], [4.0, 2.2, 3.0], walls);
    model.gable([0.0, 2.4, 0.0], [4.5, 1.8, 3.8], roof).gable([0.0, 2.38, 0.0], [4.54, 1.45, 3.05], walls);
    model.block([1.2, 3.0, -0.5], [0.5, 1.6, 0.5], STONE).block([0.0, 0.3, 1.5], [0.8, 1.6, 0.1], WOOD);
    for (x, z) in [(-1.25, 1.0), (1.25, 1.0), (-1.0, -1.0), (1.0, -1.0)] {
        model.block([x, 1.1, z * 1.5], [0.8, 0.85, 0.1], WHITE).block([x, 1.2, z * 1.52], [0.6, 0.65, 0.1], DARK);
        model.block([x, 0.95, z * 1.62], [0.8, 0.18, 0.2], 0xd9577a);
    }
    for x in [-1.0, 1.0] {
        model.block([x * 2.0, 1.1, 0.0], [0.1, 0.85, 0.8], WHITE).block([x * 2.02, 1.2, 0.0], [0.1, 0.65, 0.6], DARK);
    }
    model
}

pub fn pine() -> MeshBuilder {
    let mut model = MeshBuilder::default();
    model.lathe([0.0; 3], 5, &[[0.15, 1.2], [0.22, -0.5]], WOOD);
    for (height, radius, green) in [(0.9, 1.35, 0x2f6b3f), (1.9, 1.05, 0x377a46), (2.8, 0.72, 0x43894d)] {
        model.lathe([0.0, height, 0.0], 7, &[[0.0, 1.8], [radius, 0.0], [0.0, 0.1]], green);
    }
    model
}

pub fn tree(leaves: u32) -> MeshBuilder {
    let mut model = MeshBuilder::default();
    model.lathe([0.0; 3], 5, &[[0.14, 1.9], [0.24, -0.5]], WOOD).ball([0.0, 2.6, 0.0], [1.25, 1.1, 1.25], leaves);
    model.ball([0.8, 2.1, 0.3], [0.8, 0.7, 0.8], leaves).ball([-0.6, 2.2, -0.5], [0.85, 0.7, 0.85], leaves);
    model
}

pub fn rock() -> MeshBuilder {
    let mut model = MeshBuilder::default();
    model.ball([0.0; 3], [0.9, 0.7, 0.7], STONE).ball([0.7, -0.1, 0.4], [0.5, 0.45, 0.55], 0x85817b);
    model
}

pub fn jetty() -> MeshBuilder {
    let mut model = MeshBuilder::default();
    for plank in 0..26 {
        let z = plank as f32 * 0.45;
        model.block([0.0, 0.7, z], [2.0, 0.1, 0.4], if plank % 3 == 0 { 0xa97c50 } else { 0xb98b5c });
        if plank % 5 == 0 {
            model.block([-1.0, -2.0, z], [0.2, 3.3, 0.2], WOOD).block([1.0, -2.0, z], [0.2, 3.3, 0.2], WOOD);
        }
    }
    model
}

pub fn boat(hull: u32) -> MeshBuilder {
    let mut shell = MeshBuilder::default();
    shell.lathe([0.0; 3], 8, &[[0.85, 0.55], [1.0, 0.55], [0.6, -0.3]], hull);
    shell.lathe([0.0; 3], 8, &[[0.0, 0.4], [0.85, 0.4], [0.85, 0.55]], 0xc9a273);
    let mut model = MeshBuilder::default();
    for (corners, colors) in shell.0.positions.as_chunks::<3>().0.iter().zip(shell.0.colors.chunks(3)) {
        model.triangle(corners.map(|corner| corner * Vec3::new(0.95, 1.0, 2.4)), colors[0]);
    }
    model.block([0.0, 0.4, 0.4], [0.1, 4.6, 0.1], WOOD);
    for [a, b, c] in
        [[[0.0, 1.1, 0.3], [0.0, 4.9, 0.3], [0.5, 1.1, -2.1]], [[0.0, 0.8, 2.2], [0.0, 4.4, 0.5], [0.4, 1.0, 0.6]]]
    {
        model.triangle([a, b, c].map(Vec3::from), rgb(WHITE)).triangle([a, c, b].map(Vec3::from), rgb(WHITE));
    }
    model
}
