//! The corners of glTF.

use belvedere_scene::*;
use glam::{DVec3, Quat, Vec3};
use serde_json::json;

use crate::common::*;

fn choosing(change: impl FnOnce(&mut LoadOptions)) -> LoadOptions {
    let mut options = LoadOptions::default();
    change(&mut options);
    options
}

#[test]
fn sparse_accessors_and_every_primitive_mode() {
    let mut file = one(&shapes::quad());
    let place = file.view(&[3]);
    let value = file.view(bytemuck::bytes_of(&Vec3::new(2.0, -1.0, 0.0)));
    file.json["accessors"][0]["sparse"] =
        json!({"count": 1, "indices": {"bufferView": place, "componentType": 5121}, "values": {"bufferView": value}});
    for (mode, count) in [4, 2, 4, 3, 1, 2, 2].into_iter().enumerate() {
        file.json["meshes"][0]["primitives"][0] = json!({"attributes": {"POSITION": 0}, "mode": mode});
        let scene = file.scene();
        assert_eq!(
            (scene.primitive_count(), scene.bounds().max.x),
            (count, if mode == 4 { 1.0 } else { 2.0 }),
            "mode {mode}"
        );
    }
}

#[test]
fn many_primitives_may_share_one_large_accessor() {
    let mut file = one(&shapes::grid(400, 400, |uv| (uv.extend(0.0), Vec3::Z)));
    let part = |file: &mut belvedere_samples::Gltf, index: usize| {
        let indices =
            json!({"bufferView": 1, "byteOffset": index * 24, "componentType": 5125, "count": 6, "type": "SCALAR"});
        json!({"attributes": {"POSITION": 0}, "indices": file.push("accessors", indices)})
    };
    file.json["meshes"][0]["primitives"] = (0..1000).map(|index| part(&mut file, index)).collect();
    assert_eq!(file.scene().geometry().positions.len(), 4000);
}

