//! References are found as authors write them, and never outside the root.

use std::os::unix::ffi::OsStrExt;

use belvedere_scene::*;

use crate::common::*;

#[test]
fn references_are_found_as_tools_spell_them() {
    let cases = [
        ("maps\\wood.png", "maps/wood.png"),
        ("old%20wood.png", "old wood.png"),
        ("old wood.png", "old wood.png"),
        ("100%.png", "100%.png"),
        ("Maps/WOOD.PNG", "maps/wood.png"),
        ("C:\\Users\\me\\maps\\wood.png", "maps/wood.png"),
        ("file:///home/me/wood.png", "wood.png"),
        ("wood.png", "Textures/wood.png"),
        ("%E6%9C%A8.png", "木.png"),
        ("caf\u{e9}.png", "cafe\u{301}.png"),
        ("Cafe\u{301}.png", "caf\u{e9}.png"),
    ];
    for (reference, name) in cases {
        let scene = open(&[("模型 v1.2.GLB", &textured(reference).to_glb()), (name, &png(7))]);
        assert_eq!((texel(&scene), codes(&scene)), (Some([7, 0, 0, 255]), vec![]), "{reference}");
        assert!(scene.side_files().iter().any(|path| path.ends_with(name)));
        let archive = zipped(&[("a.glb", &textured(reference).to_glb()), (name, &png(7))]);
        assert_eq!(texel(&open(&[("a.zip", &archive)])), Some([7, 0, 0, 255]), "{reference}");
    }
    let exact = open(&[("a.glb", &textured("a%20b.png").to_glb()), ("a b.png", &png(1)), ("a%20b.png", &png(2))]);
    assert_eq!(texel(&exact), Some([2, 0, 0, 255]));
}

#[test]
fn nothing_outside_the_root_is_read() {
    let root = folder(&[("secret.png", &png(9)), ("upload/note.txt", b"")]);
    let asset = root.path().join("upload/a.glb");
    let secret = root.path().join("secret.png");
    std::os::unix::fs::symlink(&secret, root.path().join("upload/link.png")).unwrap();
    for reference in
        ["../secret.png", "..%2Fsecret.png", secret.to_str().unwrap(), "link.png", "https://example.invalid/a.png"]
    {
        std::fs::write(&asset, textured(reference).to_glb()).unwrap();
        let scene = load(&asset, &LoadOptions::default()).unwrap();
        let message = &scene.warnings()[0].message;
        assert!(
            texel(&scene).is_none() && message.contains(reference) && message.contains("--asset-root"),
            "{message}"
        );
        let widened =
            load(&asset, &LoadOptions { asset_root: Some(root.path().into()), ..LoadOptions::default() }).unwrap();
        assert_eq!(texel(&widened).is_some(), !reference.starts_with("https"));
    }
}

#[test]
fn a_missing_or_broken_image_is_named_and_a_missing_buffer_is_an_error() {
    for other in ["unrelated.png", "wood.png"] {
        let scene = open(&[("a.glb", &textured("wood.png").to_glb()), (other, &png(1)[..40])]);
        assert!(texel(&scene).is_none() && scene.warnings()[0].message.contains("\"wood.png\""));
    }
    assert_refused("a.gltf", cube().to_text("data.bin").as_bytes(), "\"data.bin\", which is missing");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let file = cube();
    let text = format!("\u{feff}\r\n{}\r\n", file.to_text("data.bin").replace(',', ",\r\n"));
    assert_eq!(open(&[("a.gltf", text.as_bytes()), ("data.bin", &file.binary)]).subject(), file.scene().subject());
}

#[test]
fn names_in_a_legacy_encoding_are_found_if_only_one_file_can_be_meant() {
    let root = folder(&[("a.glb", &textured("bois foncé.png").to_glb())]);
    let latin1 = |name: &[u8]| root.path().join(std::ffi::OsStr::from_bytes(name));
    std::fs::rename(root.path().join("a.glb"), latin1(b"caf\xe9.glb")).unwrap();
    std::fs::write(latin1(b"bois fonc\xe9.png"), png(7)).unwrap();
    let found = || texel(&load(&latin1(b"caf\xe9.glb"), &LoadOptions::default()).unwrap());
    assert_eq!(found(), Some([7, 0, 0, 255]));
    std::fs::write(latin1(b"bois fonc\xe8.png"), png(8)).unwrap();
    assert_eq!(found(), None);
}

