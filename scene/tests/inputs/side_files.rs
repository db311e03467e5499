//! References are found as authors write them, and never outside the root.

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
    ];
    for (reference, name) in cases {
        let scene = open(&[("模型 v1.2.GLB", &textured(reference).to_glb()), (name, &png(7))]);
        assert_eq!((texel(&scene), codes(&scene)), (Some([7, 0, 0, 255]), vec![]), "{reference}");
        assert!(scene.side_files().iter().any(|path| path.ends_with(name)));
    }
    let exact = open(&[("a.glb", &textured("a%20b.png").to_glb()), ("a b.png", &png(1)), ("a%20b.png", &png(2))]);
    assert_eq!(texel(&exact), Some([2, 0, 0, 255]));
}

#[test]
fn nothing_outside_the_root_is_read() {
    let root = folder(&[("secret.png", &png(9)), ("upload/note.txt", b"")]);
    let (asset, secret) = (root.path().join("upload/a.glb"), root.path().join("secret.png"));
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
