//! What is decided about an upload, how its shots are composed, and the commands that show both.

use belvedere::glam::{DVec3, Vec3};
use belvedere::scene::{Camera, MeshData, Up};
use belvedere_samples::{Gltf, MeshBuilder, robot};
use serde_json::{Value, json};

use crate::common::*;

const SMALL: &str = "--count 1 --budget 8 --size 64x64";

fn glb(mesh: &MeshData) -> Vec<u8> {
    let mut file = Gltf::default();
    let paint = file.vertex_color_material(0.6);
    let mesh = file.mesh(mesh, Some(paint));
    file.root(json!({"mesh": mesh}));
    file.to_glb()
}

/// The robot, in a file whose axis `up` points to its head.
fn robot_obj(up: Up) -> String {
    let scene = robot().scene();
    let geometry = scene.geometry();
    let turn = up.rotation().inverse() * scene.instances().transforms()[0];
    let vertex = |&index: &u32| {
        let DVec3 { x, y, z } = turn.transform_point3(geometry.positions[index as usize].as_dvec3());
        format!("v {x} {y} {z}\n")
    };
    let triangles = geometry.mesh_indices(&geometry.meshes[0]).chunks(3);
    triangles.map(|corners| String::from_iter(corners.iter().map(vertex)) + "f -3 -2 -1\n").collect()
}

fn codes(shots: &Value) -> Vec<&str> {
    shots["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

#[test]
fn a_bowl_that_rays_take_for_an_arena_is_an_object_and_a_closed_room_is_a_world() {
    let sandbox = Sandbox::new();
    let mut bowl = MeshBuilder::default();
    bowl.lathe(
        [0.0; 3],
        32,
        &[[0.0, 0.0], [0.04, 0.0], [0.05, 0.08], [0.046, 0.08], [0.037, 0.005], [0.0, 0.005]],
        0xd04030,
    );
    sandbox.write("bowl.glb", glb(&bowl.0));
    let scene = belvedere::scene::load(&sandbox.path("bowl.glb"), &Default::default()).unwrap();
    assert_eq!(belvedere::Mode::of(&scene), belvedere::Mode::World);

    for model in ["", " --model geometry"] {
        for (name, mode) in [("bowl", "object"), ("room", "world")] {
            sandbox.ok(&format!("shoot {name}.glb -o out {SMALL}{model}"));
            assert_eq!(sandbox.json("out/shots.json")["mode"], mode, "{name}{model}");
        }
    }

    // All its sides look alike, so there are fewer shots than were asked for.
    sandbox.ok("shoot bowl.glb -o out --count 8 --size 32x32");
    let shots = sandbox.json("out/shots.json");
    assert!(shots["shots"].as_array().unwrap().len() < 6 && codes(&shots) == ["few-shots"], "{shots}");
}

#[test]
fn a_model_is_stood_up_on_any_axis_and_render_repeats_that() {
    let sandbox = Sandbox::new();
    for up in [Up::Z, Up::NegativeY] {
        sandbox.write("robot.obj", robot_obj(up));
        sandbox.ok(&format!("shoot robot.obj -o out {SMALL}"));
        let shots = sandbox.json("out/shots.json");
        assert_eq!((&shots["loading"]["up"], &shots["front"]), (&up.name().into(), &"z".into()));
        sandbox.ok("render robot.obj --cameras out/shots.json -o again");
        assert!(sandbox.read("again/0000.png") == sandbox.read("out/01.png"));
    }
}

#[test]
fn the_studio_turns_to_light_the_front() {
    let sandbox = Sandbox::new();
    let mut file = robot();
    file.json["nodes"][0]["rotation"] = json!([0, 1, 0, 0]);
    sandbox.write("turned.glb", file.to_glb());
    sandbox.ok(&format!("shoot turned.glb -o out {SMALL}"));
    let shots = sandbox.json("out/shots.json");
    assert_eq!(shots["front"], "-z");
    sandbox.ok("render turned.glb --cameras out/shots.json -o again");
    assert!(sandbox.read("again/0000.png") == sandbox.read("out/01.png"));

    let picture = &shots["shots"][0]["pictures"][0];
    let camera: Camera = serde_json::from_value(picture["camera"].clone()).unwrap();
    let [position, target] = [camera.position, camera.target].map(|point| point * DVec3::new(-1.0, 1.0, -1.0));
    sandbox.write("camera.json", json!(Camera { position, target, ..camera }).to_string());
    sandbox.ok(&format!(
        "render robot.glb --cameras camera.json -o plain --size 64x64 --exposure={}",
        picture["exposure"]
    ));
    assert!(mean_error(&sandbox.image("plain/0000.png"), &sandbox.image("out/01.png")) < 1.0);
}

#[test]
fn a_shifted_lens_keeps_a_post_upright_and_an_interior_gets_one() {
    let sandbox = Sandbox::new();
    sandbox.write("post.glb", glb(&MeshBuilder::default().block([2.0, -9.0, 0.0], [0.3, 18.0, 0.01], 0xffffff).0));
    let lean = |lens_shift: bool| {
        let camera = json!({"position": [0, 1.5, 5], "target": [0, 0, 0]});
        let picture = json!({"file": "", "size": [96, 96], "camera": camera, "exposure": 0, "lens_shift": lens_shift});
        let shots = json!({"format": 1, "scene": "", "mode": "world", "shots": [{"score": 1, "pictures": [picture]}]});
        sandbox.write("list.json", shots.to_string());
        sandbox.ok("render post.glb --cameras list.json -o out --background transparent");
        let picture = sandbox.image("out/0000.png");
        let edge = |y: u32| (0..96).position(|x| picture.get_pixel(x, y)[3] > 127).unwrap();
        edge(0).abs_diff(edge(95))
    };
    assert!(lean(false) > 5 && lean(true) == 0);

    sandbox.ok("shoot room.glb -o shots --budget 24 --count 3 --size 64x36");
    let shots: belvedere::Shots = serde_json::from_value(sandbox.json("shots/shots.json")).unwrap();
    assert!(shots.shots.iter().any(|shot| shot.pictures[0].lens_shift));
}

#[test]
fn a_prompt_for_something_that_is_not_there_gets_a_warning() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("shoot robot.glb -o out {SMALL}"));
    let run = Run::of(command.args(["--prompt", "a toy robot", "--prompt", "a waterfall in a forest"])).ok();
    assert_eq!(codes(&sandbox.json("out/shots.json")), ["prompt-not-found"]);
    assert!(run.err.contains("no view seems to show \"a waterfall in a forest\""), "{}", run.err);
}