#[test]
fn an_upload_reads_only_what_is_its_own() {
    // The image that a.glb names, another file, and whether the image is its own.
    let cases = [
        ("b/private.png", "b/b.obj", false),
        ("b/textures/private.png", "b/source/b.blend", false),
        ("b/private.png", "b/a.glb", false),
        ("b/private.png", "b.obj", false),
        ("b.png", "b.obj", false),
        ("B_diffuse.png", "b.fbx", false),
        ("textures/b_diffuse.png", "b.obj", false),
        ("max/private.png", "max/a.obj", false),
        ("out/assets/b/01.png", "out/assets/b/.belvedere", false),
        ("obj/wood.png", "obj/b.obj", false),
        ("textures/wood.png", "textures.zip", true),
        ("textures/wood.png", "textures/larger.zip", true),
        ("obj/wood.png", "obj/a.obj", true),
        ("a.png", "a.obj", true),
        ("textures/wood.png", "b/b.obj", true),
        ("textures/atlas.png", "b.glb", true),
        ("bark.png", "b.glb", true),
    ];
    let mut neighbours = Neighbours::default();
    for (image, other, is_own) in cases {
        for reference in [image.to_owned(), image.to_uppercase(), format!("C:/me/{image}")] {
            let root = folder(&[
                ("a.glb", &textured(&reference).to_glb()),
                (image, &png(7)),
                (other, &zipped(&[("larger.png", b"")])),
            ]);
            let path = root.path().join("a.glb");
            let usual = LoadOptions::default();
            let scene = load_upload(&path, &usual, &mut neighbours).unwrap();
            assert_eq!(texel(&scene).is_some(), is_own, "{reference} beside {other}");
            assert!(is_own || scene.warnings()[0].message.contains("another model's"));
            let rooted = LoadOptions { asset_root: Some(root.path().into()), ..usual.clone() };
            assert_eq!(texel(&load_upload(&path, &rooted, &mut neighbours).unwrap()), Some([7, 0, 0, 255]));
            assert_eq!(texel(&load(&path, &usual).unwrap()), Some([7, 0, 0, 255]));
        }
    }
    let root = folder(&[("a.glb", &textured("link.png").to_glb()), ("b/b.obj", b""), ("b/private.png", &png(7))]);
    std::os::unix::fs::symlink("b/private.png", root.path().join("link.png")).unwrap();
    assert_eq!(
        texel(&load_upload(&root.path().join("a.glb"), &LoadOptions::default(), &mut neighbours).unwrap()),
        None
    );

    // A large folder is remembered only until it changes, and a model is known by its content too.
    let root = folder(&[("a.glb", &textured("b/0.png").to_glb()), ("b/0.png", &png(7)), ("b/deep/notes", b"v 1.0")]);
    (1..100).for_each(|index| std::fs::write(root.path().join(format!("b/{index}.png")), "").unwrap());
    std::fs::File::open(root.path().join("b/deep")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut is_read =
        || texel(&load_upload(&root.path().join("a.glb"), &LoadOptions::default(), &mut neighbours).unwrap()).is_some();
    assert!(is_read());
    std::fs::write(root.path().join("b/deep/scene.json"), cube().to_text("data.bin")).unwrap();
    assert!(!is_read());
}

#[test]
fn a_material_that_is_missing_is_named_and_another_letter_case_matches() {
    let load = |used: &str, library: &str| {
        let file = format!("mtllib a.mtl\nusemtl {used}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
        open_with(&[("a.obj", file.as_bytes()), ("a.mtl", library.as_bytes())], &y_up()).unwrap()
    };
    let library = "newmtl Dark Red\r\nKd 1 0 0\r\nnewmtl blue\r\nKd 0 0 1";
    for used in ["Dark Red", "dark red", "Dark  Red "] {
        let scene = load(used, library);
        assert_eq!((material(&scene).base_color.to_array(), codes(&scene)), ([1.0, 0.0, 0.0, 1.0], vec![]), "{used}");
    }
    for library in [library, "", "<!doctype html><h1>404</h1>"] {
        let scene = load("green", library);
        assert!(codes(&scene) == ["missing-material"] && scene.warnings()[0].message.contains("\"green\""));
    }
    assert_eq!(codes(&load("None", "")), [""; 0]);

    let mut file = cube();
    file.json["extensionsRequired"] = serde_json::json!(["KHR_materials_sheen", "KHR_materials_dispersion"]);
    assert_eq!(codes(&file.scene()), ["missing-material"]);
}
