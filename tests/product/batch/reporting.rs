//! Nothing is passed over in silence.

use belvedere::batch::{ErrorClass, Status};

use super::*;

#[test]
fn every_model_and_archive_gets_a_line() {
    let sandbox = Sandbox::new();
    let names = ["max", "blend", "skp", "3ds", "IGES", "x3d", "rar", "7z", "dxf.gz"].map(|end| format!("in/a.{end}"));
    names.iter().for_each(|name| sandbox.write(name, "v 0 0 0"));
    sandbox.write("in/1041", sandbox.read("robot.glb"));
    sandbox.write("in/.arriving/a.glb", "");
    sandbox.write("in/b.glb.part", sandbox.read("robot.glb"));
    sandbox.write("in/README", "no model");
    let run = Run::of(&mut sandbox.command(&format!("batch in -o out {TINY}")));
    let found = records(&sandbox, "out");
    assert_eq!((run.status, found.len(), found["in/1041"].status), (1, names.len() + 1, Status::Ok));
    assert!(names.iter().all(|name| found[name].error_class == Some(ErrorClass::Unsupported)));
    assert!(run.err.contains("in/.arriving/a.glb"), "{}", run.err);
}

#[test]
fn an_empty_manifest_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("list.jsonl", "\r\n");
    sandbox.fails(&format!("batch list.jsonl -o out {TINY}"), 1, "list.jsonl: is empty");
    assert!(sandbox.ok(&format!("batch list.jsonl robot.glb -o out {TINY}")).err.contains("list.jsonl: is empty"));
    sandbox.fails(&format!("batch - -o out --shard 0/2 {TINY}"), 1, "standard input: is empty");
}

#[test]
fn a_merge_names_the_shard_that_is_missing_or_was_left_behind() {
    let sandbox = Sandbox::new();
    let run = |index: usize| sandbox.ok(&format!("batch in -o part-{index} --shard {index}/3 --jobs 1 {TINY}"));
    sandbox.write("in/0.obj", pyramid(0));
    run(0);
    run(1);
    sandbox.fails("merge part-0 part-1 -o out", 1, "shard 2/3 is missing");
    run(2);
    sandbox.ok("merge part-0 part-1 part-2 -o out");

    // The next night, one does not run.
    (1..9).for_each(|seed| sandbox.write(&format!("in/{seed}.obj"), ""));
    for index in [0, 2] {
        Run::of(&mut sandbox.command(&format!("batch in -o part-{index} --shard {index}/3 --jobs 1 {TINY}")));
    }
    sandbox.fails("merge part-0 part-1 part-2 -o out", 1, "shard 1/3 has not seen");
    assert!(records(&sandbox, "out").len() > 1);
}

#[test]
fn a_merge_fails_the_assets_whose_shard_has_been_deleted() {
    let sandbox = Sandbox::new();
    for name in ["room", "robot"] {
        sandbox.ok(&format!("batch {name}.glb -o {name} {TINY}"));
    }
    sandbox.ok("merge room robot -o out");
    std::fs::remove_dir_all(sandbox.path("room")).unwrap();
    assert!(sandbox.ok("merge robot -o out").err.contains("and 1 failed"));
    assert!(records(&sandbox, "out")["room.glb"].error.as_ref().unwrap().contains("are gone"));
}
