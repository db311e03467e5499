//! The main job, and scoring.

use belvedere::Shots;
use serde_json::Value;

use crate::common::*;

fn shots(sandbox: &Sandbox, folder: &str) -> Shots {
    serde_json::from_value(sandbox.json(&format!("{folder}/shots.json"))).unwrap()
}

#[test]
fn a_world_gives_distinct_shots_that_a_seed_repeats_and_render_reproduces() {
    let sandbox = Sandbox::new();
    let flags = "--budget 24 --count 3 --size 160x90 --size 64x64";
    let run = sandbox.ok(&format!("shoot room.glb -o a {flags}"));
    assert!(run.out.starts_with("a/01.png\na/01-64x64.png\na/02.png\n") && run.out.lines().count() == 6);
    assert!(["searching: ", "renderer: ", "scorer: google/siglip"].iter().all(|line| run.err.contains(line)));

    let json = sandbox.json("a/shots.json");
    assert_eq!(
        [&json["format"], &json["scene"], &json["mode"]],
        [&Value::from(1), &"room.glb".into(), &"world".into()]
    );
    assert_eq!((&json["views"]["scored"], &json["warnings"]), (&24.into(), &Value::Array(vec![])));
    assert!(shots(&sandbox, "a").shots.is_sorted_by(|a, b| a.score >= b.score));
    let pictures = [1, 2, 3].map(|rank| sandbox.image(&format!("a/0{rank}.png")));
    for (index, picture) in pictures.iter().enumerate() {
        let level = picture.pixels().map(|pixel| f64::from(pixel[1])).sum::<f64>() / (160.0 * 90.0);
        assert!((70.0..200.0).contains(&level) && mean_error(picture, &pictures[(index + 1) % 3]) > 10.0);
    }

    sandbox.ok(&format!("shoot room.glb -o b {flags}"));
    assert_eq!(sandbox.json("b/shots.json")["shots"], json["shots"]);
    sandbox.ok("render room.glb --cameras a/shots.json -o c");
    assert!(
        sandbox.read("a/02.png") == sandbox.read("b/02.png") && sandbox.read("a/02.png") == sandbox.read("c/0001.png")
    );

    // A tile written by `render` scores as it did in the search.
    sandbox.ok("render room.glb --cameras a/shots.json -o d --quality tile");
    let scored: Value = serde_json::from_str(&sandbox.ok("score d/0000.png").out).unwrap();
    assert!((scored["score"].as_f64().unwrap() - json["shots"][0]["tile_score"].as_f64().unwrap()).abs() < 0.02);
}

#[test]
fn an_object_is_shown_whole_from_its_front_wherever_that_points() {
    let sandbox = Sandbox::new();
    let mut file = belvedere_samples::robot();
    file.json["nodes"][0]["rotation"] = serde_json::json!([0, 1, 0, 0]);
    sandbox.write("turned.glb", file.to_glb());
    sandbox.ok("shoot turned.glb -o out --count 1 --size 96x96 --background transparent");
    let shots = shots(&sandbox, "out");
    let picture = sandbox.image("out/01.png");
    assert_eq!(shots.mode, belvedere::Mode::Object);
    assert!(shots.shots[0].pictures[0].camera.forward().z > 0.5);
    let rows = picture.rows().filter(|row| row.clone().any(|pixel| pixel[3] > 0)).count();
    assert!((78..92).contains(&rows), "{rows} rows");
}

#[test]
fn the_baselines_and_the_time_limit_deliver() {
    let sandbox = Sandbox::new();
    for strategy in ["panotree", "random"] {
        sandbox.ok(&format!("shoot room.glb -o out --strategy {strategy} --budget 5 --count 1 --size 32x32"));
        assert_eq!(shots(&sandbox, "out").views, belvedere::ViewCounts { rendered: 5, small: 0, scored: 5 });
    }
    sandbox.ok("shoot room.glb -o out --time-limit 0s --count 1 --size 32x32");
    let shots = shots(&sandbox, "out");
    assert!(shots.warnings[0].code == "time-limit" && (1..50).contains(&shots.views.scored) && shots.shots.len() == 1);
}

#[test]
fn prompts_steer_the_score_and_a_bad_image_costs_only_itself() {
    let sandbox = Sandbox::new();
    for (name, color) in [("red.png", [220, 20, 20]), ("blue.jpg", [20, 20, 220])] {
        image::RgbImage::from_pixel(40, 30, image::Rgb(color)).save(sandbox.path(name)).unwrap();
    }
    let run = Run::of(&mut sandbox.command("score red.png room.glb blue.jpg --prompt blue --avoid red --embedding"));
    assert!(run.status == 1 && run.err.contains("error: room.glb: is not a usable image"));
    let lines: Vec<Value> = run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&lines[1]["file"], lines[1]["embedding"].as_array().unwrap().len()), (&"blue.jpg".into(), 768));
    assert!(lines[1]["score"].as_f64().unwrap() > lines[0]["score"].as_f64().unwrap() + 0.2);
}

#[test]
fn doctor_and_download_name_the_same_weights() {
    let sandbox = Sandbox::new();
    let folder = sandbox.ok("download").out;
    let report: Value = serde_json::from_str(&sandbox.ok("doctor --json").out).unwrap();
    assert_eq!((&report["ready"], &report["weights"]), (&true.into(), &folder.trim().into()));
    assert!(std::path::Path::new(folder.trim()).join("model.safetensors").exists());
}

#[test]
fn a_region_confines_the_cameras() {
    let sandbox = Sandbox::new();
    let flags = "-o out --model geometry --count 3 --size 32x18 --size 18x32 --region";
    sandbox.ok(&format!("shoot room.glb {flags} -1,3,6,-7,0,-6"));
    let shots = shots(&sandbox, "out").shots;
    assert!(
        shots.len() == 3
            && shots.iter().flat_map(|shot| &shot.pictures).all(|picture| picture.camera.position.x <= -1.0)
    );
    sandbox.fails(&format!("shoot robot.glb {flags} 50,50,50,60,60,60"), 2, "the region has nothing to show");
    sandbox.fails(&format!("shoot robot.glb {flags} 1,2,3"), 2, "six numbers");
}

#[test]
fn points_lines_and_a_triangle_that_faces_down_each_give_a_picture() {
    use belvedere::scene::{MeshData, Topology};
    let sandbox = Sandbox::new();
    let positions = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]].map(Into::into);
    for (topology, fewest) in [(Topology::Points, 3), (Topology::Lines, 30), (Topology::Triangles, 400)] {
        let mut file = belvedere_samples::Gltf::default();
        let material = file.vertex_color_material(1.0);
        let mesh = file.mesh(
            &MeshData { topology, positions: positions.into(), indices: vec![0, 1, 2], ..Default::default() },
            Some(material),
        );
        file.root(serde_json::json!({"mesh": mesh}));
        sandbox.write("thin.glb", file.to_glb());
        sandbox.ok("shoot thin.glb -o out --model geometry --count 1 --size 64x64 --background transparent");
        let drawn = sandbox.image("out/01.png").pixels().filter(|pixel| pixel[3] > 0).count();
        assert!(drawn >= fewest, "{drawn} pixels of {topology:?}");
    }
}
