//! The output folder: only our own files are replaced or removed.

use crate::common::*;

#[test]
fn a_second_run_replaces_its_own_files_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.write("out/notes.txt", "mine");
    sandbox.write("out/07.png", "mine");
    sandbox.ok("shoot robot.glb -o out --budget 3 --count 3 --size 32x32");
    sandbox.write("out/03.png", "retouched");
    sandbox.ok("shoot robot.glb -o out --budget 1 --count 1 --size 32x32");
    assert_eq!(
        sandbox.list("out"),
        [".belvedere", "01.png", "03.png", "07.png", "index.html", "notes.txt", "shots.json"]
    );
    assert_eq!(sandbox.read("out/03.png"), b"retouched");
}

#[test]
fn a_file_in_the_way_stops_the_job() {
    let sandbox = Sandbox::new();
    sandbox.write("site/index.html", "my home page");
    sandbox.fails(&format!("shoot robot.glb -o site {QUICK}"), 2, "index.html is in the way");
    assert_eq!(
        (sandbox.list("site"), sandbox.read("site/index.html")),
        (vec!["index.html".into()], b"my home page".into())
    );
}

#[test]
fn a_scene_name_stays_text_in_the_contact_sheet() {
    let sandbox = Sandbox::new();
    sandbox.write("<script>&.glb", sandbox.read("robot.glb"));
    sandbox.ok(&format!("shoot <script>&.glb -o out {QUICK}"));
    let page = String::from_utf8(sandbox.read("out/index.html")).unwrap();
    assert!(!page.contains("<script") && page.contains("&lt;script&gt;&amp;.glb") && page.contains(r#"href="01.png""#));
}