#[test]
fn scenes_and_variants_are_chosen_by_name_or_number() {
    let mut file = cube();
    let node = file.push("nodes", json!({"mesh": 0, "translation": [10, 0, 0]}));
    file.push("scenes", json!({"name": "night", "nodes": [node]}));
    for wanted in ["night", "1"] {
        assert_eq!(file.load(&choosing(|o| o.scene = Some(wanted.into()))).unwrap().subject().center().x, 10.0);
    }
    let error = file.load(&choosing(|o| o.scene = Some("day".into()))).unwrap_err().to_string();
    assert_eq!(error, r#"it has no scene "day"; choose from "0", "night""#);

    let red = file.push("materials", json!({"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}}));
    file.json["extensions"] = json!({"KHR_materials_variants": {"variants": [{"name": "plain"}, {"name": "red"}]}});
    file.json["meshes"][0]["primitives"][0]["extensions"] =
        json!({"KHR_materials_variants": {"mappings": [{"material": red, "variants": [1]}]}});
    assert_eq!(material(&file.scene()), &Material::default());
    assert_eq!(material(&file.load(&choosing(|o| o.variant = Some("red".into()))).unwrap()).base_color.y, 0.0);
}

#[test]
fn a_pose_follows_each_kind_of_interpolation() {
    let cases = [
        ("LINEAR", vec![0.0, 8.0], [0.0, 2.0, 8.0]),
        ("STEP", vec![0.0, 8.0], [0.0, 0.0, 8.0]),
        // At a quarter: 8 × 5/32 from the values, and 2 × 4 × 9/64 from the first slope.
        ("CUBICSPLINE", vec![0.0, 0.0, 4.0, 0.0, 8.0, 0.0], [0.0, 2.375, 8.0]),
    ];
    for (interpolation, values, expected) in cases {
        let mut file = cube();
        let input = file.floats(&[1.0_f32, 3.0]);
        let output = file.floats(&Vec::from_iter(values.iter().map(|&x: &f32| Vec3::X * x)));
        let channels = json!([{"sampler": 0, "target": {"node": 0, "path": "translation"}}]);
        file.push("animations", json!({"channels": channels, "samplers": [{"input": input, "output": output, "interpolation": interpolation}]}));
        let found =
            [0.0, 1.5, 9.0].map(|time| file.load(&choosing(|o| o.time = Some(time))).unwrap().subject().center().x);
        assert_eq!(found, expected, "{interpolation}");
    }
    assert_eq!(codes(&cube().load(&choosing(|o| o.time = Some(1.0))).unwrap()), ["unused-option"]);
}

#[test]
fn hidden_nodes_and_colliders_are_not_drawn() {
    let mut file = cube();
    file.json["nodes"][0]["scale"] = json!([20, 1, 20]);
    let child = file.push("nodes", json!({"mesh": 0}));
    file.root(json!({"name": "Trigger.001", "children": [child]}));
    file.root(json!({"name": "floor-colonly", "mesh": 0, "scale": [5, 1, 5]}));
    file.root(json!({"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": false}}}));
    file.root(json!({"translation": [10, 0, 0], "extensions": {"OMI_physics_body": {"collider": {"shape": 0}}}}));
    file.json["extensions"] = json!({"OMI_physics_shape": {"shapes": [{"type": "box", "box": {"size": [2, 2, 2]}}]}});
    let scene = file.load(&choosing(|o| o.hide = vec!["trigger*".into(), "typo".into()])).unwrap();
    assert_eq!((file.scene().instances().len(), scene.instances().len(), codes(&scene)), (2, 1, vec!["unused-option"]));
    assert_box(scene.playable(), [-5.0, -1.0, -5.0], [11.0, 1.0, 5.0]);
}

#[test]
fn cameras_lights_and_instances_are_placed() {
    let mut file = cube();
    let copies = file.floats(&[Vec3::ZERO, Vec3::X * 3.0, Vec3::X * 6.0]);
    file.json["nodes"][0]["extensions"] = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": copies}}});
    file.push("cameras", json!({"type": "perspective", "perspective": {"yfov": std::f64::consts::FRAC_PI_4}}));
    file.json["extensions"] = json!({"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 50}]}});
    let rotation = Quat::from_rotation_y(std::f32::consts::FRAC_PI_2);
    file.root(json!({"camera": 0, "translation": [9, 0, 0], "rotation": rotation, "extensions": {"KHR_lights_punctual": {"light": 0}}}));
    let scene = file.scene();
    let camera = scene.authored().cameras[0];
    let light = scene.authored().lights[0];
    assert_box(scene.subject(), [-1.0; 3], [7.0, 1.0, 1.0]);
    assert!(camera.fov == 45.0 && camera.forward().abs_diff_eq(DVec3::NEG_X, 1e-6));
    assert_eq!((light.position, light.color), (Some(DVec3::X * 9.0), Vec3::splat(50.0)));
}

#[test]
fn avatars_face_forward_and_toon_surfaces_glow() {
    let mut file = textured("absent.png");
    file.json["nodes"][0]["translation"] = json!([0, 0, -5]);
    file.json["materials"][0] = json!({"extensions": {"KHR_materials_unlit": {}}});
    for (extensions, z) in
        [(json!({"VRMC_vrm": {}}), -5.0), (json!({"VRM": {"materialProperties": [{"shader": "VRM/MToon"}]}}), 5.0)]
    {
        file.json["extensions"] = extensions;
        let scene = file.scene();
        assert!(scene.authored().faces_forward && scene.subject().center().z == z);
    }
    let toon = material(&file.scene()).clone();
    assert!(toon.shading == Shading::MetallicRoughness && (toon.base_color.x + toon.emissive.x - 1.0).abs() < 1e-6);
}

#[test]
fn a_normal_map_gets_tangents_on_its_own_coordinates() {
    let mut quad = shapes::quad();
    // In the second set, u runs up and v runs right.
    quad.uvs[1] = quad.uvs[0].iter().map(|uv| glam::Vec2::new(1.0 - uv.y, uv.x)).collect();
    let mut file = one(&quad);
    let texture = file.texture(&image::RgbaImage::new(2, 2));
    file.push("materials", json!({"normalTexture": {"index": texture, "texCoord": 1}}));
    file.json["meshes"][0]["primitives"][0]["material"] = 0.into();
    assert_eq!(file.scene().geometry().tangents, [[0, 32767, 0, 32767]; 4]);
}

#[test]
fn meshopt_and_webp_load_together() {
    let mesh = shapes::cube();
    let mut file = textured("image.webp");
    let vertices = meshopt::encode_vertex_buffer(&mesh.positions).unwrap();
    let indices = meshopt::encode_index_buffer(&mesh.indices, 24).unwrap();
    for (view, (bytes, mode, count, stride)) in
        [(vertices, "ATTRIBUTES", 24, 12), (indices, "TRIANGLES", 36, 4)].into_iter().enumerate()
    {
        let stored = file.view(&bytes);
        let mut packed = file.json["bufferViews"][stored].clone();
        packed["mode"] = mode.into();
        packed["count"] = count.into();
        packed["byteStride"] = stride.into();
        file.json["bufferViews"][view] = json!({"buffer": 0, "extensions": {"EXT_meshopt_compression": packed}});
    }
    file.json["textures"][0] = json!({"extensions": {"EXT_texture_webp": {"source": 0}}});
    file.json["extensionsRequired"] = json!(["EXT_meshopt_compression", "EXT_texture_webp"]);
    let scene = open(&[("a.glb", &file.to_glb()), ("image.webp", &encoded([9, 8, 7, 255], image::ImageFormat::WebP))]);
    assert_eq!(
        (scene.primitive_count(), scene.subject(), texel(&scene)),
        (12, cube().scene().subject(), Some([9, 8, 7, 255]))
    );
}

/// The cube from -2 to 2.
pub fn draco() -> belvedere_samples::Gltf {
    let source = shapes::cube();
    // Version 2.2, a mesh in sequential order, with 12 faces, 24 points and plain indices.
    let header = b"DRACO\x02\x02\x01\x00\x00\x00\x0c\x18\x01";
    // One decoder of one attribute: a position of three floats, with id 0, stored as it is.
    let attribute = [1, 1, 0, 9, 3, 0, 0, 0];
    let indices: Vec<u8> = source.indices.iter().map(|&index| index as u8).collect();
    let positions: Vec<Vec3> = source.positions.iter().map(|point| *point * 2.0).collect();
    let packed = [&header[..], &indices, &attribute, bytemuck::cast_slice(&positions)].concat();

    let mut file = cube();
    let view = file.view(&packed);
    file.json["accessors"] = json!([{"componentType": 5126, "count": 24, "type": "VEC3"}, {"componentType": 5125, "count": 36, "type": "SCALAR"}]);
    let draco = json!({"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}});
    file.json["meshes"][0]["primitives"][0] = json!({"attributes": {"POSITION": 0}, "indices": 1, "extensions": draco});
    file
}

#[test]
fn draco_loads_from_accessors_with_no_view() {
    assert_box(draco().scene().subject(), [-2.0; 3], [2.0; 3]);
}

/// One UASTC block of a solid colour, in a KTX2 file.
pub fn ktx2([red, green, blue, alpha]: [u8; 4]) -> Vec<u8> {
    let header = [0, 1, 4, 4, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0, 0, 0, 160, 0, 16, 0, 16, 0_u32];
    let format = [44, 0, 0x0028_0002, 0x0002_01a6, 0x0303, 16, 0, 0x007f_0000, 0, 0, u32::MAX, 0, 0, 0];
    let block = 0x17 | u128::from(u32::from_le_bytes([red, green, blue, alpha])) << 5;
    [
        b"\xabKTX 20\xbb\r\n\x1a\n",
        bytemuck::cast_slice(&header),
        bytemuck::cast_slice(&format),
        &block.to_le_bytes()[..],
    ]
    .concat()
}

#[test]
fn ktx2_is_transcoded() {
    let mut file = textured("image.ktx2");
    file.json["textures"][0] = json!({"extensions": {"KHR_texture_basisu": {"source": 0}}});
    assert_eq!(
        texel(&open(&[("a.glb", &file.to_glb()), ("image.ktx2", &ktx2([200, 100, 50, 255]))])),
        Some([200, 100, 50, 255])
    );
}
