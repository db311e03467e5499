//! Whole jobs as an operator runs them: uploads an hour through `shoot` and through `batch`, each in processes of its
//! own.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use belvedere::batch::Record;
use belvedere::internals::{SHOTS_FILE, read_text};
use belvedere::{Error, ErrorKind, Shots};
use serde::Deserialize;

use super::Report;
use super::report::Measurement;
use super::timing::percentile;
use super::usage::{Usage, UsageMeter};

/// The spans of `--trace` that are reported. Some overlap.
const STAGES: [&str; 12] = [
    "open devices",
    "load scene",
    "load model",
    "upload",
    "survey",
    "small tiles",
    "ask",
    "wait for tiles",
    "score",
    "wait for scores",
    "final picture",
    "encode",
];
/// A batch on a GPU needs about this many uploads for its workers' start to be a small part of it.
const GPU_UPLOADS: usize = 48;
const CPU_UPLOADS: usize = 6;
const HOUR: f64 = 3600.0;

/// How much of [`job`] to run.
#[derive(Clone, Copy, Debug)]
pub struct JobWorkload {
    /// Timed rounds over all the scenes, after one job that fills the caches.
    pub repeats: usize,
    /// Uploads in the batch, which takes the scenes in turn. By default each scene once, but at least 48 on a GPU and 6
    /// elsewhere.
    pub uploads: Option<usize>,
}

/// Runs both commands on `scenes`: files, or `island`. `program` gives the `belvedere` command with the given
/// subcommand and any flags for it.
pub fn job(scenes: &[PathBuf], workload: JobWorkload, program: &dyn Fn(&str) -> Command) -> Result<Report, Error> {
    let folder = tempfile::tempdir().map_err(|source| Error::Output { path: std::env::temp_dir(), source })?;
    let bench = Bench { folder: folder.path(), program };
    let scenes: Vec<PathBuf> = scenes.iter().map(|scene| bench.file_of(scene)).collect::<Result<_, _>>()?;

    let first = bench.shoot(&scenes[0], &mut BTreeMap::new())?;
    let on_cuda = first.scorer.contains(", CUDA (");
    let uploads = workload.uploads.unwrap_or(scenes.len().max(if on_cuda { GPU_UPLOADS } else { CPU_UPLOADS }));
    let results = vec![
        bench.shoots(&scenes, workload.repeats, on_cuda)?,
        bench.batches(&scenes, uploads, workload.repeats, on_cuda)?,
    ];
    let names: Vec<_> = scenes.iter().filter_map(|scene| scene.file_name()).map(OsStr::to_string_lossy).collect();
    let setting = [
        ("renderer", first.renderer),
        ("scorer", first.scorer),
        ("scenes", names.join(", ")),
        ("uploads", uploads.to_string()),
    ];
    let report = Report::new("job", &setting, results);
    // The memory that matters is not this process's.
    Ok(Report { peak_memory_mib: Some(super::usage::largest_child_bytes() >> 20), ..report })
}

struct Bench<'a> {
    folder: &'a Path,
    program: &'a dyn Fn(&str) -> Command,
}

/// Milliseconds by stage.
type Stages = BTreeMap<String, f64>;

