//! The subject's box.

use belvedere_samples::{Gltf, robot};
use belvedere_scene::*;
use glam::{Mat4, Vec3};
use serde_json::json;

use crate::common::*;

#[test]
fn a_skin_is_framed_where_its_joints_put_it() {
    let mut file = cube();
    let joints = file.floats(&[[1.0_f32, 0.0, 0.0, 0.0]; 24]);
    let weights = file.floats(&[[1.0_f32, 0.0, 0.0, 0.0]; 24]);
    let binds = file.floats(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::Y)]);
    let attributes = &mut file.json["meshes"][0]["primitives"][0]["attributes"];
    attributes["JOINTS_0"] = joints.into();
    attributes["WEIGHTS_0"] = weights.into();
    let bone = file.push("nodes", json!({"translation": [5000, 0, 0]}));
    let armature = file.root(json!({"scale": [0.01, 0.01, 0.01], "children": [bone]}));
    file.push("skins", json!({"joints": [armature, bone], "inverseBindMatrices": binds}));
    file.json["nodes"][0] = json!({"mesh": 0, "skin": 0, "translation": [-999, 0, 0]});
    assert_box(file.scene().subject(), [49.99, 0.0, -0.01], [50.01, 0.02, 0.01]);
}

#[test]
fn morph_weights_move_the_box_and_a_node_overrides_its_mesh() {
    let mut file = cube();
    let offsets = file.floats(&[Vec3::X * 10.0; 24]);
    file.json["meshes"][0]["primitives"][0]["targets"] = json!([{"POSITION": offsets}]);
    file.json["meshes"][0]["weights"] = json!([0.5]);
    assert_box(file.scene().subject(), [4.0, -1.0, -1.0], [6.0, 1.0, 1.0]);
    file.json["nodes"][0]["weights"] = json!([-1]);
    assert_box(file.scene().subject(), [-11.0, -1.0, -1.0], [-9.0, 1.0, 1.0]);
}

#[test]
fn quantized_positions_count_and_wrong_limits_do_not() {
    let mut file = cube();
    let shorts: Vec<[i16; 4]> =
        shapes::cube().positions.iter().map(|p| (p.extend(0.0) * 32767.0).to_array().map(|c| c as i16)).collect();
    let view = file.view(bytemuck::cast_slice(&shorts));
    file.json["bufferViews"][view]["byteStride"] = 8.into();
    file.json["accessors"][0] = json!({"bufferView": view, "componentType": 5122, "normalized": true, "count": 24, "type": "VEC3", "max": [9, 9, 9]});
    file.json["nodes"][0]["scale"] = json!([3, 1, 1]);
    assert_box(file.scene().subject(), [-3.0, -1.0, -1.0], [3.0, 1.0, 1.0]);
}

/// Something to add beside the subject.
struct Extra<'a> {
    mesh: MeshData,
    material: &'a serde_json::Value,
    scale: f64,
    translation: [f64; 3],
    is_sky: bool,
}

#[test]
fn outliers_domes_and_grounds_leave_the_subject_as_it_is() {
    let sliver =
        MeshData { positions: vec![Vec3::ZERO, Vec3::X * 0.1, Vec3::Y], indices: vec![0, 1, 2], ..Default::default() };
    let ground = |cells| shapes::grid(cells, cells, |uv| (Vec3::new(uv.x - 0.5, 0.0, uv.y - 0.5), Vec3::Y));
    let turned_in = |mut mesh: MeshData| {
        mesh.indices.reverse();
        mesh
    };
    let lit = json!({});
    let unlit = json!({"doubleSided": true, "extensions": {"KHR_materials_unlit": {}}});
    let below = [0.0, -0.5, 0.0];
    let not_sky = |mesh, scale, translation| Extra { mesh, material: &lit, scale, translation, is_sky: false };
    let sky = |mesh, material, scale| Extra { mesh, material, scale, translation: [0.0; 3], is_sky: true };
    let extras = [
        not_sky(sliver, 1.0, [5000.0, 0.0, 0.0]),
        not_sky(ground(1), 5000.0, below),
        not_sky(ground(100), 200.0, below),
        sky(turned_in(shapes::sphere(64)), &lit, 50.0),
        sky(shapes::sphere(64), &unlit, 4.5),
        sky(turned_in(shapes::cube()), &unlit, 40.0),
    ];
    for (index, Extra { mesh, material, scale, translation, is_sky }) in extras.into_iter().enumerate() {
        for mut file in [cube(), robot()] {
            let expected = file.scene().subject();
            let material = file.push("materials", material.clone());
            let mesh = file.mesh(&mesh, Some(material));
            file.root(json!({"mesh": mesh, "scale": [scale, scale, scale], "translation": translation}));
            let scene = file.scene();
            assert_eq!(scene.subject(), expected, "extra {index}");
            assert_eq!(scene.instances().masks()[1] & visibility::SHADOW == 0, is_sky, "extra {index}");
        }
    }
}

