//! A scene and a model that are handed over in memory give what their files give.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use belvedere::glam::{DMat4, DVec3, Vec3};
use belvedere::renderer::Validation;
use belvedere::samples::seeded::{SMALL, SeededVit, VitSizes};
use belvedere::samples::{Gltf, MeshBuilder};
use belvedere::scene::{MeshData, shapes};
use belvedere::{MachineOptions, SearchOptions, ShootOptions};
use belvedere_c::*;
use image::{Rgba, RgbaImage};
use serde_json::json;

/// A struct with its size and some fields set, as C's designated initialisers make one.
macro_rules! desc {
    ($kind:ident { $($field:ident: $value:expr),* }) => {
        $kind { size: size_of::<$kind>(), $($field: $value,)* ..std::mem::zeroed() }
    };
}

#[track_caller]
fn ok(status: BvStatus) {
    // SAFETY: the message is never null.
    assert_eq!(status, BV_OK, "{:?}", unsafe { CStr::from_ptr(bv_message()) });
}

fn stream<T>(values: &[T]) -> BvStream {
    BvStream { data: if values.is_empty() { std::ptr::null() } else { values.as_ptr().cast() }, stride: 0 }
}

/// Meshes, whether each is textured, and where it stands.
fn level() -> Vec<(MeshData, bool, Vec<DMat4>)> {
    let mut ground = MeshBuilder::default();
    let mut tree = MeshBuilder::default();
    ground.block([0.0, -1.0, 0.0], [30.0, 1.0, 30.0], 0x6a8a48).gable([4.0, 0.0, -3.0], [6.0, 4.0, 5.0], 0xa8432e);
    tree.block([0.0; 3], [0.4, 2.0, 0.4], 0x6b4a2b).ball([0.3, 3.0, 0.0], [1.2; 3], 0x3f8f4a);
    let at = |i: i32| DMat4::from_translation(DVec3::new((i * 7 % 25 - 12).into(), 0.0, (i * 11 % 23 - 11).into()));
    let mirrored = at(30) * DMat4::from_scale(DVec3::new(-2.0, 2.0, 2.0));
    let sign = DMat4::from_translation(DVec3::Y * 3.0) * DMat4::from_scale(DVec3::splat(3.0));
    vec![
        (ground.0, false, vec![DMat4::IDENTITY]),
        (tree.0, false, (0..30).map(at).chain([mirrored]).collect()),
        (shapes::quad(), true, vec![sign]),
    ]
}