impl Bench<'_> {
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        let path = self.folder.join(name);
        std::fs::write(&path, content).map_err(|source| Error::Output { path: path.clone(), source })?;
        Ok(path)
    }

    fn file_of(&self, scene: &Path) -> Result<PathBuf, Error> {
        if scene == Path::new("island") && !scene.exists() {
            return self.write("island.glb", belvedere::samples::island().to_glb());
        }
        scene.canonicalize().map_err(|cause| Error::unreadable(scene, cause))
    }

    /// Runs a subcommand that must succeed, with a new output folder, and gives what it printed.
    fn run(&self, subcommand: &str, arguments: &[&OsStr]) -> Result<String, Error> {
        let out = self.folder.join("out");
        // There is none at first.
        let _ = std::fs::remove_dir_all(&out);
        let ran = (self.program)(subcommand).args(arguments).arg("-o").arg(&out).stdin(Stdio::null()).output();
        let ran = ran
            .map_err(|cause| Error::Worker { kind: ErrorKind::Machine, message: format!("no job starts: {cause}") })?;
        let kind = match ran.status.code() {
            Some(0) => return Ok(String::from_utf8_lossy(&ran.stdout).into_owned()),
            Some(1) => ErrorKind::Input,
            Some(2) => ErrorKind::Usage,
            _ => ErrorKind::Machine,
        };
        let errors = String::from_utf8_lossy(&ran.stderr);
        let cause = errors.lines().find_map(|line| line.strip_prefix("error: "));
        Err(Error::Worker {
            kind,
            message: cause.map_or_else(|| format!("{subcommand} failed ({})", ran.status), str::to_owned),
        })
    }

    /// Adds the job's time in each stage to `stages`.
    fn shoot(&self, scene: &Path, stages: &mut Stages) -> Result<Shots, Error> {
        let trace = self.folder.join("trace.json");
        self.run("shoot", &[scene.as_ref(), "--trace".as_ref(), trace.as_ref()])?;
        let mut open: HashMap<u64, Vec<f64>> = HashMap::new();
        for Event { ph, name, tid, ts } in read_json::<Vec<Event>>(&trace)? {
            let starts = open.entry(tid).or_default();
            match &*ph {
                "B" => starts.push(ts),
                "E" => {
                    let start = starts.pop().filter(|_| STAGES.contains(&&*name));
                    start.into_iter().for_each(|start| *stages.entry(name.clone()).or_default() += (ts - start) / 1e3);
                }
                _ => {}
            }
        }
        read_json(&self.folder.join("out").join(SHOTS_FILE))
    }

    fn shoots(&self, scenes: &[PathBuf], repeats: usize, on_cuda: bool) -> Result<Measurement, Error> {
        let meter = UsageMeter::start(on_cuda);
        let mut stages = Stages::new();
        let mut rates = Vec::new();
        let mut times = Vec::new();
        for _ in 0..repeats {
            let round: Vec<f64> = scenes
                .iter()
                .map(|scene| seconds(|| self.shoot(scene, &mut stages).map(drop)))
                .collect::<Result<_, _>>()?;
            rates.push(HOUR * round.len() as f64 / round.iter().sum::<f64>());
            times.extend(round);
        }
        let result = describe("shoot", rates, meter.stop(), &stages, times.len());
        Ok(result.with("median upload, s", percentile(times, 0.5)))
    }

    fn batches(&self, scenes: &[PathBuf], uploads: usize, repeats: usize, on_cuda: bool) -> Result<Measurement, Error> {
        let line = |(id, scene): (usize, &PathBuf)| {
            format!("{}\n", serde_json::json!({"id": id.to_string(), "scene": scene.to_string_lossy()}))
        };
        let manifest =
            self.write("uploads.jsonl", String::from_iter(scenes.iter().cycle().take(uploads).enumerate().map(line)))?;
        let meter = UsageMeter::start(on_cuda);
        let mut stages = Stages::new();
        let mut rates = Vec::new();
        for _ in 0..repeats {
            let mut printed = String::new();
            let time = seconds(|| self.run("batch", &[manifest.as_ref()]).map(|lines| printed = lines))?;
            rates.push(HOUR * uploads as f64 / time);
            for Record { timings, .. } in printed.lines().filter_map(|line| serde_json::from_str(line).ok()) {
                for (stage, seconds) in
                    [("load", timings.load), ("search", timings.search), ("pictures", timings.pictures)]
                {
                    *stages.entry(stage.into()).or_default() += seconds * 1e3;
                }
            }
        }
        Ok(describe("batch", rates, meter.stop(), &stages, uploads * repeats))
    }
}

/// The start or the end of a span in a trace.
#[derive(Deserialize)]
struct Event {
    ph: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    tid: u64,
    /// In microseconds.
    #[serde(default)]
    ts: f64,
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| Error::input(path, cause.to_string()))
}

fn seconds(work: impl FnOnce() -> Result<(), Error>) -> Result<f64, Error> {
    let start = std::time::Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn describe(command: &str, rates: Vec<f64>, usage: Usage, stages: &Stages, uploads: usize) -> Measurement {
    let mut result = Measurement::new(command, "uploads/h", rates)
        .with("busy: processor, %", 100.0 * usage.processor_share)
        .with("processor time an upload, s", usage.processor_seconds / uploads as f64);
    if let Some(share) = usage.gpu_share {
        result = result.with("busy: card, %", 100.0 * share);
    }
    stages
        .iter()
        .fold(result, |result, (stage, total)| result.with(&format!("stage: {stage}, ms"), total / uploads as f64))
}
