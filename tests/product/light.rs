//! The flags for the light, and what shots.json keeps of them.

use image::{Rgb, Rgb32FImage};
use serde_json::json;

use crate::common::*;

const TINY: &str = "--model geometry --count 1 --budget 8 --size 48x32";
const AGAIN: &str = "render robot.glb --cameras out/shots.json -o again";

/// A dim sky with a bright patch, in numbers that both formats hold exactly.
fn write_map(sandbox: &Sandbox, name: &str) {
    let radiance =
        |x, y| if (20..22).contains(&x) && (8..10).contains(&y) { [256.0, 128.0, 64.0] } else { [0.125, 0.25, 0.5] };
    Rgb32FImage::from_fn(64, 32, |x, y| Rgb(radiance(x, y))).save(sandbox.path(name)).unwrap();
}

fn renders_the_same(sandbox: &Sandbox, flags: &str) -> bool {
    sandbox.ok(format!("{AGAIN} {flags}").trim_end());
    sandbox.read("again/0000.png") == sandbox.read("out/01.png")
}

#[test]
fn each_light_looks_different_and_renders_again_with_no_flags() {
    let sandbox = Sandbox::new();
    write_map(&sandbox, "map.exr");
    let looks = [
        "--mode world",
        "--mode world --physical",
        "--light day",
        "--light golden",
        "--light overcast",
        "--light night",
        "--light day --sun=-100,20",
        "--light studio",
        "--no-shadow",
        "--aperture f/0.5",
        "--environment-rotation -90",
        "--environment map.exr",
        "--environment map.exr --environment-rotation 90",
    ];
    let mut pictures = Vec::new();
    for flags in looks {
        sandbox.ok(&format!("shoot robot.glb -o out {TINY} {flags}"));
        assert!(renders_the_same(&sandbox, ""), "{flags}");
        assert!(!pictures.contains(&sandbox.read("out/01.png")), "{flags}");
        pictures.push(sandbox.read("out/01.png"));
    }
}

#[test]
fn an_edited_sun_and_exposure_hold_until_the_light_or_the_meter_is_named() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("shoot robot.glb -o out {TINY} --mode world --light golden"));
    let written = sandbox.json("out/shots.json");
    assert_eq!(written["light"], json!({"name": "golden"}));
    let edit = |key: &str, value| {
        let mut shots = written.clone();
        assert!(!shots["shots"][0]["pictures"][0][key].is_null());
        shots["shots"][0]["pictures"][0][key] = value;
        sandbox.write("out/shots.json", shots.to_string());
    };
    edit("exposure", json!(-3));
    assert!(!renders_the_same(&sandbox, "") && renders_the_same(&sandbox, "--exposure auto"));
    edit("sun", json!({"azimuth": 5, "elevation": 80}));
    assert!(!renders_the_same(&sandbox, ""));
    edit("sun", json!({"azimuth": 5, "elevation": 100}));
    sandbox.fails(AGAIN, 1, "an elevation from 0 to 90");
    sandbox.write("out/shots.json", written.to_string());
    assert!(renders_the_same(&sandbox, "--light golden") && !renders_the_same(&sandbox, "--light auto"));
}

#[test]
fn a_batch_keeps_an_edited_sun_and_exposure_for_as_long_as_its_light() {
    let sandbox = Sandbox::new();
    let run = |light: &str| {
        sandbox.ok(&format!("batch robot.glb -o out {TINY} --light {light}"));
        let record: serde_json::Value = serde_json::from_slice(
            sandbox.read("out/results.jsonl").trim_ascii().rsplit(|&byte| byte == b'\n').next().unwrap(),
        )
        .unwrap();
        format!("out/{}/shots.json", record["dir"].as_str().unwrap())
    };
    let list = run("day");
    let picture = || sandbox.json(&list)["shots"][0]["pictures"][0].clone();
    let sun = json!({"azimuth": 5.0, "elevation": 80.0});
    for (key, value) in [("sun", sun.clone()), ("exposure", json!(-3.0))] {
        let mut shots = sandbox.json(&list);
        shots["shots"][0]["pictures"][0][key] = value;
        sandbox.write(&list, shots.to_string());
        run("day");
    }
    run("day --aperture 4");
    let edited = picture();
    assert_eq!((&edited["sun"], &edited["exposure"]), (&sun, &json!(-3.0)));
    run("night");
    assert!(picture()["sun"] != sun && picture()["exposure"].as_f64().unwrap() > 0.0);
    assert_eq!(picture()["camera"], edited["camera"]);
}