#[test]
fn memory_and_files_give_the_same_cameras_scores_and_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let texture = RgbaImage::from_fn(80, 48, |x, y| Rgba([x as u8 * 3, y as u8 * 5, 40, if x < y { 0 } else { 255 }]));
    let mut file = Gltf::default();
    let mut cutout =
        json!({"baseColorTexture": {"index": file.texture(&texture)}, "metallicFactor": 0, "roughnessFactor": 0.3});
    cutout["baseColorTexture"]["extensions"] = json!({"KHR_texture_transform": {"scale": [2, 3], "offset": [0.5, 0]}});
    let extensions = json!({
        "KHR_materials_specular": {"specularFactor": 0.75, "specularColorFactor": [1, 0.5, 0.25]},
        "KHR_materials_iridescence": {"iridescenceFactor": 0.5, "iridescenceThicknessTexture": cutout["baseColorTexture"]},
    });
    let cutout =
        json!({"pbrMetallicRoughness": cutout, "alphaMode": "MASK", "doubleSided": true, "extensions": extensions});
    let cutout = file.push("materials", cutout);
    let paint = file.push("materials", json!({"pbrMetallicRoughness": {"metallicFactor": 0}}));
    for (mesh, is_textured, places) in level() {
        let mesh = file.mesh(&mesh, Some(if is_textured { cutout } else { paint }));
        places.iter().for_each(|place| _ = file.root(json!({"mesh": mesh, "matrix": place})));
    }
    std::fs::write(path("level.glb"), file.to_glb()).unwrap();
    std::fs::create_dir(path("model")).unwrap();
    SeededVit::siglip(VitSizes { patch: 16, across: 4, ..SMALL }).write_to(&path("model")).unwrap();

    let validation = Validation::default();
    let options = ShootOptions {
        machine: MachineOptions { validation: Some(validation.clone()), ..MachineOptions::default() },
        model: path("model").to_str().map(String::from),
        search: SearchOptions { count: 3, budget: Some(30), seed: 5, ..SearchOptions::default() },
        sizes: vec!["64x36".parse().unwrap()],
        ..ShootOptions::default()
    };
    let expected = belvedere::shoot(&path("level.glb"), &path("out"), &options, &mut |_| {}).unwrap();
    assert_eq!((expected.mode, expected.shots.len(), validation.messages()), (belvedere::Mode::World, 3, vec![]));

    let read = |entry: std::fs::DirEntry| {
        (CString::new(entry.file_name().to_str().unwrap()).unwrap(), std::fs::read(entry.path()).unwrap())
    };
    let contents: Vec<_> = std::fs::read_dir(path("model")).unwrap().flatten().map(read).collect();
    std::fs::remove_dir_all(path("model")).unwrap();
    let files = Vec::from_iter(contents.iter().map(|(name, data)| BvFile {
        name: name.as_ptr(),
        data: data.as_ptr().cast(),
        length: data.len(),
    }));
    // SAFETY: every pointer is to something that outlives the handles.
    unsafe {
        let mut context = null_mut();
        let mut scorer = null_mut();
        let mut builder = null_mut();
        let mut scenes = [null_mut(); 2];
        let mut job = null_mut();
        ok(bv_context_create(std::ptr::null(), &mut context));
        ok(bv_scorer_create(
            context,
            &desc!(BvScorerDesc { files: files.as_ptr(), file_count: files.len() as u32 }),
            &mut scorer,
        ));
        ok(bv_builder_create(context, &mut builder));
        // As OpenGL would hold it, with padded rows.
        let rows: Vec<u8> = texture.chunks(80 * 4).rev().flat_map(|row| [row, &[0; 16]].concat()).collect();
        let image = desc!(BvImage {
            pixels: rows.as_ptr().cast(),
            width: 80,
            height: 48,
            row_pitch: 336,
            flags: BV_IMAGE_BOTTOM_UP
        });
        let mut material =
            desc!(BvMaterialDesc { smoothness: 0.7, alpha_mode: BV_ALPHA_MASK, flags: BV_MATERIAL_DOUBLE_SIDED });
        let [mut cutout, mut paint, mut id] = [0; 3];
        ok(bv_builder_add_texture(builder, &image, &mut material.base_color_texture.texture));
        material.specular_loss = 0.25;
        material.specular_color = [1.0, 0.5, 0.25];
        material.iridescence = 0.5;
        material.iridescence_thickness_texture = material.base_color_texture;
        for slot in [BV_SLOT_BASE_COLOR, BV_SLOT_IRIDESCENCE_THICKNESS] {
            material.texture_transforms[slot] = [2.0, 0.0, 0.0, 3.0, 0.5, 0.0];
        }
        ok(bv_builder_add_material(builder, &material, &mut cutout));
        ok(bv_builder_add_material(builder, std::ptr::null(), &mut paint));
        for (mesh, is_textured, places) in level() {
            let interleaved: Vec<[Vec3; 2]> = mesh.positions.iter().zip(&mesh.normals).map(|(&a, &b)| [a, b]).collect();
            let [positions, normals] =
                [0, 1].map(|part| BvStream { data: (&raw const interleaved[0][part]).cast(), stride: 24 });
            let indices: Vec<u16> = mesh.indices.iter().map(|&index| index as u16).collect();
            let mesh = desc!(BvMeshDesc {
                vertex_count: interleaved.len(),
                positions: positions,
                normals: normals,
                uvs: [stream(&mesh.uvs[0]), stream(&mesh.uvs[1])],
                colors: stream(&mesh.colors),
                indices: indices.as_ptr().cast(),
                index_count: indices.len(),
                material: if is_textured { cutout } else { paint },
                flags: BV_MESH_SHORT_INDICES
            });
            ok(bv_builder_add_mesh(builder, &mesh, &mut id));
            for place in places {
                ok(bv_builder_add_instance(
                    builder,
                    &desc!(BvInstanceDesc { mesh: id, transform: place.to_cols_array() }),
                    null_mut(),
                ));
            }
        }
        ok(bv_scene_create(builder, std::ptr::null(), &mut scenes[0]));
        let name = CString::new(path("level.glb").to_str().unwrap()).unwrap();
        ok(bv_scene_load(context, name.as_ptr(), std::ptr::null(), &mut scenes[1]));

        for scene in scenes {
            let mut done = 0;
            ok(bv_job_shoot(
                scene,
                scorer,
                &desc!(BvJobDesc { count: 3, budget: 30, seed: 5, width: 64, height: 36 }),
                &mut job,
            ));
            ok(bv_job_step(job, f64::INFINITY, &mut done));
            assert_eq!((done, bv_job_shot_count(job)), (1, 3));
            for (expected, index) in expected.shots.iter().zip(0..) {
                let mut shot = desc!(BvShot {});
                let picture = &expected.pictures[0];
                ok(bv_job_shot(job, index, &mut shot));
                assert_eq!((shot.camera, shot.score), (picture.camera.into(), expected.score));
                let pixels = image::open(path("out").join(&picture.file)).unwrap().into_rgba8();
                assert!(std::slice::from_raw_parts(shot.pixels, pixels.len()) == pixels.as_raw());
            }
            bv_job_destroy(job);
            bv_scene_destroy(scene);
        }
        bv_builder_destroy(builder);
        bv_scorer_destroy(scorer);
        bv_context_destroy(context);
    }
}
