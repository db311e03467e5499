//! Files that are valid or nearly so, and unusual. Each must load as its clean twin does.

use belvedere_scene::*;
use glam::{Vec2, Vec3};
use serde_json::json;

use crate::common::*;
use crate::formats::{FBX, MTL, OBJ, PLY, binary_stl, text_stl};

const TRIANGLES: [[Vec3; 3]; 2] =
    [[Vec3::ZERO, Vec3::new(1.5, 0.0, 0.0), Vec3::Y], [Vec3::Z, Vec3::X, Vec3::new(0.25, 2.5, 1.0)]];

#[track_caller]
fn faces_of(name: &str, content: impl AsRef<[u8]>, library: &str) -> Vec<Face> {
    let scene = open_with(&[(name, content.as_ref()), ("my cube.mtl", library.as_bytes())], &y_up()).unwrap();
    assert_eq!(codes(&scene), [""; 0]);
    faces(&scene)
}

/// With a comma for each point between digits.
fn decimal_commas(text: &str) -> String {
    let is_decimal = |at: usize| text.as_bytes().get(at + 1).is_some_and(u8::is_ascii_digit);
    text.char_indices().map(|(at, c)| if c == '.' && is_decimal(at) { ',' } else { c }).collect()
}

#[test]
fn line_ends_padding_and_commas_change_no_text_format() {
    let stl = text_stl(&TRIANGLES).replace("\r\n", "\n");
    for (name, text) in [("a.obj", OBJ), ("a.ply", PLY), ("a.stl", &stl), ("a.fbx", FBX)] {
        let clean = faces_of(name, text, MTL);
        assert_eq!(faces_of(name, text.replace('\n', "\r"), &MTL.replace('\n', "\r")), clean, "{name}");
        assert_eq!(faces_of(name, format!("{text}\0\0\0"), &format!("{MTL}\0")), clean, "{name}");
        if name != "a.fbx" {
            assert_eq!(faces_of(name, decimal_commas(text), &decimal_commas(MTL)), clean, "{name}");
        }
    }
    let clean = faces_of("a.obj", OBJ, MTL);
    for vertex in ["v 1, 0.5, 0", "v 1,0.5,0", "v 1, 0,5, 0", "v 1 ,0.5 ,0 # one, two"] {
        assert_eq!(faces_of("a.obj", OBJ.replace("v 1 0.5 0", vertex), MTL), clean, "{vertex}");
    }
    assert_eq!(faces_of("a.ply", PLY.replace(" 0 188 0 0", ", 0, 188,0,0"), ""), faces_of("a.ply", PLY, ""));
    assert_refused("a.obj", OBJ.replace("v 1 0.5 0", "v 1,0,0,5,0,0").as_bytes(), "the commas on line 5");
    assert_refused("a.ply", PLY.replace("5000000.01 0 0", "5000000,01,0,0,0,0").as_bytes(), "the commas");
}

#[test]
fn obj_corners_may_lack_attributes_in_any_way() {
    let head = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n";
    for rest in [
        "vt 0 0\nvn 0 0 1\nf 1 2 3\nf 1/1 2//1 4/1/1\n",
        "vt 0 0\nvn 0 0 1\nf 1/0/0 2/0/0 3/0/0\nf 1/1/1 2/1/1 4/1/0\n",
        "f 1/7 2/7 3/7\nf 1/8/3 2/8/3 4/8/3\n",
        "vt 0 0\nf 1/5 2/6 3/7\nf 1/1 2/1 4/1\n",
    ] {
        assert_eq!(area(&open(&[("a.obj", format!("{head}{rest}").as_bytes())])), 1.0, "{rest}");
    }
}

