//! Each broken or oversized file gets an error that names the cause.

use belvedere_samples::Gltf;
use belvedere_scene::*;
use glam::Vec3;
use serde_json::json;

use crate::common::*;
use crate::formats::{FBX, OBJ, PLY, binary_stl, text_stl};

#[test]
fn foreign_empty_and_truncated_files() {
    assert_refused("a.glb", b"", "is empty");
    assert_refused("a.glb", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
    assert_refused("a.obj", b"\n<!doctype html><h1>403</h1>", "HTML");
    assert_refused("a.glb", &png(1), "an image");
    let triangles = [[Vec3::ZERO, Vec3::X, Vec3::Y]; 4];
    let whole = [
        ("a.glb", cube().to_glb()),
        ("a.gltf", cube().to_text("a").into()),
        ("a.stl", binary_stl(&triangles)),
        ("a.stl", text_stl(&triangles).into()),
        ("a.ply", PLY.into()),
    ];
    for (name, bytes) in whole {
        assert_refused(name, &bytes[..bytes.len() - 14], "truncated");
    }
    assert_refused("a.zip", &zipped(&[("a.glb", &cube().to_glb())])[..200], "zip archive is truncated");
    assert_refused("a.obj", OBJ.replace("5/1", "99/1").as_bytes(), "out of range");
    assert_refused("a.ply", PLY.replace("3 0 1 2", "3 0 1 7").as_bytes(), "out of range");
    assert_refused("a.fbx", FBX.replace("0,1,-3", "0,1,-9").as_bytes(), "out of range");
}

type Change = fn(&mut Gltf);

#[test]
fn broken_and_oversized_gltf() {
    let cases: [(Change, &str); 11] = [
        (|f| f.json["asset"]["version"] = "1.0".into(), "glTF version \"1.0\""),
        (|f| f.json["extensionsRequired"] = json!(["ACME_magic"]), "\"ACME_magic\""),
        (|f| f.json["accessors"][0]["count"] = 5.into(), "out of range"),
        (|f| f.json["nodes"][0]["children"] = json!([0]), "cycle"),
        (|f| f.json["nodes"][0] = json!({}), "no geometry"),
        (|f| f.json["nodes"][0]["mesh"] = 7.into(), "mesh 7"),
        (|f| f.json["accessors"][0]["count"] = 4_000_000_000_u64.into(), "vertices, and the limit"),
        (|f| f.json["accessors"][1]["count"] = 4_000_000_000_u64.into(), "indices, and the limit"),
        (
            |f| f.json["accessors"][1] = json!({"componentType": 5125, "count": 200_000_000, "type": "SCALAR"}),
            "no data",
        ),
        (|f| (0..10_001).for_each(|i| _ = f.push("nodes", json!({"children": [i]}))), "levels of nodes, and the limit"),
        (
            |f| {
                let copies = f.push("accessors", json!({"componentType": 5126, "count": 1_000_000, "type": "VEC3"}));
                f.json["accessors"][1]["count"] = 30_000.into();
                f.json["nodes"][0]["extensions"] =
                    json!({"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": copies}}});
            },
            "triangles after instancing, and the limit",
        ),
    ];
    for (change, cause) in cases {
        let mut file = cube();
        change(&mut file);
        assert_refused("a.glb", &file.to_glb(), cause);
    }
}

#[test]
fn headers_that_claim_too_much() {
    assert_refused("a.ply", PLY.replace("vertex 3", "vertex 4000000000").as_bytes(), "the limit is");
    assert_refused("a.stl", &[[0; 80].as_slice(), &[255; 54]].concat(), "the limit is");
    let mut huge = encoded([0; 4], image::ImageFormat::Tga);
    huge[12..16].fill(255);
    let error =
        open_with(&[("a.glb", &textured("a.tga").to_glb()), ("a.tga", &huge)], &LoadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("pixels in one image, and the limit"), "{error}");
    assert_refused("a.zip", &zipped(&[("a.obj", &vec![b' '; 70 << 20])]), "times its size when unpacked");
}

#[test]
fn triangles_with_a_nan_corner_are_dropped_with_a_warning() {
    let mut mesh = shapes::cube();
    mesh.positions[0].x = f32::NAN;
    let scene = one(&mesh).scene();
    assert_eq!((scene.primitive_count(), codes(&scene)), (11, vec!["invalid-geometry"]));
    assert_box(scene.subject(), [-1.0; 3], [1.0; 3]);
}

#[test]
fn a_texture_beyond_the_largest_size_is_scaled_down_with_a_warning() {
    let mut file = textured("");
    file.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["index"] =
        file.texture(&image::RgbaImage::new(8192, 1)).into();
    let scene = file.scene();
    assert_eq!((scene.textures()[0].size, codes(&scene)), (4096, vec!["textures-reduced"]));
}

#[test]
fn lists_are_counted_before_they_are_kept() {
    let many = |item: &str, limit: limits::Limit| format!("{item},").repeat(limit.max as usize) + item;
    let cases = [
        (format!(r#""nodes": [{}]"#, many("{}", limits::NODES)), limits::NODES),
        (format!(r#""meshes": [{{"primitives": [{}]}}]"#, many("{}", limits::JSON_RECORDS)), limits::JSON_RECORDS),
        (format!(r#""materials": [{}]"#, many("{}", limits::MATERIALS)), limits::MATERIALS),
        (format!(r#""materials": [{{"a": [{}]}}]"#, many("0", limits::JSON_SETTINGS)), limits::JSON_SETTINGS),
        (
            format!(r#""nodes": [{{"extensions": {{"a": [{}]}}}}]"#, many("0", limits::JSON_SETTINGS)),
            limits::JSON_SETTINGS,
        ),
        (
            format!(r#""meshes": [{{"primitives": [{{"targets": [{}]}}]}}]"#, many(r#"{"a":0}"#, limits::JSON_MAPS)),
            limits::JSON_MAPS,
        ),
    ];
    for (lists, limit) in cases {
        // The document is cut short, which a parser would have to reach its end to say.
        let file = format!(r#"{{"asset": {{"version": "2.0"}}, {lists}"#);
        assert_refused("a.gltf", file.as_bytes(), &format!("{}, and the limit", limit.what));
    }
    let groups = "o a\n".repeat(limits::GROUPS.max as usize + 1);
    assert_refused("a.obj", groups.as_bytes(), "groups, and the limit");

    // Only the tree has been read when its depth is refused, and not the mesh that is no number.
    let mut file = cube();
    (0..10_001).for_each(|i| _ = file.push("nodes", json!({"children": [i], "mesh": "none"})));
    assert_refused("a.glb", &file.to_glb(), "levels of nodes, and the limit");
}

#[test]
fn a_large_file_past_a_limit_is_refused_unread() {
    let bytes_read = || {
        let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let triangles: u32 = 34_000_000;
    let stl = [&[0; 80][..], &triangles.to_le_bytes()].concat();
    let [points, faces] = ["vertex 3", "face 1"].map(|list| PLY.replace(list, &format!("{list}00000001")).into_bytes());
    for (name, head) in [("a.stl", stl), ("a.ply", points), ("a.ply", faces)] {
        let root = folder(&[(name, &head)]);
        let path = root.path().join(name);
        std::fs::File::options().write(true).open(&path).unwrap().set_len(84 + 50 * u64::from(triangles)).unwrap();
        let before = bytes_read();
        let error = load(&path, &LoadOptions::default()).unwrap_err();
        assert!(matches!(error.cause, Error::Limit { .. }) && bytes_read() - before < 1 << 20, "{error}");
    }
}
