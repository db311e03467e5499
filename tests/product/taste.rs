//! Training a head, and scoring with it or with no weights at all.

use serde_json::Value;

use crate::common::*;

/// Warm stripes are good, and cool ones bad.
fn examples(sandbox: &Sandbox) {
    for (folder, [r, g, b]) in [("good/nested", [230, 90, 20]), ("bad", [20, 90, 230]), ("new", [200, 60, 60])] {
        sandbox.write(&format!("{folder}/._0.png"), "a Mac's resource fork");
        for index in 0..6 {
            let pixel = |x: u32, y: u32| {
                image::Rgb(if ((x + y * index) / (9 + index)).is_multiple_of(2) { [r, g, b] } else { [240; 3] })
            };
            image::RgbImage::from_fn(64, 64, pixel).save(sandbox.path(&format!("{folder}/{index}.png"))).unwrap();
        }
    }
}

#[test]
fn a_trained_head_reports_its_accuracy_and_judges_new_pictures() {
    let sandbox = Sandbox::new();
    examples(&sandbox);
    sandbox.write("good/copy.PNG", sandbox.read("good/nested/0.png"));
    sandbox.write("good/broken.jpg", "not a picture");
    sandbox.write("bad/phone.heic", "a photograph");
    let report: Value = serde_json::from_str(&sandbox.ok("train --good good --bad bad -o taste --json").out).unwrap();
    assert_eq!((&report["good"], &report["bad"]), (&6.into(), &6.into()));
    assert!(
        report["accuracy"]["balanced"].as_f64().unwrap() > 0.9 && report["warnings"][0]["code"] == "unreadable-image"
    );

    assert!(report["warnings"].to_string().contains("bad/phone.heic"));

    let lines = sandbox.ok("score new/3.png bad/3.png --head taste").out;
    let scores: Vec<_> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["score"].as_f64().unwrap()).collect();
    assert!(scores[0] > 0.5 && scores[1] < 0.4, "{scores:?}");
    sandbox.ok(&format!("shoot robot.glb -o out --head taste {QUICK}"));

    std::fs::create_dir(sandbox.path("other")).unwrap();
    belvedere_samples::seeded::SeededVit::siglip(belvedere_samples::seeded::SMALL)
        .write_to(&sandbox.path("other"))
        .unwrap();
    sandbox.fails("score new/3.png --head taste --model other", 2, "the head was trained on google/siglip");
    let head = sandbox.read("taste");
    let mark = br#""format":"1""#;
    let at = head.windows(mark.len()).position(|window| window == mark).unwrap();
    sandbox.write("newer", [&head[..at], br#""format":"2""#, &head[at + mark.len()..]].concat());
    sandbox.fails("score new/3.png --head newer", 2, "has format 2");
    sandbox.fails("score new/3.png --head room.glb", 2, "is not a head");
}

#[test]
fn training_refuses_what_it_cannot_learn_from_and_replaces_no_other_file() {
    let sandbox = Sandbox::new();
    examples(&sandbox);
    sandbox.fails("train --good good --bad bad -o room.glb", 2, "exists and is not a head");
    sandbox.fails("train --good good --bad absent", 1, "absent: cannot be read");
    sandbox.fails("train --good good --bad good", 1, "is also a good picture");
    (0..3).for_each(|index| std::fs::remove_file(sandbox.path(&format!("bad/{index}.png"))).unwrap());
    sandbox.fails("train --good good --bad bad", 1, "has 3 different");
    sandbox.write("bad/phone.heic", "a photograph");
    sandbox.fails("train --good good --bad bad", 1, "left out bad/phone.heic");
    assert_eq!(sandbox.list(""), ["bad", "good", "new", "robot.glb", "room.glb"]);
}

#[test]
fn the_geometry_scorer_needs_no_weights_and_takes_no_prompts() {
    let sandbox = Sandbox::new();
    let offline = |words: &str| Run::of(sandbox.command(words).env("HF_HUB_CACHE", "none").env("HF_HUB_OFFLINE", "1"));
    offline("shoot robot.glb -o out --model geometry --count 1 --size 64x64").ok();
    let camera = &sandbox.json("out/shots.json")["shots"][0]["pictures"][0]["camera"];
    assert!(camera["position"][2].as_f64().unwrap() > camera["position"][0].as_f64().unwrap().abs(), "{camera}");
    offline("shoot robot.glb -o out --model geometry --prompt red").fails(2, "takes no prompts");

    sandbox.write("icon.png", "");
    offline("thumbnail robot.glb icon.png --size 48").ok();
    let icon = sandbox.image("icon.png");
    assert_eq!((icon.dimensions(), icon[(0, 0)][3], icon[(24, 24)][3]), ((48, 48), 0, 255));
    offline("thumbnail robot.glb room.glb").fails(2, "exists already");
}