#[test]
fn a_face_with_a_reversed_twin_shows_only_its_front() {
    // The twin's quad is cut along the other diagonal. The lone triangle has no twin.
    let obj = "mtllib my cube.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\n\
               usemtl back\nf 4 3 2 1\nusemtl red\nf 1 2 3 4\nf 1 2 5\n";
    let found = faces_of("a.obj", obj, "newmtl red\nKd 1 0 0\nnewmtl back\nKd 0 0 1\n");
    assert_eq!(found.len(), 5);
    for face in found {
        assert_eq!(face.material.double_sided, face.middle().z > 0.0);
        assert_eq!(face.color, if face.vector_area().z < 0.0 { BLUE } else { RED });
    }
    // Neighbours that are wound differently are no twins.
    let flipped = [[Vec3::ZERO, Vec3::X, Vec3::Y], [Vec3::X, Vec3::Y, Vec3::X + Vec3::Y]];
    assert!(faces_of("a.stl", binary_stl(&flipped), "").iter().all(|face| face.material.double_sided));
}

#[test]
fn mtl_options_and_transparency_are_applied() {
    let load = |lines: &str| {
        let mtl = format!("newmtl red\nKd 1 1 1\n{lines}\n");
        material(&open(&[("a.obj", OBJ.as_bytes()), ("my cube.mtl", mtl.as_bytes()), ("a b.png", &png(1))])).clone()
    };
    let used = *load("map_Kd -o 0.5 -0.25 -clamp on -s 3 2 1 a b.png").texture(TextureSlot::BaseColor).unwrap();
    // The file's (1, 1) is our (1, 0), and goes to its (3.5, 1.75).
    assert_eq!(
        (used.transform.transform_point2(Vec2::X), used.sampler.wrap),
        (Vec2::new(3.5, -0.75), [Wrap::Clamp; 2])
    );
    assert_eq!(["Tr 0.75", "d 1\nTr 0.75", "Tr 1"].map(|lines| load(lines).base_color.w), [0.25, 1.0, 1.0]);
}

#[test]
fn black_vertex_colours_are_ignored_unless_the_format_defines_them() {
    let obj = "v 0 0 0 0 0 0\nv 1 0 0 0 0 0\nv 0 1 0 0 0 0\nf 1 2 3\n";
    for (name, text) in [("a.obj", obj), ("a.ply", &PLY.replace("188", "0"))] {
        assert_eq!(faces_of(name, text, "")[0].material, Material::default());
    }
    let black = MeshData { colors: vec![glam::Vec4::W; 4], ..shapes::quad() };
    assert_eq!(faces(&one(&black).scene())[0].color, [0; 3]);
}

#[test]
fn small_textures_stay_sharp_unless_a_sampler_says_otherwise() {
    let mut large = std::io::Cursor::new(Vec::new());
    image::RgbaImage::new(128, 128).write_to(&mut large, image::ImageFormat::Png).unwrap();
    let is_sharp = |scene: Scene| material(&scene).texture(TextureSlot::BaseColor).unwrap().sampler.nearest;
    let obj = |image: &[u8]| {
        open(&[("a.obj", OBJ.as_bytes()), ("my cube.mtl", b"newmtl red\nmap_Kd a.png"), ("a.png", image)])
    };
    assert!(is_sharp(obj(&png(1))) && !is_sharp(obj(large.get_ref())));
    assert!(!is_sharp(open(&[("a.glb", &textured("a.png").to_glb()), ("a.png", &png(1))])));
}

