//! Reviewing a batch in its gallery, and the choices that come of that.

use super::*;
use crate::browser::Browser;

const THREE: &str = "--model geometry --count 3 --budget 12 --size 404x24";

fn names(browser: &mut Browser) -> Value {
    browser.evaluate("all('article b').map(name => name.textContent)")
}

fn cameras(sandbox: &Sandbox, id: &str) -> Vec<Value> {
    let shots = sandbox.json(&file_of("out", &records(sandbox, "out")[id], "shots.json"));
    shots["shots"].as_array().unwrap().iter().map(|shot| shot["pictures"][0]["camera"].clone()).collect()
}

/// The line that makes a `shot` of the asset the first.
fn choice(sandbox: &Sandbox, id: &str, shot: usize) -> String {
    let keys = json!(records(sandbox, "out")[id])["identity"]["shots"].take();
    format!("{}\n", json!({"id": id, "first": keys.as_str().unwrap().split(' ').nth(shot).unwrap()}))
}

#[test]
fn shots_that_are_picked_by_mouse_and_by_keyboard_become_the_first() {
    let sandbox = Sandbox::new();
    let odd = "</script><img src=x onerror=alert(1)> \"é\"";
    let lines =
        [json!({"id": odd, "scene": "robot.glb"}), json!({"id": 7, "scene": "robot.glb", "seed": 3, "root": "."})];
    sandbox.write("list.jsonl", format!("{}\n{}\n{}\n", lines[0], lines[1], json!({"id": "lost", "scene": "a.glb"})));
    worked_on(&sandbox, &format!("list.jsonl {THREE}"), 1);
    let before = ["7", odd].map(|id| cameras(&sandbox, id));

    let mut browser = Browser::open(&sandbox, "out/index.html");
    assert_eq!(names(&mut browser), json!(["lost", "7", odd]));
    let widths = "Promise.all(all('img').map(i => (i.loading = 'eager', i.decode().then(() => i.naturalWidth))))";
    assert_eq!(browser.evaluate(widths), json!(vec![404; 8]));
    browser.click("all('#filters button')[1]");
    assert_eq!(names(&mut browser), json!(["lost"]));
    browser.click("all('#filters button')[0]");
    browser.click("all('.shots button')[2]");
    browser.press(&["/", "É", "Enter", "2"]);
    assert_eq!(names(&mut browser), json!([odd]));
    // They outlive the page.
    browser.visit("out/index.html#filter=chosen");
    assert_eq!(names(&mut browser), json!(["7", odd]));
    browser.click("all('#save')[0]");
    browser.wait_for_download();

    assert_eq!(worked_on(&sandbox, &format!("choices.jsonl {THREE}"), 0), ["7", odd]);
    let order = |asset: usize, shots: [usize; 3]| shots.map(|shot| before[asset][shot].clone());
    assert_eq!([cameras(&sandbox, "7"), cameras(&sandbox, odd)], [order(0, [2, 0, 1]), order(1, [1, 0, 2])]);
    assert_eq!(worked_on(&sandbox, &format!("choices.jsonl {THREE}"), 0), [""; 0]);
    assert_eq!(worked_on(&sandbox, &format!("list.jsonl choices.jsonl {THREE}"), 1), ["lost"]);
    browser.visit("out/index.html#filter=chosen");
    assert_eq!(names(&mut browser), json!([]));
}

