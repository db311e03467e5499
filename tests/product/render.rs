//! Rendering given cameras.

use crate::common::*;

const CAMERAS: &str = r#"[{"position": [2, 2, 5], "target": [0, 1.2, 0], "fov": 40}]"#;

#[test]
fn backgrounds_and_formats() {
    let sandbox = Sandbox::new();
    sandbox.write("cameras.json", CAMERAS);
    let cases = [
        ("--background transparent", "png", [0, 0, 0, 0]),
        ("--background transparent --format webp", "webp", [0, 0, 0, 0]),
        ("--background transparent --format jpeg", "jpg", [255; 4]),
        ("--background #1e2a38", "png", [0x1e, 0x2a, 0x38, 255]),
    ];
    for (flags, extension, corner) in cases {
        sandbox.ok(&format!("render robot.glb --cameras cameras.json -o out --size 64x48 {flags}"));
        let picture = sandbox.image(&format!("out/0000.{extension}"));
        assert_eq!((picture.dimensions(), picture[(0, 0)].0, picture[(32, 24)][3]), ((64, 48), corner, 255), "{flags}");
    }
}

#[test]
fn cameras_saved_by_windows_tools_give_the_same_picture() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = format!("\u{feff}{CAMERAS}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pictures = [CAMERAS.into(), format!("\u{feff}{CAMERAS}").into_bytes(), utf16].map(|bytes: Vec<u8>| {
        sandbox.write("cameras.json", bytes);
        sandbox.ok("render robot.glb --cameras cameras.json -o out --quality tile");
        sandbox.read("out/0000.png")
    });
    assert!(pictures[0] == pictures[1] && pictures[0] == pictures[2]);
}

#[test]
fn bad_cameras_are_named() {
    let sandbox = Sandbox::new();
    let cases = [
        ("[]", "holds no camera"),
        (r#"[{"position": [1, 2], "target": [0, 0, 0]}]"#, "is not a list of cameras"),
        (r#"[{"position": [0, 0, 1], "target": [0, 0, 0], "fovy": 30}]"#, "unknown field `fovy`"),
        (r#"[{"position": [0, 0, 0], "target": [0, 0, 0]}]"#, "camera 0 cannot be used"),
        (r#"{"format": 99, "shots": []}"#, "has format 99"),
    ];
    for (text, cause) in cases {
        sandbox.write("cameras.json", text);
        sandbox.fails("render robot.glb --cameras cameras.json -o out", 1, cause);
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_shots_file_brings_the_way_its_scene_was_loaded() {
    let sandbox = Sandbox::new();
    sandbox.ok("shoot robot.glb -o out --model geometry --count 1 --size 32x32 --up -z");
    sandbox.ok("render robot.glb --cameras out/shots.json -o again");
    assert!(sandbox.read("again/0000.png") == sandbox.read("out/01.png"));
}
