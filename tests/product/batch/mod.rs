//! Batches: their inputs, what they skip and keep, and what they survive.

mod again;
mod inputs;
mod survival;

use std::collections::BTreeMap;

use belvedere::batch::Record;

use crate::common::*;

/// The least work that an asset can be.
const TINY: &str = "--model geometry --count 1 --budget 3 --size 24x24";

/// A small model, a little different for each `seed`.
fn pyramid(seed: usize) -> String {
    let top = 1.0 + seed as f64 / 500.0;
    format!("v -1 0 -1\nv 1 0 -1\nv 1 0 1\nv -1 0 1\nv 0.2 {top} 0\nf 1 2 3 4\nf 1 5 2\nf 2 5 3\nf 3 5 4\nf 4 5 1\n")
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
