//! Strangers' uploads in one folder.

use super::*;

#[test]
fn an_upload_is_not_drawn_with_a_neighbours_files_however_it_is_named() {
    let sandbox = Sandbox::new();
    let painted = |library: &str| format!("mtllib {library}\nusemtl red\n{}", pyramid(0));
    sandbox.write("up/a.obj", painted("b/private.mtl"));
    sandbox.write("up/b/b.obj", painted("private.mtl"));
    sandbox.write("up/b/private.mtl", "newmtl red\nKd 1 0 0\n");
    std::os::unix::fs::symlink("b/b.obj", sandbox.path("up/link.obj")).unwrap();
    sandbox.write("list.jsonl", r#"{"scene": "up/a.obj"}"#);
    sandbox.write("rooted.jsonl", r#"{"scene": "up/a.obj", "root": "up"}"#);
    let is_red = |folder: &str, id: &str| {
        let [red, green, ..] = sandbox.image(&file_of(folder, &records(&sandbox, folder)[id], "01.png"))[(12, 12)].0;
        red > 150 && green < 90
    };

    worked_on(&sandbox, &format!("up {TINY}"), 1);
    let found = records(&sandbox, "out");
    assert!(is_red("out", "up/b/b.obj") && !is_red("out", "up/a.obj") && found["up/a.obj"].needs_review);
    assert!(found["up/link.obj"].error.as_ref().unwrap().contains("another upload"));
    for (folder, (input, is_shared)) in
        [("up/a.obj", false), ("list.jsonl", false), ("rooted.jsonl", true)].into_iter().enumerate()
    {
        sandbox.ok(&format!("batch {input} -o {folder} {TINY}"));
        assert_eq!(is_red(&folder.to_string(), "up/a.obj"), is_shared, "{input}");
    }
}

#[test]
fn an_asset_is_drawn_again_when_a_file_becomes_a_neighbours_or_its_own() {
    let sandbox = Sandbox::new();
    let words = format!("up/a.obj {TINY}");
    sandbox.write("up/a.obj", format!("mtllib paints/red.mtl\nusemtl red\n{}", pyramid(0)));
    sandbox.write("up/paints/red.mtl", "newmtl red\nKd 1 0 0\n");
    let run = || (worked_on(&sandbox, &words, 0).len(), records(&sandbox, "out")["up/a.obj"].needs_review);
    assert_eq!(run(), (1, false));
    sandbox.write("up/paints/b.obj", pyramid(0));
    assert_eq!([run(), run()], [(1, true), (0, true)]);
    std::fs::remove_file(sandbox.path("up/paints/b.obj")).unwrap();
    assert_eq!(run(), (1, false));
}
