//! Random sequences of what an operator does, after which no edit, file, key or upload may be lost or unreported.

use std::process::{Command, Stdio};
use std::time::Duration;

use super::*;

#[derive(Default)]
struct Upload {
    /// Its folder and its name. Names repeat between the folders.
    day: &'static str,
    name: String,
    /// Decides its height, by which its record is known.
    seed: usize,
    scale: f64,
    /// The latest edit's distance, and the scale that it was made for.
    edit: Option<(f64, f64)>,
    /// Those that were put beside its pictures.
    files: Vec<String>,
    is_damaged: bool,
    key: Option<usize>,
}

struct Operator {
    sandbox: Sandbox,
    rng: fastrand::Rng,
    uploads: Vec<Upload>,
    /// Files in a format that is not read.
    unsupported: usize,
    /// With none, runs go straight into the merged folder.
    shards: usize,
    /// Each number of shards has a folder of its own, from which it cannot see the others.
    keeps_shards_apart: bool,
    /// The side of the pictures.
    side: u32,
    steps: usize,
}

const DAYS: [&str; 2] = ["mon", "tue"];

impl Operator {
    fn upload(&mut self) {
        let day = DAYS[self.uploads.len() % 2];
        let seed = 50 * self.uploads.len();
        let name = format!("{}.obj", self.uploads.len() / 2);
        self.sandbox.write(&format!("{day}/{name}"), pyramid(seed));
        self.uploads.push(Upload { day, name, seed, scale: 1.0, ..Upload::default() });
    }

    fn export_again(&mut self) {
        let index = self.rng.usize(..self.uploads.len());
        let upload = &mut self.uploads[index];
        upload.scale = if self.rng.bool() { 1.0 } else { 100.0 };
        upload.is_damaged = false;
        let text = format!("# step {}\n{}", self.steps, scaled_pyramid(upload.seed, upload.scale));
        self.sandbox.write(&format!("{}/{}", upload.day, upload.name), text);
    }

    fn damage(&mut self) {
        let index = self.rng.usize(..self.uploads.len());
        let upload = &mut self.uploads[index];
        upload.is_damaged = true;
        self.sandbox.write(&format!("{}/{}", upload.day, upload.name), "");
    }

    fn shard_folder(&self) -> String {
        if self.keeps_shards_apart { format!("of-{}", self.shards) } else { "out".into() }
    }

    /// A run of each shard, with the inputs spelt in one of several ways.
    fn runs(&mut self, day: &str) -> Vec<Command> {
        let absolute = self.sandbox.path(day).display().to_string();
        let spellings = [(day, ".".into()), ("", day.into()), ("", absolute), ("tue", format!("../{day}"))];
        let (folder, input): (&str, String) = self.rng.choice(spellings).unwrap();
        let out = self.sandbox.path("out").display().to_string();
        let shards = self.sandbox.path(&self.shard_folder());
        let outputs = match self.shards {
            0 => vec![out],
            count => {
                (0..count).map(|index| format!("{}/shard-{index} --shard {index}/{count}", shards.display())).collect()
            }
        };
        let command = |output: &String| {
            let mut command = self.sandbox.command(&format!(
                "batch {input} -o {output} --jobs 1 {}",
                TINY.replace("24x24", &format!("{0}x{0}", self.side))
            ));
            command.current_dir(self.sandbox.path(folder));
            command
        };
        outputs.iter().map(command).collect()
    }

    fn batch(&mut self, day: &str) {
        for mut command in self.runs(day) {
            let run = Run::of(&mut command);
            assert!(run.status <= 1 && run.err.contains("done before"), "{}", run.err);
        }
    }

