//! Seeded mutations of good files. Whatever they do, loading returns: no panic, and no runaway allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::panic::catch_unwind;

use belvedere_samples::{Gltf, robot};
use belvedere_scene::*;
use fastrand::Rng;
use glam::{DVec3, Mat4, Vec3, Vec4};
use serde_json::{Value, json};

use crate::common::*;
use crate::formats::{FBX, MTL, OBJ, PLY, binary_stl, text_stl};

/// Refuses what no file of a few kilobytes has a right to, which aborts the test.
struct LimitedAllocator;

// SAFETY: all the work is the system allocator's.
unsafe impl GlobalAlloc for LimitedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if layout.size() > 512 << 20 { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: LimitedAllocator = LimitedAllocator;

/// A file that reaches most of the glTF importer.
fn rich() -> Gltf {
    let mut file = textured("a.ktx2");
    let [joints, weights] = [Vec4::ZERO, Vec4::X].map(|value| file.floats(&[value; 24]));
    let binds = file.floats(&[Mat4::IDENTITY]);
    let times = file.floats(&[0.0_f32, 1.0]);
    let turns = file.floats(&[Vec4::W; 6]);
    let texture = file.texture(&image::RgbaImage::new(3, 2));
    let copies = file.floats(&[Vec3::X, Vec3::Y]);
    file.json["accessors"][0]["sparse"] = json!({"count": 2, "indices": {"bufferView": 1, "componentType": 5125}, "values": {"bufferView": 0, "byteOffset": 12}});
    file.json["materials"][0]["normalTexture"] = json!({"index": texture, "texCoord": 0, "scale": 1});
    file.json["materials"][0]["alphaMode"] = "MASK".into();
    file.json["meshes"][0]["weights"] = json!([0.5]);
    let primitive = &mut file.json["meshes"][0]["primitives"][0];
    primitive["targets"] = json!([{"POSITION": 0}]);
    primitive["attributes"]["JOINTS_0"] = joints.into();
    primitive["attributes"]["WEIGHTS_0"] = weights.into();
    file.push("skins", json!({"joints": [0], "inverseBindMatrices": binds}));
    file.push("cameras", json!({"perspective": {"yfov": 1}}));
    let child = file.push("nodes", json!({"mesh": 0, "skin": 0, "camera": 0, "matrix": Mat4::IDENTITY}));
    let extensions = json!({
        "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": copies}},
        "KHR_lights_punctual": {"light": 0},
        "OMI_physics_body": {"collider": {"shape": 0}},
    });
    file.root(
        json!({"mesh": 0, "children": [child], "scale": [1, 2, 3], "translation": [1, 2, 3], "extensions": extensions}),
    );
    file.json["extensions"] = json!({
        "KHR_lights_punctual": {"lights": [{"type": "spot", "range": 4, "intensity": 2}]},
        "OMI_physics_shape": {"shapes": [{"type": "trimesh", "trimesh": {"mesh": 0}}]},
    });
    let samplers =
        json!([{"input": times, "output": turns, "interpolation": "CUBICSPLINE"}, {"input": times, "output": times}]);
    let channels = json!([{"sampler": 0, "target": {"node": 0, "path": "rotation"}}, {"sampler": 1, "target": {"node": 0, "path": "weights"}}]);
    file.push("animations", json!({"samplers": samplers, "channels": channels}));
    let packed = meshopt::encode_vertex_buffer(&shapes::cube().normals).unwrap();
    let view = file.view(&packed);
    let mut packed = file.json["bufferViews"][view].clone();
    packed["mode"] = "ATTRIBUTES".into();
    packed["count"] = 24.into();
    packed["byteStride"] = 12.into();
    file.json["bufferViews"][2]["extensions"] = json!({"EXT_meshopt_compression": packed});
    file
}

fn odd_number(rng: &mut Rng) -> Value {
    match rng.u32(..4) {
        0 => (1_u64 << rng.u32(..64)).wrapping_sub(rng.u64(..2)).into(),
        1 => rng.choice([-1.0, 0.5, 1e-40, 1e19, 1e38, -1e300, 1e300]).into(),
        2 => rng.u32(5120..5127).into(),
        _ => rng.u32(..12).into(),
    }
}

/// Changes or removes one value, somewhere deep.
fn mutate_json(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let key = fields.keys().nth(rng.usize(..fields.len())).unwrap().clone();
            if rng.u32(..12) == 0 { drop(fields.remove(&key)) } else { mutate_json(&mut fields[&key], rng) }
        }
        Value::Array(items) if !items.is_empty() => {
            let index = rng.usize(..items.len());
            mutate_json(&mut items[index], rng);
        }
        Value::String(_) => {
            *value = rng.choice(["SCALAR", "VEC2", "VEC4", "MAT4", "scale", "weights", "STEP", "TRIANGLES", ""]).into()
        }
        _ => *value = odd_number(rng),
    }
}

fn mutate_bytes(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..=bytes.len());
    let span = at..bytes.len().min(at + rng.usize(..5));
    match rng.u32(..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.splice(span, odd_number(rng).to_string().into_bytes())),
        2 => drop(bytes.splice(at..at, bytes[at..].iter().take(rng.usize(..60)).copied().collect::<Vec<_>>())),
        3 => bytes[span].fill(rng.choice([0, 0x7f, 0xff]).unwrap()),
        _ => bytes[span].fill_with(|| rng.u8(..)),
    }
}

