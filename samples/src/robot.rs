//! A small object: a toy robot.

use serde_json::json;

use crate::{Gltf, MeshBuilder};

/// A toy robot, about 2.6 high, that stands at the origin and faces +Z.
pub fn robot() -> Gltf {
    let mut robot = MeshBuilder::default();
    robot.block([0.0, 0.7, 0.0], [1.0, 0.95, 0.6], 0xd9822b).block([0.0, 1.72, 0.0], [0.8, 0.6, 0.6], 0xb8c2cc);
    robot.block([0.0, 1.0, 0.3], [0.6, 0.4, 0.04], 0x23303d).block([0.0, 1.82, 0.3], [0.4, 0.07, 0.04], 0x23303d);
    robot.block([0.0, 1.6, 0.0], [0.06, 0.9, 0.06], 0x555b63).ball([0.0, 2.52, 0.0], [0.08; 3], 0xd0312d);
    for side in [-1.0, 1.0] {
        robot.ball([side * 0.2, 2.1, 0.3], [0.12, 0.12, 0.05], 0xffffff);
        robot.ball([side * 0.2, 2.1, 0.34], [0.06, 0.06, 0.04], 0x101418);
        robot.block([side * 0.63, 0.8, 0.0], [0.22, 0.8, 0.26], 0xb8c2cc);
        robot.block([side * 0.27, 0.15, 0.0], [0.26, 0.55, 0.3], 0x555b63);
        robot.block([side * 0.27, 0.0, 0.1], [0.36, 0.15, 0.56], 0xd9822b);
    }
    let mut file = Gltf::default();
    let paint = file.vertex_color_material(0.5);
    let mesh = file.mesh(&robot.0, Some(paint));
    file.root(json!({"name": "robot", "mesh": mesh}));
    file
}