#[test]
fn a_choice_that_cannot_be_drawn_changes_no_picture_and_is_not_lost() {
    let sandbox = Sandbox::new();
    worked_on(&sandbox, &format!("robot.glb {THREE}"), 0);
    let before = cameras(&sandbox, "robot.glb");
    let first = file_of("out", &records(&sandbox, "out")["robot.glb"], "01.png");
    let picture = sandbox.read(&first);
    let cases = [
        (choice(&sandbox, "robot.glb", 1), "is kept, but not yet drawn"),
        (json!({"id": "robot.glb", "first": "00000000"}).to_string(), "no longer has the shot"),
        (json!({"id": "other", "first": "0"}).to_string(), "has no pictures of"),
        (json!({"id": "robot.glb", "frist": "0"}).to_string(), "unknown field `frist`"),
        (r#"{"id": "robot.glb", "first": "0"#.into(), "a choice has only"),
        (json!({"first": 2}).to_string(), "a choice has only"),
    ];
    for (line, cause) in cases {
        sandbox.write("choices.jsonl", line);
        let run = Run::of(&mut sandbox.command("batch choices.jsonl -o out --model geometry"));
        assert!(run.status == 1 && run.err.contains(cause), "{}", run.err);
    }
    assert!(sandbox.read(&first) == picture && records(&sandbox, "out")["robot.glb"].error.is_none());
    worked_on(&sandbox, &format!("robot.glb {THREE}"), 0);
    assert!(cameras(&sandbox, "robot.glb")[0] == before[1] && sandbox.read(&first) != picture);
    assert_eq!(records(&sandbox, "out").len(), 1);
}

#[test]
fn a_picked_shot_follows_the_catalogue_and_leaves_the_rest_to_it() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.glb", sandbox.read("robot.glb"));
    sandbox.write("in/b.glb", sandbox.read("robot.glb"));
    let flags = "--model geometry --view 0,10 --view 90,10 --view 180,10";
    worked_on(&sandbox, &format!("in {flags} --size 24x24"), 0);
    // The last choice for an asset counts, however often it is given.
    sandbox.write("choices.jsonl", choice(&sandbox, "in/a.glb", 2) + &choice(&sandbox, "in/a.glb", 1));
    assert_eq!(worked_on(&sandbox, &format!("in choices.jsonl {flags} --size 24x24"), 0), ["in/a.glb"]);
    assert_eq!(worked_on(&sandbox, &format!("in choices.jsonl {flags} --size 24x24"), 0), [""; 0]);

    worked_on(&sandbox, &format!("in choices.jsonl {flags} --view 270,10 --margin 0.3 --size 16x32"), 0);
    let places = |id: &str| -> Vec<glam::DVec3> {
        cameras(&sandbox, id).iter().map(|camera| serde_json::from_value(camera["position"].clone()).unwrap()).collect()
    };
    let (picked, plain) = (places("in/a.glb"), places("in/b.glb"));
    assert!(
        picked.len() == 4 && picked.iter().zip([1, 0, 2, 3]).all(|(place, shot)| place.distance(plain[shot]) < 1e-6)
    );
}

#[test]
fn each_shard_takes_its_own_choices() {
    let sandbox = Sandbox::new();
    (0..4).for_each(|copy| sandbox.write(&format!("in/{copy}.glb"), sandbox.read("robot.glb")));
    let run = |inputs: &str| {
        (0..2).for_each(|shard| {
            _ = sandbox.ok(&format!("batch {inputs} -o out/shard-{shard} --shard {shard}/2 --jobs 1 {THREE}"))
        });
        sandbox.ok("merge out/shard-0 out/shard-1 -o out");
    };
    run("in");
    let ids = Vec::from_iter(records(&sandbox, "out").into_keys());
    let second = cameras(&sandbox, &ids[0])[1].clone();
    sandbox.write("choices.jsonl", String::from_iter(ids.iter().map(|id| choice(&sandbox, id, 1))));
    run("choices.jsonl");
    assert!(ids.len() == 4 && ids.iter().all(|id| cameras(&sandbox, id)[0] == second));
}

#[test]
fn a_hundred_thousand_assets_make_a_small_page_on_a_phone() {
    let sandbox = Sandbox::new();
    worked_on(&sandbox, &format!("robot.glb {THREE}"), 0);
    // Copies of one result stand in for shooting them all.
    let line = String::from_utf8(sandbox.read("out/results.jsonl")).unwrap();
    let copy = |index: usize| {
        let line =
            line.replacen("robot.glb", &format!("uploads/a-long-name-with-no-spaces-in-it-at-all/{index:06}.glb"), 1);
        line.replace(r#""needs_review":false"#, &format!(r#""needs_review":{}"#, index.is_multiple_of(1000)))
    };
    sandbox.write("out/results.jsonl", String::from_iter((1..100_000).map(copy)) + &line);
    sandbox.ok(&format!("batch robot.glb -o out {THREE}"));
    assert!(sandbox.read("out/index.html").len() < 16 << 20);

    let mut browser = Browser::open(&sandbox, "out/index.html");
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 360, "height": 740, "deviceScaleFactor": 2, "mobile": true}),
    );
    let seen = browser.evaluate(
        "[all('#filters button').map(button => button.textContent), all('*').length < 3000,
          document.documentElement.scrollWidth, Math.min(...all('main button').map(button => button.offsetWidth)) >= 44]",
    );
    assert_eq!(seen, json!([["All 100000", "Failed 0", "To review 99", "Fine 99901", "Picked 0"], true, 360, true]));
    browser.press(&["]", "ArrowDown"]);
    assert_eq!(browser.evaluate("document.activeElement.ariaLabel.slice(-10)"), "000022.glb");
    browser.press(&["Enter"]);
    browser.go_back();
    assert_eq!(browser.evaluate("document.activeElement.ariaLabel.slice(-10)"), "000022.glb");
    browser.press(&["/", "9", "8", "7", "6", "5"]);
    assert_eq!(browser.evaluate("all('article').length"), 1);
}