#[test]
fn stl_endings_counts_and_colours() {
    let clean = faces_of("a.stl", binary_stl(&TRIANGLES), "");
    for ending in ["end solid a", "endsolidPart", "ENDSOLID"] {
        assert_eq!(faces_of("a.stl", text_stl(&TRIANGLES).replace("endsolid", ending), ""), clean);
    }
    let changed = |header: &[u8], count: u8, attributes: [u16; 2]| {
        let mut file = binary_stl(&TRIANGLES);
        file[..header.len()].copy_from_slice(header);
        file[80] = count;
        (0..2).for_each(|i| file[132 + 50 * i..][..2].copy_from_slice(&attributes[i].to_le_bytes()));
        file
    };
    for (count, junk) in [(0, 0), (1, 0x2020), (2, 0xcccc)] {
        assert_eq!(faces_of("a.stl", changed(b"", count, [junk; 2]), ""), clean);
    }
    assert_refused("a.stl", &changed(b"", 3, [0; 2]), "counts 3 triangles, and 2 follow");
    assert_refused("a.ply", PLY.replace("face 1", "face 2").as_bytes(), "counts 2 rows of \"face\", and 1 follow");

    let colors = |file| Vec::from_iter(faces_of("a.stl", file, "").into_iter().map(|face| face.color));
    assert_eq!(colors(changed(b"COLOR=\0\xff\0\xff", 2, [31, 0x8000])), [RED, GREEN]);
    assert_eq!(colors(changed(b"", 2, [0x8000 | 31, 0x8000 | 31 << 10])), [BLUE, RED]);
}

#[test]
fn ply_strips_concave_faces_and_texture_pages() {
    let ply = |elements: &str, rows: &str| {
        let vertices = "ELEMENT vertex 5\nProperty float X\nproperty float y\nproperty float z";
        format!(
            "PLY\nformat ascii 1.0\n{vertices}\n{elements}\nend_header\n0 0 0\n2 0 0\n2 2 0\n1 0.5 0\n0 2 0\n{rows}\n"
        )
    };
    let list = "property list uchar int vertex_indices";
    let signed_area =
        |text: String| faces_of("a.ply", text, "").iter().map(|face| face.vector_area().z).collect::<Vec<_>>();
    let concave = signed_area(ply(&format!("element face 1\n{list}"), "5 0 1 2 3 4"));
    assert!(concave.iter().all(|&area| area > 0.0) && concave.iter().sum::<f64>() == 2.5);
    assert_eq!(signed_area(ply(&format!("element tristrips 1\n{list}"), "8 0 1 4 2 -1 0 1 3")), [2.0, 2.0, 0.5]);

    let pages = format!(
        "comment TEXTUREFILE a.png\ncomment TextureFile b c.png\nelement face 2\n{list}\nproperty int texnumber"
    );
    let scene =
        open(&[("a.ply", ply(&pages, "3 0 1 2 1\n3 0 1 3 0").as_bytes()), ("a.png", &png(10)), ("b c.png", &png(20))]);
    let red = |face: Face| {
        scene.textures()[face.material.texture(TextureSlot::BaseColor).unwrap().texture as usize].levels[0][0][0]
    };
    let pages: Vec<_> = faces(&scene).into_iter().map(|face| (face.vector_area().length(), red(face))).collect();
    assert_eq!(pages, [(0.5, 10), (2.0, 20)]);
}

#[test]
fn gltf_integers_may_have_a_point_and_a_later_minimum_version_is_refused() {
    let model = textured("1.0.png");
    let file = model.to_text("a.bin");
    let pointed = file.replace("\"count\":24", "\"count\":24.0").replace("\"index\":0", "\"index\":0.00");
    assert_ne!(pointed, file);
    assert_eq!(
        texel(&open(&[("a.gltf", pointed.as_bytes()), ("a.bin", &model.binary), ("1.0.png", &png(9))])),
        Some([9, 0, 0, 255])
    );
    let mut later = cube();
    later.json["asset"]["minVersion"] = "2.1".into();
    assert_refused("a.glb", &later.to_glb(), "\"2.1\"");
}

