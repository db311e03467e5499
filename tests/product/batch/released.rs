//! What commit 3907947 wrote, which tests/released/make.sh has recorded.

use std::path::Path;

use super::*;

fn released() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/format-1/."), &sandbox.path(""));
    sandbox
}

#[test]
fn a_batch_resumes_whole_with_its_edits_under_any_number_of_shards() {
    for shards in [Some(2), Some(3), None] {
        let sandbox = released();
        let before = records(&sandbox, "batch");
        let run = |words: String| assert!(Run::of(&mut sandbox.command(&format!("batch {words} {TINY}"))).status <= 1);
        match shards {
            Some(count) => {
                (0..count).for_each(|index| run(format!("uploads -o batch/shard-{index} --shard {index}/{count}")));
                let parts = Vec::from_iter((0..count).map(|index| format!("batch/shard-{index}")));
                sandbox.ok(&format!("merge {} -o batch", parts.join(" ")));
            }
            None => run(format!("{} -o batch", sandbox.path("uploads").display())),
        }

        let after = records(&sandbox, "batch");
        assert!(after.keys().eq(before.keys()) && after.len() == 7);
        // One has an edit to render, and the other was drawn with a neighbour's material.
        let is_redone = |id: &&String| before[*id].dir.is_some() && after[*id].finished != before[*id].finished;
        assert_eq!(Vec::from_iter(after.keys().filter(is_redone)), ["uploads/1.obj", "uploads/a.obj"]);
        assert_eq!(after["uploads/a.obj"].warnings[0].code, "missing-material");
        for id in ["uploads/0.obj", "uploads/1.obj"] {
            assert_eq!(*first_camera(&sandbox.json(&file_of("batch", &after[id], "shots.json"))), camera(5.0));
        }
        assert!(
            after.values().all(|record| record
                .pictures
                .iter()
                .all(|name| sandbox.path(&file_of("batch", record, name)).exists()))
        );
    }
}

#[test]
fn its_shots_render_again_and_its_head_scores_as_it_did() {
    let sandbox = released();
    sandbox.ok("render uploads/2.obj --cameras shots/shots.json -o again");
    assert!(mean_error(&sandbox.image("again/0000.png"), &sandbox.image("shots/01.png")) < 1.0);

    let scores = |lines: &str| {
        Vec::from_iter(
            lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["score"].as_f64().unwrap()),
        )
    };
    let then = scores(&String::from_utf8(sandbox.read("scores.jsonl")).unwrap());
    let now = scores(&sandbox.ok("score good.png shots/01.png --head head.safetensors --precision f32").out);
    assert!(now.len() == 2 && now.iter().zip(then).all(|(now, then)| (now - then).abs() < 1e-3), "{now:?}");
}

#[test]
fn one_of_its_shards_runs_again_and_merges_with_the_other() {
    let sandbox = released();
    Run::of(&mut sandbox.command(&format!("batch uploads -o batch/shard-1 --shard 1/2 {TINY}")));
    sandbox.ok("merge batch/shard-0 batch/shard-1 -o batch");
}

#[test]
fn an_edit_under_another_spelling_of_a_file_is_rendered() {
    let sandbox = released();
    let mut twin = records(&sandbox, "batch").remove("uploads/2.obj").unwrap();
    copy_folder(&sandbox.path(&file_of("batch", &twin, "")), &sandbox.path("batch/twin"));
    (twin.id, twin.dir) = (sandbox.path("uploads/2.obj").display().to_string(), Some("twin".into()));
    sandbox
        .write("batch/results.jsonl", [sandbox.read("batch/results.jsonl"), json!(twin).to_string().into()].concat());
    edit(&sandbox, "batch/twin/shots.json", 6.0);
    sandbox.ok(&format!("batch uploads/2.obj -o batch {TINY}"));
    let shots = sandbox.json(&file_of("batch", &records(&sandbox, "batch")["uploads/2.obj"], "shots.json"));
    assert_eq!((first_camera(&shots), &shots["shots"][0]["chosen"]["by"]), (&camera(6.0), &"person".into()));
}

/// The light has changed since, so only where the table lies is compared. Its backdrop is bluish, and it is not.
fn has_same_outline(now: &image::RgbaImage, then: &image::RgbaImage) -> bool {
    let is_table = |pixel: &image::Rgba<u8>| pixel[2].saturating_sub(pixel[0]) < 8;
    let differing = now.pixels().zip(then.pixels()).filter(|(now, then)| is_table(now) != is_table(then)).count();
    differing * 50 < then.pixels().filter(|pixel| is_table(pixel)).count()
}

/// tests/released/make-upside-down.sh has recorded these.
#[test]
fn its_cameras_show_the_same_view_of_a_model_that_is_now_stood_another_way() {
    const FLAGS: &str = "--model geometry --count 1 --budget 3 --size 48x48";
    let sandbox = released();
    sandbox.ok(&format!("shoot upside-down/table.obj -o now {FLAGS}"));
    assert_eq!(sandbox.json("now/shots.json")["loading"]["up"], "-y");

    sandbox.ok("render upside-down/table.obj --cameras upside-down/shots/shots.json -o again");
    assert!(has_same_outline(&sandbox.image("again/0000.png"), &sandbox.image("upside-down/shots/01.png")));

    // The edit and the pin are the same camera. Another seed has both assets searched again.
    let picture = |folder: &str, id: &str| sandbox.image(&file_of(folder, &records(&sandbox, folder)[id], "01.png"));
    let then = picture("upside-down/batch", "pinned");
    for flags in ["--seed 0", "--seed 1"] {
        sandbox.ok(&format!("batch upside-down/manifest.jsonl -o upside-down/batch {FLAGS} {flags}"));
        assert!(["edited", "pinned"].iter().all(|id| has_same_outline(&picture("upside-down/batch", id), &then)));
    }

    // With no earlier output the pin still holds, and is marked, since it might have been copied from new shots.
    sandbox.ok(&format!("batch upside-down/manifest.jsonl -o fresh {FLAGS}"));
    assert!(mean_error(&picture("fresh", "pinned"), &then) < 1.0 && records(&sandbox, "fresh")["pinned"].needs_review);

    // One that is copied from the asset's own shots keeps their axis.
    let before = picture("fresh", "edited");
    let shots = sandbox.json(&file_of("fresh", &records(&sandbox, "fresh")["edited"], "shots.json"));
    let line = json!({"id": "edited", "scene": "table.obj", "camera": first_camera(&shots)});
    sandbox.write("upside-down/manifest.jsonl", line.to_string());
    sandbox.ok(&format!("batch upside-down/manifest.jsonl -o fresh {FLAGS}"));
    assert!(mean_error(&picture("fresh", "edited"), &before) < 1.0);

    // An edit does not turn with the model, so a new axis has it looked at.
    sandbox.ok(&format!("batch upside-down/manifest.jsonl -o upside-down/batch {FLAGS} --up=-y"));
    let turned = &records(&sandbox, "upside-down/batch")["edited"];
    assert!(turned.needs_review && turned.warnings.iter().any(|warning| warning.message.contains("axis has changed")));
}