#[test]
fn inspect_lists_what_the_flags_can_choose_and_what_shoot_decides() {
    let sandbox = Sandbox::new();
    let mut file = robot();
    let cube = file.mesh(&belvedere::scene::shapes::cube(), None);
    let hull = file.push("nodes", json!({"name": "hull_collider\u{1b}", "mesh": cube}));
    file.json["nodes"][0]["children"] = json!([hull]);
    file.push("cameras", json!({"type": "perspective", "perspective": {"yfov": 1.0, "znear": 0.1}}));
    file.root(json!({"name": "eye", "camera": 0, "translation": [0, 1, 5]}));
    file.push("animations", json!({"name": "wave", "channels": [], "samplers": []}));
    file.json["extensions"]["KHR_materials_variants"] = json!({"variants": [{"name": "gold"}]});
    sandbox.write("toy.glb", file.to_glb());

    let report: Value = serde_json::from_str(&sandbox.ok("inspect toy.glb --json").out).unwrap();
    assert_eq!((&report["animations"], &report["variants"]), (&json!(["wave"]), &json!(["gold"])));
    assert_eq!((&report["nodes"][1]["parent"], &report["nodes"][1]["left_out"]), (&json!(0), &json!("proxy-name")));
    assert_eq!(report["cameras"][0]["position"], json!([0.0, 1.0, 5.0]));
    let size: Vec3 = serde_json::from_value(report["dimensions"].clone()).unwrap();
    assert!((size.y - 2.6).abs() < 0.01, "{size}");
    assert_eq!([&report["mode"]["basis"], &report["up"]["basis"]], ["views", "format"]);

    sandbox.ok(&format!("shoot toy.glb -o out {SMALL}"));
    let shots = sandbox.json("out/shots.json");
    assert_eq!([&shots["mode"], &shots["front"]], [&report["mode"]["value"], &report["front"]["value"]]);
    assert_eq!(shots["proxies"], json!(["hull_collider\u{1b}"]));

    let page = sandbox.ok("inspect toy.glb --model geometry --hide eye").out;
    assert!(
        page.contains("mode        object, ") && page.contains("\"eye\"  hidden") && !page.contains('\u{1b}'),
        "{page}"
    );
}

