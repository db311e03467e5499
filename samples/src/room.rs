//! A small world: a furnished room.

use glam::Vec3;
use image::{Rgba, RgbaImage};
use serde_json::json;

use crate::{Gltf, MeshBuilder};

/// A closed room, 12 by 4 by 10, with its floor at zero. It has pillars, crates that share a mesh, a textured rug, a
/// cut-out screen and a pane of glass.
pub fn room() -> Gltf {
    let mut file = Gltf::default();
    let paint = Some(file.vertex_color_material(0.8));
    let mut shell = MeshBuilder::default();
    shell.block([0.0, -0.2, 0.0], [12.4, 0.2, 10.4], 0x8a6a48).block([0.0, 4.0, 0.0], [12.4, 0.2, 10.4], 0xe8e4da);
    for side in [-1.0, 1.0] {
        shell.block([side * 6.1, 0.0, 0.0], [0.2, 4.0, 10.4], 0xc9d6c0);
        shell.block([0.0, 0.0, side * 5.1], [12.0, 4.0, 0.2], 0xdcc7a8);
        for x in [-4.0, 0.0, 4.0] {
            shell.lathe([x, 0.0, side * 3.2], 12, &[[0.45, 4.0], [0.25, 3.6], [0.3, 0.4], [0.45, 0.0]], 0xf0ead8);
            shell.block([x + 1.5, 1.4, side * 4.95], [1.2, 1.2, 0.1], if x == 0.0 { 0x2a5d8f } else { 0xa8432e });
        }
    }
    let mesh = file.mesh(&shell.0, paint);
    file.root(json!({"name": "shell", "mesh": mesh}));

    let mut block = MeshBuilder::default();
    block.block([0.0; 3], [0.8; 3], 0xb9793a).ball([0.0, 1.1, 0.0], [0.35; 3], 0x3f8f4a);
    let mesh = file.mesh(&block.0, paint);
    for i in 0..10 {
        let position = Vec3::new(4.8 * (i as f32 * 2.4).cos(), 0.0, 2.2 * (i as f32 * 2.4).sin());
        file.root(json!({"name": format!("crate {i}"), "mesh": mesh, "translation": position}));
    }

    let checkerboard =
        |a: [u8; 4], b: [u8; 4]| RgbaImage::from_fn(64, 64, |x, y| Rgba(if (x / 8 + y / 8) % 2 == 0 { a } else { b }));
    let rug = file.texture(&checkerboard([150, 30, 40, 255], [235, 220, 190, 255]));
    let screen = file.texture(&checkerboard([40, 60, 110, 255], [40, 60, 110, 0]));
    let lying = [-0.5_f32.sqrt(), 0.0, 0.0, 0.5_f32.sqrt()];
    let sheets = [
        ("OPAQUE", json!({"baseColorTexture": {"index": rug}}), [0.0, 0.02, 0.0], lying),
        ("MASK", json!({"baseColorTexture": {"index": screen}}), [-2.0, 1.3, -2.0], [0.0, 0.0, 0.0, 1.0]),
        ("BLEND", json!({"baseColorFactor": [0.3, 0.7, 0.9, 0.4]}), [2.0, 1.3, -2.0], [0.0, 0.0, 0.0, 1.0]),
    ];
    for (alpha, mut surface, translation, rotation) in sheets {
        surface["metallicFactor"] = 0.into();
        let material = json!({"pbrMetallicRoughness": surface, "alphaMode": alpha, "doubleSided": true});
        let material = file.push("materials", material);
        let mesh = file.mesh(&belvedere_scene::shapes::quad(), Some(material));
        file.root(json!({"mesh": mesh, "translation": translation, "rotation": rotation, "scale": [1.3, 1.3, 1.3]}));
    }
    file
}
