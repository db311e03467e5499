//! Batches: their inputs, what they skip and keep, and what they survive.

mod again;
mod gallery;
mod inputs;
mod isolation;
mod keeping;
mod released;
mod reporting;
mod sequences;
mod survival;
mod warm;

use std::collections::BTreeMap;

use belvedere::batch::Record;
use serde_json::{Value, json};

use crate::common::*;

/// The least work that an asset can be.
const TINY: &str = "--model geometry --count 1 --budget 3 --size 24x24";

/// A small model, a little different for each `seed`.
fn pyramid(seed: usize) -> String {
    scaled_pyramid(seed, 1.0)
}

fn scaled_pyramid(seed: usize, scale: f64) -> String {
    let corners =
        [[-1.0, 0.0, -1.0], [1.0, 0.0, -1.0], [1.0, 0.0, 1.0], [-1.0, 0.0, 1.0], [0.2, 1.0 + seed as f64 / 500.0, 0.0]];
    let vertices = corners.map(|[x, y, z]| format!("v {} {} {}\n", x * scale, y * scale, z * scale));
    vertices.concat() + "f 1 2 3 4\nf 1 5 2\nf 2 5 3\nf 3 5 4\nf 4 5 1\n"
}

/// It shows a pyramid whose scale is a fifth of its `distance`.
fn camera(distance: f64) -> Value {
    json!({"position": [0.0, distance / 5.0, distance], "target": [0.0, distance / 10.0, 0.0], "up": [0.0, 1.0, 0.0], "fov": 40.0})
}

fn first_camera(shots: &Value) -> &Value {
    &shots["shots"][0]["pictures"][0]["camera"]
}

/// Gives the first shot of a shots.json that camera.
fn edit(sandbox: &Sandbox, list: &str, distance: f64) {
    let mut shots = sandbox.json(list);
    shots["shots"][0]["pictures"][0]["camera"] = camera(distance);
    sandbox.write(list, shots.to_string());
}

/// Sets a key on an asset's lines of results.jsonl.
fn set_key(sandbox: &Sandbox, folder: &str, id: &str, key: &str, value: Value) {
    let name = format!("{folder}/results.jsonl");
    let text = String::from_utf8(sandbox.read(&name)).unwrap();
    let mut lines: Vec<Value> = text.lines().flat_map(serde_json::from_str).collect();
    lines.iter_mut().filter(|line| line["id"] == id).for_each(|line| line[key] = value.clone());
    sandbox.write(&name, Vec::from_iter(lines.iter().map(Value::to_string)).join("\n"));
}

fn copy_folder(from: &std::path::Path, to: &std::path::Path) {
    Run::of(std::process::Command::new("cp").arg("-r").args([from, to])).ok();
}

/// By id. Each must have exactly one line.
fn records(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, Record> {
    let text = String::from_utf8(sandbox.read(&format!("{folder}/results.jsonl"))).unwrap();
    let parsed = text.lines().map(|line| serde_json::from_str::<Record>(line).unwrap());
    let records: BTreeMap<_, _> = parsed.map(|record| (record.id.clone(), record)).collect();
    assert_eq!(records.len(), text.lines().count());
    records
}

/// A file of an asset's folder, as the sandbox names it.
fn file_of(folder: &str, record: &Record, name: &str) -> String {
    format!("{folder}/{}/{name}", record.dir.as_ref().unwrap_or_else(|| panic!("{record:?}")))
}

/// Runs a batch that must end with `status`, and gives the ids that it worked on.
#[track_caller]
fn worked_on(sandbox: &Sandbox, words: &str, status: i32) -> Vec<String> {
    let before = if sandbox.path("out/results.jsonl").exists() { records(sandbox, "out") } else { Default::default() };
    let run = Run::of(&mut sandbox.command(&format!("batch -o out {words}")));
    assert_eq!(run.status, status, "{}", run.err);
    records(sandbox, "out")
        .into_iter()
        .filter(|(id, record)| before.get(id) != Some(record))
        .map(|entry| entry.0)
        .collect()
}