#[test]
fn bench_shots_asks_blind_and_totals_the_answers() {
    let sandbox = Sandbox::new();
    sandbox.write("scenes/worlds/room.glb", sandbox.read("room.glb"));
    sandbox.write("scenes/objects/robot/robot.glb", sandbox.read("robot.glb"));
    sandbox.write("scenes/objects/bad.glb", "no model");
    image::RgbImage::new(8, 8).save(sandbox.path("scenes/objects/robot/published.png")).unwrap();
    let bench = |labels: &str| {
        sandbox.write("labels.txt", labels);
        Run::of(
            &mut sandbox
                .command(&format!("bench shots scenes -o out --json --labels labels.txt -- --model geometry {SMALL}")),
        )
    };
    let figure = |run: &Run, name: &str| {
        let report: Value = serde_json::from_str(&run.out).unwrap();
        report["results"]
            .as_array()
            .unwrap()
            .iter()
            .find(|result| result["name"] == name)
            .map(|result| result["median"].clone())
    };

    let unlabelled = bench("").ok();
    assert_eq!(sandbox.list("out/sheets"), [".belvedere", "pairs-001.png", "rubric-001.png", "verdicts.tsv"]);
    assert_eq!(figure(&unlabelled, "ours: objects with the right mode"), Some(json!(50.0)));
    assert_eq!(figure(&unlabelled, "ours: worlds that pass"), None);

    let hash = |name: &str| xxhash_rust::xxh3::xxh3_64(&sandbox.read(name));
    let first_shot = |stem: &str| {
        let folder = sandbox.list("out/ours/assets").into_iter().find(|name| name.starts_with(stem)).unwrap();
        hash(&format!("out/ours/assets/{folder}/01.png"))
    };
    let [room, robot, published] =
        [first_shot("room"), first_shot("robot"), hash("scenes/objects/robot/published.png")];
    let [room_id, robot_id, pair_id] =
        [room, robot, robot ^ published].map(|hash| format!("{:07x}", hash & 0xfff_ffff));
    let ours = if robot < published { "A" } else { "B" };
    let labelled =
        bench(&format!("# one judge\r\n{room_id} fail too dark\r\n{robot_id}\tPASS\n{pair_id},{ours}\n")).ok();
    let expected = [
        ("ours: worlds that pass", 0.0),
        ("ours: objects that pass", 50.0),
        ("objects as good as the author's", 100.0),
    ];
    expected.iter().for_each(|&(name, share)| assert_eq!(figure(&labelled, name), Some(json!(share)), "{name}"));
    assert_eq!(sandbox.list("out/sheets"), [".belvedere", "verdicts.tsv"]);

    bench("abc maybe").fails(1, "line 1 must be a name");
    assert_eq!(bench(&format!("{room_id} same")).status, 2);
}

#[test]
fn a_3mf_file_is_an_object_unless_the_user_says_otherwise() {
    let sandbox = Sandbox::new();
    let vertices = String::from_iter(
        [[0, 0, 0], [9, 0, 0], [0, 9, 9]].map(|[x, y, z]| format!("<vertex x='{x}' y='{y}' z='{z}'/>")),
    );
    sandbox.write(
        "a.model",
        format!(
            "<model xmlns='http://schemas.microsoft.com/3dmanufacturing/core/2015/02'><resources><object id='1'><mesh>\
             <vertices>{vertices}</vertices><triangles><triangle v1='0' v2='1' v3='2'/></triangles>\
             </mesh></object></resources><build><item objectid='1'/></build></model>"
        ),
    );
    let scene = belvedere::scene::load(&sandbox.path("a.model"), &Default::default()).unwrap();
    let decided = |mode| {
        let found = belvedere::understand_by_shape(&scene, belvedere::Given { mode, ..Default::default() }).mode;
        (found.value, found.basis)
    };
    assert_eq!(decided(None), (belvedere::Mode::Object, belvedere::Basis::Format));
    assert_eq!(decided(Some(belvedere::Mode::World)), (belvedere::Mode::World, belvedere::Basis::Given));
}

#[test]
fn a_capture_that_is_smears_from_outside_is_a_world() {
    let sandbox = Sandbox::new();
    for (size, mode) in [(0.02_f32, "object"), (0.15, "world")] {
        let record = |place: &glam::Vec3| {
            let color = (*place * 120.0 + 128.0).as_u8vec3().extend(255).to_array();
            let floats = [place.x, place.y, place.z, size, size, size].map(f32::to_le_bytes);
            [floats.as_flattened(), &color, &[255, 128, 128, 128]].concat()
        };
        let ball = belvedere::scene::shapes::sphere((3.0 / size) as u32);
        sandbox.write("a.splat", Vec::from_iter(ball.positions.iter().flat_map(record)));
        sandbox.ok(&format!("shoot a.splat -o out {SMALL}"));
        assert_eq!(sandbox.json("out/shots.json")["mode"], mode);
    }
}
