//! Objects that are shown alike.

use belvedere::scene::Camera;
use belvedere_samples::{Gltf, MeshBuilder};
use serde_json::json;

use crate::common::*;

const SIDE: u32 = 200;

fn block(size: [f32; 3]) -> Vec<u8> {
    let mut file = Gltf::default();
    let mut shape = MeshBuilder::default();
    shape.block([40.0, -3.0, 7.0], size, 0x4080c0);
    let mesh = file.mesh(&shape.0, None);
    file.root(json!({"mesh": mesh}));
    file.to_glb()
}

/// The columns from the left and the rows from the top that the object lies between.
fn extent(sandbox: &Sandbox, name: &str) -> [[u32; 2]; 2] {
    let picture = sandbox.image(name);
    let covered = || picture.enumerate_pixels().filter(|(_, _, pixel)| pixel[3] >= 128).map(|(x, y, _)| [x, y]);
    [0, 1].map(|axis| {
        let places = || covered().map(|place| place[axis]);
        [places().min().unwrap(), places().max().unwrap() + 1]
    })
}

#[test]
fn objects_of_any_shape_span_the_same_share_and_stand_on_the_same_line() {
    let sandbox = Sandbox::new();
    sandbox.write("tall.glb", block([0.1, 1.0, 0.1]));
    sandbox.write("flat.glb", block([300.0, 10.0, 200.0]));
    sandbox.write("long.glb", block([1.0, 1.0, 6.0]));
    // A room would be a world, but for the view.
    for name in ["robot", "room", "tall", "flat", "long"] {
        let look = format!("--view 30,15 --margin 10% --size {SIDE}x{SIDE} --background transparent");
        let run = sandbox.ok(&format!("shoot {name}.glb -o out --model geometry {look}"));
        assert_eq!(run.out, "out/01.png\n");
        let [[left, right], [top, bottom]] = extent(&sandbox, "out/01.png");
        let found = [(right - left).max(bottom - top), bottom, left + right];
        assert!(
            found.iter().zip([160, 180, SIDE]).all(|(found, wanted)| found.abs_diff(wanted) <= 2),
            "{name}: {found:?}"
        );
    }
}

#[test]
fn a_white_object_has_the_same_backdrop_as_the_rest_also_when_it_is_drawn_again() {
    let sandbox = Sandbox::new();
    sandbox.write("white.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n");
    let corners = ["white.obj", "robot.glb --view 30,15", "white.obj --view 30,15"].map(|words| {
        sandbox.ok(&format!("shoot {words} -o out --model geometry --count 1 --size 32"));
        sandbox.image("out/01.png")[(0, 0)]
    });
    assert!(corners[0] != corners[1] && corners[1] == corners[2], "{corners:?}");
    sandbox.ok("render white.obj --cameras out/shots.json -o again");
    assert!(sandbox.read("again/0000.png") == sandbox.read("out/01.png"));
}

#[test]
fn views_are_counted_from_the_front_and_the_search_finds_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.ok("shoot robot.glb -o out --model geometry --size 24x24 --front x --view -90,0 --view 0,90 --count 3");
    let shots = sandbox.json("out/shots.json");
    let camera =
        |shot: usize| serde_json::from_value::<Camera>(shots["shots"][shot]["pictures"][0]["camera"].clone()).unwrap();
    assert!(camera(0).forward().abs_diff_eq(glam::DVec3::NEG_Z, 1e-9));
    // From above, the front is at the bottom of the picture.
    assert!(camera(1).basis().y_axis.abs_diff_eq(glam::DVec3::NEG_X, 1e-3));
    assert!(camera(2).forward().angle_between(camera(0).forward()) > 0.3 && shots["front"] == "x");

    sandbox.fails("shoot robot.glb -o out --view 0,91", 2, "from -90 to 90");
    sandbox.fails("shoot robot.glb -o out --margin 10", 2, "the margin must be");
    sandbox.fails("shoot robot.glb -o out --view 0,0 --view 90,0 --count 1", 2, "2 views");
}

#[test]
fn a_batch_keeps_the_ground_line_at_a_new_size_and_takes_a_view_from_a_manifest() {
    let sandbox = Sandbox::new();
    sandbox.write("flat.glb", block([3.0, 0.1, 2.0]));
    sandbox.write("list.jsonl", json!({"id": 1, "scene": "flat.glb", "view": [20, 10], "margin": 0.2}).to_string());
    for (size, bottom) in [("100x100", 80), ("100x150", 120)] {
        let run = sandbox
            .ok(&format!("batch list.jsonl -o out --model geometry --count 1 --background transparent --size {size}"));
        let result: serde_json::Value = serde_json::from_str(&run.out).unwrap();
        let [columns, rows] = extent(&sandbox, &format!("out/{}/01.png", result["dir"].as_str().unwrap()));
        assert!(columns[0].abs_diff(20) <= 2 && rows[1].abs_diff(bottom) <= 1, "{columns:?} {rows:?}");
    }
}
