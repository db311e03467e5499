//! Each failure gets one line, the right status, and leaves nothing behind.

use crate::common::*;

#[test]
fn files_that_are_not_scenes() {
    let sandbox = Sandbox::new();
    let whole = sandbox.read("robot.glb");
    sandbox.fails("shoot absent.glb -o out", 1, "absent.glb: cannot be read");
    let cases: [(&[u8], &str); 4] = [
        (b"", "is empty"),
        (&whole[..whole.len() / 2], "is truncated"),
        (b"<!DOCTYPE html><title>404</title>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
    ];
    for (content, cause) in cases {
        sandbox.write("bad.glb", content);
        sandbox.fails("shoot bad.glb -o out", 1, cause);
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_scene_that_draws_nothing_is_a_failure() {
    let sandbox = Sandbox::new();
    let mut file = belvedere_samples::robot();
    file.json["materials"][0] = serde_json::json!({"alphaMode": "MASK", "alphaCutoff": 2});
    sandbox.write("clear.glb", file.to_glb());
    sandbox.fails(&format!("shoot clear.glb -o out {QUICK}"), 1, "came out blank");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn wrong_usage() {
    let sandbox = Sandbox::new();
    for (flags, cause) in [
        ("--size 0x10", "from 1 to 8192"),
        ("--count 0", "count must be"),
        ("--background red", "give environment"),
        ("--device no-such-card", "no device matches"),
        ("--model ./absent", "absent"),
    ] {
        sandbox.fails(&format!("shoot robot.glb -o out {flags}"), 2, cause);
    }
    sandbox.fails("shoot robot.glb -o room.glb", 2, "is a file");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn machines_that_cannot_do_the_job() {
    let sandbox = Sandbox::new();
    let shoot = || sandbox.command("shoot robot.glb -o out");
    let absent = sandbox.path("absent.json");
    Run::of(shoot().envs([("VK_ICD_FILENAMES", &absent), ("VK_DRIVER_FILES", &absent)])).fails(3, "no Vulkan driver");

    let empty = [("HF_HUB_CACHE", sandbox.path("cache"))];
    Run::of(shoot().envs(empty.clone()).env("HF_HUB_OFFLINE", "1")).fails(3, "belvedere download");
    // A server of our own that hangs up on everyone.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    Run::of(shoot().envs(empty).env("HF_ENDPOINT", endpoint).env("NO_PROXY", "*")).fails(3, "google/siglip");

    Run::of(shoot().arg("--require-gpu").env("CUDA_VISIBLE_DEVICES", "")).fails(3, "a GPU is required");
    sandbox.fails("shoot robot.glb -o room.glb/out", 3, "cannot be written");
    assert!(!sandbox.path("out").exists());
}
