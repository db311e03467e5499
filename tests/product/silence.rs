//! What a command leaves out, it says.

use std::io::Write;

use serde_json::Value;

use crate::common::*;

const TINY: &str = "--model geometry --count 1 --budget 8 --size 24x24";

fn codes(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json("out/shots.json")["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| warning["code"].clone())
        .collect()
}

#[test]
fn which_model_of_an_archive_was_shot() {
    let sandbox = Sandbox::new();
    let mut zip = zip::ZipWriter::new(std::fs::File::create(sandbox.path("both.zip")).unwrap());
    for name in ["first/robot.glb", "second/robot.glb"] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&sandbox.read("robot.glb")).unwrap();
    }
    zip.finish().unwrap();
    let log = sandbox.ok(&format!("shoot both.zip -o out {TINY}")).err;
    assert!(log.contains(r#""first/robot.glb" was taken from the archive, and not "second/robot.glb""#), "{log}");
    assert_eq!(sandbox.json("out/shots.json")["loading"]["entry"], "first/robot.glb");
}

#[test]
fn a_prompt_that_the_model_reads_only_in_part() {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command(&format!("shoot robot.glb -o out {QUICK} --prompt")).arg("a toy robot ".repeat(30))).ok();
    assert!(codes(&sandbox).contains(&"prompt-cut".into()));
    assert!(sandbox.ok(&format!("score out/01.png --avoid {}", "暖炉".repeat(20))).err.contains("only the first 63"));
}

#[test]
fn the_last_score_that_is_shown_is_the_one_delivered() {
    let sandbox = Sandbox::new();
    for seed in 0..4 {
        let log =
            sandbox.ok(&format!("shoot room.glb -o out --model geometry --count 1 --size 24x24 --seed {seed}")).err;
        let delivered = sandbox.json("out/shots.json")["shots"][0]["score"].as_f64().unwrap();
        assert!(
            log.lines().rfind(|line| line.starts_with("searching")).unwrap().ends_with(&format!("best {delivered:.2}")),
            "{log}"
        );
    }
}

#[test]
fn memory_that_runs_out_is_an_error_and_no_abort() {
    let sandbox = Sandbox::new();
    let mut file = std::fs::File::create(sandbox.path("large.obj")).unwrap();
    file.write_all("v 0 0 0\n".repeat(4096).as_bytes()).and_then(|()| file.set_len(3 << 30)).unwrap();
    let script = format!("ulimit -v 2000000; exec {:?} shoot large.obj -o out {TINY}", env!("CARGO_BIN_EXE_belvedere"));
    Run::of(std::process::Command::new("sh").args(["-c", &script]).current_dir(sandbox.path("")))
        .fails(3, "not enough memory");
}
