//! Folders, manifests and shards, and the gallery.

use std::os::unix::ffi::OsStrExt;

use belvedere::batch::{ErrorClass, Status};

use super::*;
use crate::browser::evaluate;

#[test]
fn alike_names_never_collide_and_a_bad_file_costs_only_itself() {
    let sandbox = Sandbox::new();
    let script = "in/<img src=x onerror=alert(1)>#?.OBJ";
    for (seed, name) in ["in/a/x.obj", "in/b/x.obj", "in/a/x.stl.obj", script].into_iter().enumerate() {
        sandbox.write(name, pyramid(seed * 200));
    }
    for byte in [0xe8, 0xe9] {
        std::fs::write(
            sandbox.path("in").join(std::ffi::OsStr::from_bytes(&[byte, b'.', b'o', b'b', b'j'])),
            pyramid(0),
        )
        .unwrap();
    }
    sandbox.write("in/a/x.glb", &sandbox.read("robot.glb")[..999]);
    sandbox.write("in/__MACOSX/._x.obj", "litter");
    sandbox.write("in/notes.txt", "no model");
    std::os::unix::fs::symlink("../a/x.obj", sandbox.path("in/b/link.obj")).unwrap();
    assert_eq!(worked_on(&sandbox, &format!("in ./in/a/x.obj {TINY}"), 1).len(), 8);

    let records = records(&sandbox, "out");
    let classes = ["in/a/x.glb", "in/b/link.obj"].map(|id| records[id].error_class);
    assert_eq!(
        (classes, sandbox.list("out/assets").len()),
        ([Some(ErrorClass::Damaged), Some(ErrorClass::Unreadable)], 6)
    );
    let good = &records["in/b/x.obj"];
    assert_eq!((good.status, good.triangles, good.dimensions.map(|size| size[0])), (Status::Ok, Some(6), Some(2.0)));
    assert!(
        sandbox.read(&file_of("out", good, "01.png"))
            != sandbox.read(&file_of("out", &records["in/a/x.obj"], "01.png"))
    );

    let seen = evaluate(
        &sandbox,
        "out/index.html",
        "Promise.all(all('img').map(i => (i.loading = 'eager', i.decode().then(() => i.naturalWidth))))
            .then(widths => ({widths, names: all('article b').map(b => b.textContent), cause: all('.failed p')[1].textContent}))",
    );
    assert_eq!((&seen["widths"], &seen["names"][2]), (&json!([24, 24, 24, 24, 24, 24]), &script.into()));
    assert!(seen["cause"].as_str().unwrap().contains("truncated"), "{seen}");
}

#[test]
fn a_manifest_gives_each_upload_its_id_its_root_and_its_settings() {
    let sandbox = Sandbox::new();
    sandbox.write("up/1/models/a.obj", format!("mtllib ../paint.mtl\nusemtl red\n{}", pyramid(0)));
    sandbox.write("up/1/paint.mtl", "newmtl red\nKd 1 0 0\n");
    sandbox.write("up/2/a.obj", format!("mtllib ../1/paint.mtl\nusemtl red\n{}", pyramid(0)));
    let camera = json!({"position": [0.0, 1.0, 4.0], "target": [0.0, 0.5, 0.0], "up": [0.0, 1.0, 0.0], "fov": 30.0});
    let lines = [
        json!({"id": "../../one", "scene": "1/models/a.obj", "root": "1", "camera": camera, "count": 2}),
        json!({"id": 2, "scene": "2/a.obj", "root": "2", "up": "Z", "size": "20x10", "prompt": ""}),
        json!({"id": 2, "scene": "1/models/a.obj"}),
        json!({"id": "thief", "scene": "1/models/a.obj", "root": "2"}),
        json!({"id": "prompted", "scene": "2/a.obj", "prompt": "the tip"}),
        json!({"id": "typo", "scene": "2/a.obj", "promt": "the tip"}),
    ];
    let manifest = |lines: &[serde_json::Value]| lines.iter().map(|line| format!("{line}\r\n\r\n")).collect::<String>();
    sandbox.write("up/list.jsonl", format!("\u{feff}{}", manifest(&lines)));
    worked_on(&sandbox, &format!("up/list.jsonl {TINY}"), 1);

    let found = records(&sandbox, "out");
    let shots = sandbox.json(&file_of("out", &found["../../one"], "shots.json"))["shots"].clone();
    assert_eq!((&shots[0]["pictures"][0]["camera"], shots.as_array().unwrap().len()), (&camera, 2));
    let [red, green, ..] = sandbox.image(&file_of("out", &found["../../one"], "01.png"))[(12, 12)].0;
    assert!(red > 150 && green < 90 && !found["../../one"].needs_review);
    assert!(found["2"].needs_review && found["2"].warnings[0].message.contains("paint.mtl"));
    assert_eq!(
        (found["2"].dimensions, sandbox.image(&file_of("out", &found["2"], "01.png")).width()),
        (Some([2.0, 2.0, 1.0]), 20)
    );
    let causes = [
        ("thief", "outside"),
        ("prompted", "no prompts"),
        ("up/list.jsonl, line 5", "another asset's"),
        ("typo", "line 11: unknown field `promt`"),
    ];
    causes
        .into_iter()
        .for_each(|(id, cause)| assert!(found[id].error.as_ref().unwrap().contains(cause), "{:?}", found[id]));

    // Mended, and this time on standard input.
    sandbox.write("mended", manifest(&lines[..2]));
    let mut command = sandbox.command(&format!("batch - -o ../out {TINY}"));
    let run =
        Run::of(command.current_dir(sandbox.path("up")).stdin(std::fs::File::open(sandbox.path("mended")).unwrap()))
            .ok();
    assert_eq!((run.out.lines().count(), records(&sandbox, "out").len()), (2, 5));
}

#[test]
fn shards_share_the_assets_out_and_merge_joins_them() {
    let sandbox = Sandbox::new();
    (0..9).for_each(|seed| sandbox.write(&format!("in/{seed}.obj"), pyramid(seed)));
    let shares = [0, 1].map(|shard| {
        sandbox.ok(&format!("batch in -o part-{shard} --shard {shard}/2 --jobs 1 {TINY}"));
        records(&sandbox, &format!("part-{shard}")).len()
    });
    sandbox.ok("merge part-0 part-1/results.jsonl -o all");
    let all = records(&sandbox, "all");
    assert!(shares[0] > 0 && shares[1] > 0 && shares[0] + shares[1] == 9 && all.len() == 9);
    assert!(all.values().all(|record| sandbox.path(&file_of("all", record, "01.png")).exists()));
    sandbox.fails("batch in -o out --shard 2/2", 2, "0/4");
}

#[test]
fn other_peoples_files_stop_a_batch_before_it_starts() {
    let sandbox = Sandbox::new();
    for (name, cause) in [("a/results.jsonl", "is not a result"), ("b/index.html", "is in the way")] {
        sandbox.write(name, "{\"mine\": 1}\n");
        sandbox.fails(&format!("batch robot.glb -o {} {TINY}", &name[..1]), 2, cause);
        assert_eq!(sandbox.read(name), b"{\"mine\": 1}\n");
    }
    sandbox.fails(&format!("batch b -o out {TINY}"), 1, "holds no model");
    sandbox.fails(&format!("batch robot.glb -o out {TINY} --prompt red"), 2, "takes no prompts");
}
