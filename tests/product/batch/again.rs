//! Running again: what is skipped, redone and kept.

use super::*;
use crate::browser::evaluate;

#[test]
fn only_what_has_changed_is_done_again() {
    let sandbox = Sandbox::new();
    let words = format!("in {TINY}");
    let painted = format!("mtllib paint.mtl\nusemtl red\n{}", pyramid(0));
    [("in/a.obj", &*pyramid(1)), ("in/b.obj", &painted), ("in/c.obj", "")]
        .into_iter()
        .for_each(|(name, text)| sandbox.write(name, text));
    assert_eq!(worked_on(&sandbox, &words, 1).len(), 3);

    sandbox.write("in/a.obj", pyramid(1));
    assert_eq!(worked_on(&sandbox, &words, 1), [""; 0]);
    assert_eq!(worked_on(&sandbox, &format!("{words} --retry-failed"), 1), ["in/c.obj"]);
    sandbox.write("in/paint.mtl", "newmtl red\nKd 1 0 0\n");
    sandbox.write("in/c.obj", pyramid(2));
    assert_eq!(worked_on(&sandbox, &words, 0), ["in/b.obj", "in/c.obj"]);
    sandbox.write("in/paint.mtl", "newmtl red\nKd 0 1 0\n");
    std::fs::remove_file(sandbox.path(&file_of("out", &records(&sandbox, "out")["in/a.obj"], "01.png"))).unwrap();
    assert_eq!(worked_on(&sandbox, &words, 0), ["in/a.obj", "in/b.obj"]);

    let journal = sandbox.read("out/results.jsonl");
    sandbox.write("out/results.jsonl", &journal[..journal.len() - 30]);
    assert!(
        sandbox.ok(&format!("batch -o out {words}")).err.contains("2 done before")
            && records(&sandbox, "out").len() == 3
    );
    assert_eq!(worked_on(&sandbox, &format!("{words} --seed 1"), 0).len(), 3);
}

#[test]
fn a_new_look_reuses_the_cameras_and_a_persons_choice_outlives_everything() {
    let sandbox = Sandbox::new();
    let words = "room.glb --model geometry --budget 12 --count 2";
    worked_on(&sandbox, &format!("{words} --size 32x18"), 0);
    let name = |file: &str| file_of("out", &records(&sandbox, "out")["room.glb"], file);
    let cameras =
        || [0, 1].map(|shot| sandbox.json(&name("shots.json"))["shots"][shot]["pictures"][0]["camera"].clone());
    let found = cameras();
    sandbox.write(&name("notes/mine.txt"), "mine");
    worked_on(&sandbox, &format!("{words} --size 64x36 --background #102030 --format webp"), 0);
    assert_eq!((cameras(), &sandbox.json(&name("shots.json"))["views"]["scored"]), (found.clone(), &0.into()));
    assert_eq!(
        sandbox.list(&name("")),
        [".belvedere", ".belvedere-shots", "01.webp", "02.webp", "index.html", "notes", "shots.json"]
    );

    let mut shots = sandbox.json(&name("shots.json"));
    let own = json!({"position": [1.0, 2.0, 3.0], "target": [0.0, 1.0, 0.0], "up": [0.0, 1.0, 0.0], "fov": 50.0});
    shots["shots"][0]["pictures"][0]["camera"] = own.clone();
    sandbox.write(&name("shots.json"), shots.to_string());
    for flags in ["--size 64x36 --background #102030 --format webp", "--size 20x30", "--size 20x20 --seed 9"] {
        assert_eq!(worked_on(&sandbox, &format!("{words} {flags}"), 0), ["room.glb"]);
        assert_eq!(cameras(), [own.clone(), found[1].clone()]);
    }
    assert_eq!(sandbox.read(&name("notes/mine.txt")), b"mine");

    let picture = name("01.png");
    let list = name("shots.json");
    for (file, content) in [(&picture, "retouched"), (&list, "{ half edited")] {
        sandbox.write(file, content);
        worked_on(&sandbox, &format!("{words} --size 8x8"), 1);
        assert_eq!(sandbox.read(file), content.as_bytes());
    }
}

#[test]
fn an_edit_beats_a_pin_and_outlives_its_size_a_merge_and_a_missing_mount() {
    let sandbox = Sandbox::new();
    sandbox.write("up/a.obj", pyramid(0));
    let camera =
        |z: f64| json!({"position": [0.0, 1.0, z], "target": [0.0, 0.5, 0.0], "up": [0.0, 1.0, 0.0], "fov": 40.0});
    sandbox
        .write("list.jsonl", json!({"id": "a", "scene": "up/a.obj", "root": "up", "camera": camera(4.0)}).to_string());
    let words = "list.jsonl --model geometry --count 1 --size 24x24";
    sandbox.ok(&format!("batch -o part {words} --size 32x18"));
    let list = file_of("part", &records(&sandbox, "part")["a"], "shots.json");
    let mut shots = sandbox.json(&list);
    shots["shots"][0]["pictures"][1]["camera"] = camera(6.0);
    shots["shots"][0]["pictures"][1]["exposure"] = json!(-2.0);
    sandbox.write(&list, shots.to_string());
    sandbox.ok("merge part -o out");

    worked_on(&sandbox, words, 0);
    let good = records(&sandbox, "out");
    let shots = sandbox.json(&file_of("out", &records(&sandbox, "out")["a"], "shots.json"));
    let picture = &shots["shots"][0]["pictures"][0];
    assert_eq!(
        (&picture["camera"], &picture["exposure"], shots["shots"].as_array().unwrap().len()),
        (&camera(6.0), &json!(-2.0), 1)
    );

    std::fs::rename(sandbox.path("up"), sandbox.path("away")).unwrap();
    assert_eq!(worked_on(&sandbox, words, 1), ["a"]);
    std::fs::rename(sandbox.path("away"), sandbox.path("up")).unwrap();
    worked_on(&sandbox, &format!("./{words}"), 0);
    assert_eq!(records(&sandbox, "out"), good);
}

#[test]
#[ignore = "slow"]
fn ten_thousand_finished_assets_need_no_work_and_fill_short_pages() {
    let sandbox = Sandbox::new();
    sandbox.write("in/0.obj", pyramid(0));
    worked_on(&sandbox, &format!("in {TINY}"), 0);
    // Copies of one result stand in for shooting them all.
    let first = records(&sandbox, "out").remove("in/0.obj").unwrap();
    let mut journal = String::new();
    for index in 0..10_000 {
        let mut record = first.clone();
        record.id = format!("in/{index}.obj");
        record.dir = Some(format!("assets/{index}"));
        record.scene = record.id.clone();
        sandbox.write(&record.id, pyramid(0));
        for name in ["01.png", "shots.json"] {
            sandbox.write(&file_of("out", &record, name), sandbox.read(&file_of("out", &first, name)));
        }
        journal += &format!("{}\n", json!(record));
    }
    sandbox.write("out/results.jsonl", journal);
    let summary = sandbox.ok(&format!("batch in -o out {TINY}")).err;
    println!("{summary}");
    assert!(summary.contains("10000 done before"));
    let seen = evaluate(
        &sandbox,
        "out/index.html#page=84",
        "[all('article').length, all('*').length < 1000, all('h1')[0].textContent]",
    );
    assert_eq!(seen, json!([40, true, "10000 assets"]));
}