/// Returns how many of the mutants loaded.
fn fuzz(seeds: std::ops::Range<u64>) -> usize {
    let rich = rich();
    let triangles = [[Vec3::ZERO, Vec3::X, Vec3::Y], [Vec3::X, Vec3::Z, Vec3::Y]];
    let side: [(&str, Vec<u8>); 2] =
        [("my cube.mtl", format!("{MTL}map_Kd a.ktx2\n").into()), ("a.ktx2", crate::gltf::ktx2([9; 4]))];
    let originals: [(&str, Vec<u8>); 8] = [
        ("a.glb", rich.to_glb()),
        ("a.glb", crate::gltf::draco().to_glb()),
        ("a.obj", OBJ.into()),
        ("a.ply", PLY.into()),
        ("a.fbx", FBX.into()),
        ("a.stl", binary_stl(&triangles)),
        ("a.stl", text_stl(&triangles).into()),
        ("a.zip", zipped(&[("a/a.glb", &robot().to_glb()), ("a/b.png", &png(1))])),
    ];
    let options = LoadOptions { time: Some(0.5), ..LoadOptions::default() };
    let loads = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let mut files = [&[rng.choice(originals.clone()).unwrap()], &side[..]].concat();
        let mut file = rich.clone();
        for _ in 0..rng.u32(1..4) {
            match seed % 8 {
                0..3 => mutate_json(&mut file.json, &mut rng),
                3 => mutate_bytes(&mut file.binary, &mut rng),
                4 => mutate_bytes(&mut files[rng.usize(1..3)].1, &mut rng),
                _ => mutate_bytes(&mut files[0].1, &mut rng),
            }
        }
        if seed % 8 < 4 {
            files[0] = ("a.glb", file.to_glb());
        }
        let files: Vec<(&str, &[u8])> = files.iter().map(|file| (file.0, &file.1[..])).collect();
        let used = |scene: Scene| {
            let subject = scene.subject();
            assert!(subject.radius().is_normal() && !scene.subject_points(100).is_empty());
            scene.cast(subject.center() + DVec3::Y * subject.radius(), DVec3::NEG_Y, f64::INFINITY);
        };
        catch_unwind(|| open_with(&files, &options).map(used).is_ok()).unwrap_or_else(|_| panic!("seed {seed} panics"))
    };
    seeds.filter(loads).count()
}

#[test]
fn mutated_files_load_or_fail_cleanly() {
    let loaded = fuzz(0..4000);
    assert!((800..3200).contains(&loaded), "{loaded} loaded, so the mutations are too mild or too harsh");
}

#[test]
fn an_instance_beyond_f32_is_left_out_of_the_bvh() {
    let mut file = robot();
    let outlier = file.mesh(&belvedere_scene::shapes::quad(), None);
    file.root(serde_json::json!({"mesh": outlier, "translation": [1e60, 0, 0]}));
    assert_eq!(file.scene().top_level().items.len(), robot().scene().instances().len());
}

#[test]
#[ignore = "takes a few minutes"]
fn a_long_fuzzing_run() {
    assert!(fuzz(4000..300_000) > 50_000);
}

/// A file in each format that has no JSON, and the side files of any.
fn other_originals() -> [Vec<(&'static str, Vec<u8>)>; 2] {
    let mut originals = vec![
        ("a.model", crate::three_mf::colored().into_bytes()),
        ("a.dae", crate::collada::DAE.into()),
        ("a.vox", crate::vox::scene_file()),
        ("a.spz", crate::splats::spz(3)),
    ];
    originals.extend(crate::splats::single_files());
    originals.extend(crate::splats::sog().into_iter().take(1));
    #[cfg(feature = "step")]
    originals.extend([crate::step::every_shape(), crate::step::assembly()].map(|text| ("a.step", text.into())));
    #[cfg(feature = "usd")]
    for text in [crate::usd::painted(), crate::usd::skinned()] {
        originals.extend([("a.usd", crate::usd::binary(&text)), ("a.usd", text.into())]);
    }
    [originals, crate::splats::sog().split_off(1)]
}

/// Replaces one number of a text by another, which leaves its syntax whole.
fn mutate_number(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let from = rng.usize(..bytes.len().max(1));
    let Some(start) = bytes.iter().skip(from).position(u8::is_ascii_digit).map(|at| from + at) else { return };
    let length = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    let number = if rng.bool() { odd_number(rng) } else { rng.u32(..200).into() };
    bytes.splice(start..start + length, number.to_string().into_bytes());
}

/// Returns how many of the mutants loaded.
fn fuzz_other_formats(seeds: std::ops::Range<u64>) -> usize {
    let [originals, side] = other_originals();
    let root = folder(&Vec::from_iter(side.iter().map(|file| (file.0, &file.1[..]))));
    let options = LoadOptions { time: Some(0.5), ..LoadOptions::default() };
    let loads = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let (name, mut bytes) = rng.choice(&originals).unwrap().clone();
        let mutate = if str::from_utf8(&bytes).is_ok() && rng.u32(..4) > 0 { mutate_number } else { mutate_bytes };
        (0..rng.u32(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
        std::fs::write(root.path().join(name), bytes).unwrap();
        let used =
            || load(&root.path().join(name), &options).map(|scene| assert!(scene.subject().radius().is_normal()));
        catch_unwind(used).unwrap_or_else(|_| panic!("seed {seed} panics")).is_ok()
    };
    seeds.filter(loads).count()
}

#[test]
fn mutated_files_of_other_formats_load_or_fail_cleanly() {
    let loaded = fuzz_other_formats(0..2000);
    assert!((400..1600).contains(&loaded), "{loaded} loaded, so the mutations are too mild or too harsh");
}

#[test]
#[ignore = "takes a quarter of an hour"]
fn a_long_fuzzing_run_of_other_formats() {
    assert!(fuzz_other_formats(2000..100_000) > 20_000);
}