    fn kill(&mut self, day: &str) {
        for mut command in self.runs(day) {
            let mut batch = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(self.rng.u64(..900)));
            batch.kill().and_then(|()| batch.wait()).unwrap();
        }
    }

    /// Of whatever shards their folder has, old ones too.
    fn merge(&self) -> Run {
        let folder = self.shard_folder();
        std::fs::create_dir_all(self.sandbox.path(&folder)).unwrap();
        let parts = self.sandbox.list(&folder).into_iter().map(|name| format!("{folder}/{name}")).chain(["out".into()]);

        let parts = parts.filter(|part| self.sandbox.path(part).join("results.jsonl").exists());
        Run::of(&mut self.sandbox.command(&format!("merge {} -o out", Vec::from_iter(parts).join(" "))))
    }

    /// By the merged results, which may be out of date.
    fn record_of(&self, upload: &Upload) -> Vec<Record> {
        let text = String::from_utf8(self.sandbox.read("out/results.jsonl")).unwrap();
        let latest: BTreeMap<_, _> =
            text.lines().flat_map(serde_json::from_str::<Record>).map(|record| (record.id.clone(), record)).collect();
        let is_its = |record: &Record| {
            record.dimensions.is_some_and(|[width, height, _]| {
                (2.0 * height / width - 1.0 - upload.seed as f64 / 500.0).abs() < 0.01
            })
        };
        latest.into_values().filter(is_its).collect()
    }

    /// Edits a camera, adds a file or adds a key.
    fn amend(&mut self) {
        let index = self.rng.usize(..self.uploads.len());
        let Some(record) = self.record_of(&self.uploads[index]).pop() else { return };
        let upload = &mut self.uploads[index];
        let list = file_of("out", &record, "shots.json");
        match self.rng.usize(..4) {
            // A kill may have left the folder in the workshop.
            _ if !self.sandbox.path(&list).exists() => {}
            0 => {
                let name = format!("note-{}.txt", self.steps);
                self.sandbox.write(&file_of("out", &record, &name), &name);
                upload.files.push(name);
            }
            1 => {
                set_key(&self.sandbox, "out", &record.id, "mine", self.steps.into());
                upload.key = Some(self.steps);
            }
            _ => {
                let distance = upload.scale * (5.0 + self.steps as f64 / 100.0);
                edit(&self.sandbox, &list, distance);
                upload.edit = Some((distance, upload.scale));
            }
        }
    }

    /// Runs everything, merges, and checks that all is there.
    fn settle(&mut self) {
        // Shards that are kept apart learn of each other's work from the merge.
        for _ in 0..1 + usize::from(self.keeps_shards_apart) {
            DAYS.into_iter().for_each(|day| self.batch(day));
            let mut merged = self.merge();
            if self.shards == 0 {
                // Old shards that were given up unfinished rightly fail that merge, but it must lose nothing.
                assert!(merged.status <= 1, "{}", merged.err);
                merged = Run::of(&mut self.sandbox.command("merge out -o out"));
            }
            assert!(merged.status == 0, "{}", merged.err);
        }
        let failures = records(&self.sandbox, "out").values().filter(|record| record.error.is_some()).count();
        assert_eq!(failures, self.unsupported + self.uploads.iter().filter(|upload| upload.is_damaged).count());
        assert_eq!(records(&self.sandbox, "out").len(), self.uploads.len() + self.unsupported);

        for upload in self.uploads.iter().filter(|upload| !upload.is_damaged) {
            let [record] = &self.record_of(upload)[..] else {
                panic!("{}/{} has no one record", upload.day, upload.name)
            };
            assert_eq!(record.dimensions.unwrap()[0], 2.0 * upload.scale, "{record:?}");
            assert_eq!(self.sandbox.image(&file_of("out", record, "01.png")).width(), self.side);
            assert_eq!(record.extra.get("mine"), upload.key.map(Value::from).as_ref());
            for name in &upload.files {
                assert_eq!(self.sandbox.read(&file_of("out", record, name)), name.as_bytes());
            }
            let shots = self.sandbox.json(&file_of("out", record, "shots.json"));
            if let Some((distance, scale)) = upload.edit.filter(|edit| *first_camera(&shots) != camera(edit.0)) {
                assert!(scale != upload.scale && record.needs_review, "{distance} is not in {shots}");
                assert_eq!(shots["set_aside"][0]["chosen"]["views"][0]["camera"], camera(distance));
            }
        }
    }
}

fn follow_sequence(seed: u64, steps: usize) {
    let sandbox = Sandbox::new();
    let rng = fastrand::Rng::with_seed(seed);
    let mut operator = Operator {
        sandbox,
        rng,
        uploads: Vec::new(),
        unsupported: 0,
        shards: 2,
        keeps_shards_apart: seed % 2 == 1,
        side: 24,
        steps: 0,
    };
    (0..4).for_each(|_| operator.upload());
    operator.settle();
    for step in 0..steps {
        operator.steps = step;
        let action = operator.rng.usize(..18);
        let day = DAYS[operator.rng.usize(..2)];
        println!("seed {seed}, step {step}: action {action} on {day}, with {} shards", operator.shards);
        match action {
            0..5 => operator.amend(),
            5..7 => operator.export_again(),
            7..9 => {
                operator.shards = operator.rng.usize(..4);
                operator.batch(day);
            }
            9 => operator.batch(day),
            10..12 => operator.kill(day),
            12 => assert!(operator.merge().status <= 1),
            13 => operator.upload(),
            14 => {
                operator.sandbox.write(&format!("{day}/scan-{step}.3mf"), "3D");
                operator.unsupported += 1;
            }
            15 => operator.damage(),
            16 => operator.side += 1,
            _ => operator.settle(),
        }
    }
    for upload in operator.uploads.iter_mut().filter(|upload| upload.is_damaged) {
        upload.is_damaged = false;
        operator.sandbox.write(&format!("{}/{}", upload.day, upload.name), scaled_pyramid(upload.seed, upload.scale));
    }
    operator.settle();
}

#[test]
fn nothing_is_lost_or_unreported() {
    (0..4).for_each(|seed| follow_sequence(seed, 32));
}

#[test]
#[ignore = "slow"]
fn nothing_is_lost_or_unreported_in_many_long_sequences() {
    (4..24).for_each(|seed| follow_sequence(seed, 60));
}