#[test]
fn a_shell_round_a_hidden_part_and_a_pole_under_a_lamp_belong_to_the_subject() {
    let mut file = one(&shapes::sphere(64));
    let core = file.mesh(&shapes::cube(), None);
    file.root(json!({"mesh": core, "scale": [0.01, 0.01, 0.01]}));
    assert_box(file.scene().subject(), [-1.0; 3], [1.0; 3]);
    file.root(json!({"mesh": core, "scale": [0.1, 10, 0.1], "translation": [0, -10, 0]}));
    assert_box(file.scene().subject(), [-1.0, -20.0, -1.0], [1.0; 3]);
}

#[test]
fn a_far_or_tiny_scene_keeps_its_shape() {
    for (scale, offset) in [(1e-6, 0.0), (1e6, 0.0), (0.001, 1e7)] {
        let mut file = cube();
        file.json["nodes"][0] = json!({"mesh": 0, "scale": [scale, scale, scale], "translation": [offset, 0, 0]});
        let scene = file.scene();
        assert_box(scene.subject(), [offset - scale, -scale, -scale], [offset + scale, scale, scale]);
        let hit =
            scene.cast(glam::DVec3::new(offset + 3.0 * scale, 0.0, 0.0), glam::DVec3::NEG_X, f64::INFINITY).unwrap();
        assert!((hit.distance / scale - 2.0).abs() < 1e-4);
    }
}

#[test]
fn points_lines_and_one_triangle_have_a_box() {
    for topology in [Topology::Points, Topology::Lines, Topology::Triangles] {
        let mesh = MeshData {
            topology,
            positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y],
            indices: vec![1, 2, 0],
            ..Default::default()
        };
        assert_box(Gltf::scene(&one(&mesh)).subject(), [0.0; 3], [1.0, 1.0, 0.0]);
    }
}

fn inward_sphere(radius: f32) -> MeshData {
    let mut sphere = shapes::sphere(32);
    sphere.positions.iter_mut().for_each(|position| *position *= -radius);
    sphere
}

#[test]
fn a_dome_is_found_beside_an_outlier_and_within_the_subjects_own_mesh() {
    let mut file = robot();
    let mut merged = inward_sphere(100.0);
    let expected = file.scene().subject();
    let sliver =
        MeshData { positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y], indices: vec![0, 1, 2], ..Default::default() };
    let [dome, outlier] = [&merged, &sliver].map(|mesh| file.mesh(mesh, None));
    file.root(json!({"mesh": dome}));
    file.root(json!({"mesh": outlier, "translation": [5000, 0, 0]}));
    assert_eq!(file.scene().subject(), expected);

    let cube = shapes::cube();
    merged.indices.extend(cube.indices.iter().map(|index| index + merged.positions.len() as u32));
    let merged = MeshData {
        positions: [merged.positions, cube.positions].concat(),
        indices: merged.indices,
        ..Default::default()
    };
    assert_box(one(&merged).scene().subject(), [-1.0; 3], [1.0; 3]);
}

#[test]
fn a_dense_ornament_displaces_neither_its_room_nor_its_plinth() {
    let mut file = one(&shapes::sphere(200));
    let block = file.mesh(&shapes::cube(), None);
    file.root(json!({"mesh": block, "scale": [2, 0.5, 2], "translation": [0, -1.5, 0]}));
    assert_box(Bounds::of(file.scene().subject_points(600)), [-2.0, -2.0, -2.0], [2.0, 1.0, 2.0]);
    for (x, z) in [(30, 0), (-30, 0), (0, 20), (0, -20)] {
        file.root(json!({"mesh": block, "scale": [z * z / 14 + 1, 5, x * x / 47 + 1], "translation": [x, 3, z]}));
    }
    assert_box(file.scene().subject(), [-31.0, -2.0, -21.0], [31.0, 8.0, 21.0]);
}

#[test]
fn a_village_whose_towers_stand_round_a_tree_is_no_sky() {
    let mut village = belvedere_samples::MeshBuilder::default();
    for tower in 0..16 {
        let (sin, cos) = (tower as f32 * std::f32::consts::TAU / 16.0).sin_cos();
        village.block([8.0 * cos, 0.0, 8.0 * sin], [1.0, 5.0, 1.0], 0xffffff);
        village.block([1.2 * cos, 0.0, 1.2 * sin], [0.2, 0.3, 0.2], 0xffffff);
    }
    let mut file = cube();
    let unlit = file.push("materials", json!({"doubleSided": true, "extensions": {"KHR_materials_unlit": {}}}));
    let mesh = file.mesh(&village.0, Some(unlit));
    file.root(json!({"mesh": mesh}));
    assert_box(file.scene().subject(), [-8.5, -1.0, -8.5], [8.5, 5.0, 8.5]);
}

#[test]
fn standing_a_scene_up_gives_what_loading_it_so_does() {
    let files: [(&str, &[u8]); 1] =
        [("a.obj", b"v 1 2 3\nv 4 2 3\nv 1 7 3\nv 1 2 4\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")];
    for up in Up::ALL {
        let stood = open(&files).stood_up(up);
        let loaded = open_with(&files, &LoadOptions { up: Some(up), ..LoadOptions::default() }).unwrap();
        assert_eq!(
            (stood.subject(), stood.instances().transforms()),
            (loaded.subject(), loaded.instances().transforms())
        );
        assert_eq!((stood.up_guess().unwrap().up, loaded.up_guess()), (up, None));
    }
}