#[test]
fn an_image_is_found_in_another_format_or_by_its_bytes() {
    use std::os::unix::ffi::OsStrExt;
    for present in [vec![("Wood.png", png(7))], vec![("wood.psd", b"8BPS".into()), ("textures/wood.png", png(7))]] {
        let model = textured("wood.psd").to_glb();
        let files =
            Vec::from_iter([("a.glb", &model[..])].into_iter().chain(present.iter().map(|file| (file.0, &file.1[..]))));
        assert_eq!(texel(&open(&files)), Some([7, 0, 0, 255]));
    }

    // Two names in GBK, of which no letter is ASCII.
    let root = folder(&[("a.obj", OBJ.as_bytes()), ("my cube.mtl", b"newmtl red\nmap_Kd \xca\xf7.png\n")]);
    let load = || load(&root.path().join("a.obj"), &LoadOptions::default()).unwrap();
    let warnings = load().warnings().to_vec();
    assert!(warnings[0].message.contains("not UTF-8"), "{warnings:?}");
    for (name, red) in [(b"\xca\xf7.png", 1), (b"\xbd\xf0.png", 2)] {
        std::fs::write(root.path().join(std::ffi::OsStr::from_bytes(name)), png(red)).unwrap();
    }
    assert_eq!(texel(&load()), Some([1, 0, 0, 255]));
}

#[test]
fn gzip_is_unwrapped_and_other_formats_are_named() {
    let clean = faces_of("a.obj", OBJ, MTL);
    let members = [gzipped(&OBJ.as_bytes()[..30]), gzipped(&OBJ.as_bytes()[30..]), vec![0; 9]].concat();
    assert_eq!(faces_of("a.obj.gz", members, MTL), clean);
    assert_eq!(faces_of("a.obj.GZ", gzipped(OBJ.as_bytes()), MTL), clean);
    assert_eq!(
        faces_of("a.zip", zipped(&[("a.obj.gz", &gzipped(OBJ.as_bytes())), ("my cube.mtl", MTL.as_bytes())]), ""),
        clean
    );
    assert_refused("a.obj.gz", &gzipped(OBJ.as_bytes())[..40], "gzip stream is truncated");
    assert_refused("a.obj.gz", &gzipped(&vec![b' '; 200 << 20]), "times its size when unpacked");
    assert_refused("a.gz", &(0..4).fold(OBJ.into(), |inner: Vec<u8>, _| gzipped(&inner)), "too many others");

    assert_refused("a.blend", &gzipped(b"BLENDER-v300"), "a Blender project");
    assert_refused("a.MAX", b"\xd0\xcf\x11\xe0\0", "a 3ds Max scene, not a model that can be read; export it as FBX");
    assert_refused("a.skp", &zipped(&[("model.dat", b"\0")]), "SketchUp");
    assert_refused("a.glb", b"Rar!\x1a\x07\0", "a RAR archive");
    assert_refused("a.zip", &zipped(&[("a.blend", b"BLENDER")]), "in Blender, export it as glTF");
}

#[test]
fn fbx_has_a_second_set_of_coordinates_and_glossiness() {
    let uvs = |index: u8, name: &str, u: f32| {
        format!(
            "LayerElementUV: {index} {{\nName: \"{name}\"\nMappingInformationType: \"ByPolygonVertex\"\n\
             ReferenceInformationType: \"Direct\"\nUV: *6 {{ a: {u},1,{u},1,{u},1 }}\n}}\n"
        )
    };
    let texture = |id: u8, file: &str, set: &str| {
        format!(
            "Texture: {id}, \"Texture::\", \"\" {{\nRelativeFilename: \"{file}\"\n\
             Properties70: {{\nP: \"UVSet\", \"KString\", \"\", \"\", \"{set}\"\n}}\n}}\n"
        )
    };
    let objects = format!(
        "Material: 3, \"Material::a\", \"\" {{\nShadingModel: \"phong\"\n}}\n{}{}Model: 2",
        texture(4, "color.png", "baked"),
        texture(5, "gloss.png", "tiled")
    );
    let file = FBX
        .replace("PolygonVertexIndex", &format!("{}{}PolygonVertexIndex", uvs(0, "tiled", 0.25), uvs(1, "baked", 0.75)))
        .replace("Model: 2", &objects)
        .replace(
            "C: \"OO\",2,0",
            "C: \"OO\",2,0\nC: \"OO\",3,2\nC: \"OP\",4,3,\"DiffuseColor\"\nC: \"OP\",5,3,\"ShininessExponent\"",
        );
    let gloss = encoded([200, 200, 200, 255], image::ImageFormat::Png);
    let scene = open(&[("a.fbx", file.as_bytes()), ("color.png", &png(1)), ("gloss.png", &gloss)]);
    let face = &faces(&scene)[0];
    let [color, finish] =
        [TextureSlot::BaseColor, TextureSlot::MetallicRoughness].map(|slot| face.material.texture(slot).unwrap());
    assert_eq!([color, finish].map(|used| face.uvs[0][usize::from(used.uv_set)].x), [0.75, 0.25]);
    assert_eq!(scene.textures()[finish.texture as usize].levels[0][0][1], 55);
}