#[test]
fn a_map_is_found_from_the_shots_and_missed_aloud() {
    let sandbox = Sandbox::new();
    write_map(&sandbox, "map.hdr");
    write_map(&sandbox, "map.exr");
    sandbox.ok(&format!("shoot robot.glb -o out {TINY} --environment map.hdr"));
    assert_eq!(sandbox.json("out/shots.json")["light"], json!({"environment": "../map.hdr"}));

    std::fs::remove_file(sandbox.path("map.hdr")).unwrap();
    assert!(sandbox.ok(AGAIN).err.contains("map.hdr, which is gone"));
    sandbox.ok(&format!("{AGAIN} --environment map.exr"));
    assert!(mean_error(&sandbox.image("again/0000.png"), &sandbox.image("out/01.png")) < 1.0);
}

#[test]
fn a_photo_is_near_the_final_picture_and_repeats() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("shoot robot.glb -o out {TINY} --quality photo"));
    assert!(renders_the_same(&sandbox, "--quality photo") && !renders_the_same(&sandbox, "--samples 2"));
    assert!(!renders_the_same(&sandbox, ""));
    assert!(mean_error(&sandbox.image("again/0000.png"), &sandbox.image("out/01.png")) < 3.0);
}

#[test]
fn the_frames_of_a_moving_camera_share_one_sun() {
    let sandbox = Sandbox::new();
    let frame = |step: u32| json!({"position": [f64::from(step) * 0.5, 2, 5], "target": [0, 1.2, 0]});
    sandbox.write("path.json", json!(Vec::from_iter((0..4).map(frame))).to_string());
    sandbox.write("still.json", frame(3).to_string());
    let last = |cameras: &str, flags: &str| {
        let run = sandbox
            .ok(format!("render robot.glb --cameras {cameras} -o out --size 48x32 --light day {flags}").trim_end());
        sandbox.read(run.out.lines().last().unwrap())
    };
    // This is where the day's sun stands unless a picture chooses.
    let fixed = last("still.json", "--sun=-46.701,44.413");
    let error = |a: &[u8], b: &[u8]| {
        mean_error(&image::load_from_memory(a).unwrap().into(), &image::load_from_memory(b).unwrap().into())
    };
    assert!(error(&last("path.json", ""), &fixed) < 0.1 && error(&last("still.json", ""), &fixed) > 0.5);
}

#[test]
fn flags_that_cannot_hold_are_refused_before_any_work() {
    let sandbox = Sandbox::new();
    let cases = [
        ("--sun 10", "an azimuth and an elevation"),
        ("--sun 10,-5", "an elevation from 0 to 90"),
        ("--aperture 0", "an f-number from 0.5 to 32"),
        ("--environment-rotation nan", "a number of degrees"),
        ("--samples 5000", "at most 4096 samples"),
        ("--samples 4 --quality final", "--samples is for --quality photo"),
        ("--environment map.hdr --light night", "give one or the other"),
        ("--environment map.hdr --sun 10,10", "has its own sun"),
    ];
    for (flags, cause) in cases {
        sandbox.fails(&format!("shoot robot.glb -o out {flags}"), 2, cause);
        sandbox.fails(&format!("batch robot.glb -o out {flags}"), 2, cause);
    }
    assert!(!sandbox.path("out").exists());
}
