//! Pictures of generated scenes against the stored ones in tests/references, compared as an eye would: with FLIP
//! (Andersson and others, 2020). `scripts/renew-references` stores them again.

use std::path::PathBuf;

use image::{DynamicImage, RgbImage};
use nv_flip::{DEFAULT_PIXELS_PER_DEGREE, FlipImageRgb8, FlipPool};

use crate::common::*;

const RENEW: &str = "BELVEDERE_RENEW_REFERENCES";
/// FLIP's errors run from 0 to 1. The mean catches a change of light or tone, and the percentile a small thing gone
/// wrong.
const MAX_MEAN: f32 = 0.01;
const MAX_99TH_PERCENTILE: f32 = 0.1;

const BOTH: &[&str] = &["raster", "trace"];
const ISLAND: &str = r#"{"position": [34, 16, 38], "target": [0, 2, 0], "fov": 42}"#;
const ROOM: &str = r#"{"position": [5.5, 2, 1], "target": [0, 1, 0], "fov": 60}"#;
const ROBOT: &str = r#"{"position": [2, 2, 5], "target": [0, 1.2, 0], "fov": 35}"#;

fn render(scene: &str, camera: &str, flags: &str) -> RgbImage {
    let sandbox = Sandbox::new();
    sandbox.write("island.glb", belvedere_samples::island().to_glb());
    sandbox.write("camera.json", camera);
    // A GPU takes more samples, so lavapipe draws even where there is one.
    sandbox.ok(&format!("render {scene}.glb --cameras camera.json -o out --size 192x128 --device llvmpipe {flags}"));
    DynamicImage::from(sandbox.image("out/0000.png")).into_rgb8()
}

fn stored_path(name: &str) -> PathBuf {
    PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "tests/references", name]).with_extension("png")
}

/// Fails with the mean error and the 99th percentile.
fn compare(name: &str, picture: &RgbImage) -> Result<(), [f32; 2]> {
    let stored = image::open(stored_path(name)).unwrap().into_rgb8();
    assert_eq!(stored.dimensions(), picture.dimensions());
    let [stored, picture] =
        [&stored, picture].map(|image| FlipImageRgb8::with_data(image.width(), image.height(), image));
    let mut errors = FlipPool::from_image(&nv_flip::flip(stored, picture, DEFAULT_PIXELS_PER_DEGREE));
    let (mean, high) = (errors.mean(), errors.get_percentile(0.99, false));
    if mean < MAX_MEAN && high < MAX_99TH_PERCENTILE { Ok(()) } else { Err([mean, high]) }
}

/// Each of `backends` must match the stored picture, which the first draws.
fn assert_as_stored(name: &str, scene: &str, camera: &str, flags: &str, backends: &[&str]) {
    for backend in backends {
        let picture = render(scene, camera, &format!("{flags} --backend {backend}"));
        if *backend == backends[0] && std::env::var_os(RENEW).is_some() {
            picture.save(stored_path(name)).unwrap();
        }
        if let Err(errors) = compare(name, &picture) {
            let path = format!("{}/{name}-{backend}.png", env!("CARGO_TARGET_TMPDIR"));
            picture.save(&path).unwrap();
            panic!("{path} has the errors {errors:?}; if the change is meant, run scripts/renew-references");
        }
    }
}

#[test]
fn stored_world_under_the_sky() {
    assert_as_stored("island", "island", ISLAND, "--mode world", BOTH);
}

#[test]
fn stored_closed_room() {
    assert_as_stored("room", "room", ROOM, "--mode world", BOTH);
}

#[test]
fn stored_object_in_the_studio() {
    assert_as_stored("robot", "robot", ROBOT, "--mode object", BOTH);
}

/// Only `raster` has levels of detail, so each back end has a tile of its own.
#[test]
fn stored_tiles_as_the_scorer_sees_them() {
    for backend in BOTH {
        let flags = "--mode world --quality tile --tile-size 128";
        assert_as_stored(&format!("island-{backend}-tile"), "island", ISLAND, flags, &[backend]);
    }
}

#[test]
fn another_tone_curve_and_a_small_move_are_noticed() {
    assert!(compare("room", &render("room", ROOM, "--mode world --tonemap aces")).is_err());
    assert!(compare("robot", &render("robot", &ROBOT.replace("1.2", "1.22"), "--mode object")).is_err());
}