#[test]
fn a_camera_counts_under_a_node_that_the_file_hides_but_not_one_that_the_user_does() {
    let mut file = cube();
    file.push("cameras", json!({"perspective": {"yfov": 1}}));
    let camera = file.push("nodes", json!({"camera": 0, "mesh": 0, "translation": [0, 0, 9]}));
    file.root(json!({"name": "rig", "children": [camera], "extensions": {"KHR_node_visibility": {"visible": false}}}));
    assert_eq!((file.scene().authored().cameras.len(), file.scene().instances().len()), (1, 1));
    assert!(file.load(&LoadOptions { hide: vec!["rig".into()], ..y_up() }).unwrap().authored().cameras.is_empty());
}

#[test]
fn a_toon_material_has_its_shade_colour_in_shadow_and_its_own_in_the_light() {
    let mut file = cube();
    let toon = json!({"VRMC_materials_mtoon": {"shadeColorFactor": [1.0, 0.5, 0.0]}, "KHR_materials_unlit": {}});
    file.push("materials", json!({"extensions": toon}));
    file.json["meshes"][0]["primitives"][0]["material"] = 0.into();
    let Material { emissive, base_color, shading, .. } = *material(&file.scene());
    assert_eq!((emissive / emissive.x, emissive + base_color.truncate()), (Vec3::new(1.0, 0.5, 0.0), Vec3::ONE));
    assert_eq!(shading, Shading::MetallicRoughness);
}

#[test]
fn ply_rows_may_have_spare_values_or_be_wrapped() {
    let (header, body) = PLY.split_once("end_header\n").unwrap();
    for odd in [body.replace('\n', " 255\n"), body.replace(' ', "\n")] {
        assert_eq!(faces_of("a.ply", format!("{header}end_header\n{odd}"), ""), faces_of("a.ply", PLY, ""));
    }
}

#[test]
fn twin_faces_stay_with_their_node_and_may_be_a_proxy() {
    let obj = "mtllib my cube.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\n\
               o body\nusemtl red\nf 1 2 3\nf 3 2 1\nf 1 2 5\nf 2 3 5\no hull\nusemtl collision\nf 3 4 5\nf 5 4 3\n";
    let scene =
        open(&[("a.obj", obj.as_bytes()), ("my cube.mtl", b"newmtl red\nKd 1 0 0\nnewmtl collision\nKd 0 1 0")]);
    let [body, hull] =
        ["body", "hull"].map(|name| scene.contents().nodes.iter().find(|node| node.name == name).unwrap());
    assert_eq!((body.instances.len(), body.left_out, hull.left_out), (2, None, Some(LeftOut::ProxyMaterial)));
}

#[test]
fn an_entry_is_found_in_an_inner_archive_beside_another_model() {
    let inner = zipped(&[("a.stl", &binary_stl(&TRIANGLES))]);
    let outer = zipped(&[("source/a.zip", &inner), ("b.ply", PLY.as_bytes())]);
    let options = LoadOptions { entry: Some("source/a.stl".into()), ..y_up() };
    assert_eq!(open_with(&[("a.zip", &outer)], &options).unwrap().primitive_count(), 2);
}
