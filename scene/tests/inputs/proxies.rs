//! Collision proxies and trigger volumes.

use belvedere_samples::{Gltf, room};
use belvedere_scene::*;
use serde_json::{Value, json};

use crate::common::*;

/// The room, with a cube on a node of this `name`.
fn room_with(name: &str, material: Option<Value>) -> Gltf {
    let mut file = room();
    let material = material.map(|material| file.push("materials", material));
    let mesh = file.mesh(&shapes::cube(), material);
    file.root(json!({"name": name, "mesh": mesh, "translation": [0, 30, 0]}));
    file
}

fn last_left_out(scene: &Scene) -> Option<LeftOut> {
    let node = scene.contents().nodes.last().unwrap();
    assert!(node.instances.clone().all(|row| (scene.instances().masks()[row] == 0) == node.left_out.is_some()));
    node.left_out
}

#[test]
fn names_and_materials_give_proxies_away_unless_they_are_shown() {
    let green = json!({"pbrMetallicRoughness": {"baseColorFactor": [0, 1, 0, 1]}});
    let cases = [
        ("Wall_Collider", None, Some(LeftOut::ProxyName)),
        (
            "DoorTrigger",
            Some(json!({"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [0, 1, 0, 0.3]}})),
            Some(LeftOut::ProxyName),
        ),
        ("Roof_Collision", Some(green.clone()), None),
        ("Cube", Some(json!({"name": "M_Collision"})), Some(LeftOut::ProxyMaterial)),
        ("Cube", Some(green), None),
        ("Cube", None, None),
    ];
    for (name, material, expected) in cases {
        let file = room_with(name, material);
        let scene = file.scene();
        assert_eq!(last_left_out(&scene), expected, "{name}");
        assert_eq!(scene.bounds() == room().scene().bounds(), expected.is_some(), "{name}");
        let shown = file.load(&LoadOptions { show: vec![name.to_lowercase()], ..LoadOptions::default() }).unwrap();
        assert_eq!(last_left_out(&shown), None, "{name}");
    }
}

#[test]
fn what_is_dressed_like_the_rest_or_is_most_of_the_file_is_drawn() {
    let mut file = room();
    let mesh = file.mesh(&shapes::cube(), Some(0));
    file.root(json!({"name": "collider", "mesh": mesh}));
    assert_eq!(last_left_out(&file.scene()), None);

    let mut file = cube();
    file.json["nodes"][0]["name"] = "collision-world".into();
    assert_eq!(last_left_out(&file.scene()), None);
}

#[test]
fn a_bare_copy_of_a_painted_surface_is_left_out() {
    for (scale, expected) in [(1.0, Some(LeftOut::Coincident)), (1.1, None)] {
        let mut file = room();
        let painted = file.mesh(&shapes::cube(), Some(0));
        let bare = file.mesh(&shapes::cube(), None);
        file.root(json!({"mesh": painted, "translation": [0, 9, 0]}));
        file.root(json!({"mesh": bare, "translation": [0, 9, 0], "scale": [scale, scale, scale]}));
        assert_eq!(last_left_out(&file.scene()), expected);
    }
}
