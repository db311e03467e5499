//! A benchmark's figures, with the machine that gave them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use belvedere::Error;
use belvedere::internals::{proc_field, process_memory, read_text};
use serde::{Deserialize, Serialize};

/// One figure. Higher is better.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// What was measured.
    pub name: String,
    /// Such as `views/s`.
    pub unit: String,
    /// Of the repeats.
    pub median: f64,
    /// The slowest repeat.
    pub low: f64,
    /// The fastest repeat.
    pub high: f64,
    /// Further figures, each with its unit in its name.
    pub details: BTreeMap<String, f64>,
    /// The median over that of the same figure in a baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against_baseline: Option<f64>,
}

impl Measurement {
    pub fn new(name: impl Into<String>, unit: &str, mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let last = samples.len() - 1;
        let details = BTreeMap::new();
        let median = (samples[last / 2] + samples[last.div_ceil(2)]) / 2.0;
        let low = samples[0];
        let high = samples[last];
        Self { name: name.into(), unit: unit.into(), median, low, high, details, against_baseline: None }
    }

    pub fn with(mut self, detail: &str, value: f64) -> Self {
        self.details.insert(detail.into(), value);
        self
    }
}

/// One run of a benchmark. It prints as a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The version of this format: [`Report::FORMAT`].
    pub format: u32,
    /// The benchmark's name.
    pub benchmark: String,
    /// The machine, the build and the input.
    pub setting: BTreeMap<String, String>,
    /// The most resident memory that the process has had, in MiB.
    pub peak_memory_mib: Option<u64>,
    /// The figures.
    pub results: Vec<Measurement>,
}

impl Report {
    /// The version that this build writes and reads.
    pub const FORMAT: u32 = 1;

    pub fn new(benchmark: &str, own: &[(&str, String)], results: Vec<Measurement>) -> Self {
        let build = if cfg!(debug_assertions) { ", with debug assertions" } else { "" };
        let machine = [
            ("version", Some(format!("{}{build}", env!("CARGO_PKG_VERSION")))),
            ("processor", proc_field("/proc/cpuinfo", "model name")),
            ("threads", Some(rayon::current_num_threads().to_string())),
            ("memory", proc_field("/proc/meminfo", "MemTotal")),
            ("kernel", std::fs::read_to_string("/proc/sys/kernel/osrelease").ok().map(|text| text.trim().into())),
        ];
        let known = machine.into_iter().filter_map(|(key, value)| Some((key, value?))).chain(own.iter().cloned());
        Self {
            format: Self::FORMAT,
            benchmark: benchmark.into(),
            setting: known.map(|(key, value)| (key.into(), value)).collect(),
            peak_memory_mib: process_memory("self", "VmHWM").map(|bytes| bytes >> 20),
            results,
        }
    }

    /// Reads a report that was saved as JSON.
    pub fn read(path: &Path) -> Result<Self, Error> {
        match serde_json::from_str::<Self>(&read_text(path)?) {
            Ok(report) if report.format == Self::FORMAT => Ok(report),
            _ => Err(Error::input(path, "is not a benchmark's report of this version; save one with --json")),
        }
    }

    /// Fills in [`Measurement::against_baseline`] for the figures that both reports have.
    pub fn compare(&mut self, baseline: &Self) {
        for result in &mut self.results {
            let earlier = baseline.results.iter().find(|earlier| earlier.name == result.name);
            result.against_baseline = earlier.map(|earlier| result.median / earlier.median);
        }
    }

    /// What `baseline` measured, or ran on, where that differs from this report.
    pub fn differences<'a>(&'a self, baseline: &'a Self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let benchmark = (self.benchmark != baseline.benchmark).then_some(("benchmark", &*baseline.benchmark));
        let keys: BTreeSet<&String> = self.setting.keys().chain(baseline.setting.keys()).collect();
        let unlike = keys.into_iter().filter(|&key| self.setting.get(key) != baseline.setting.get(key));
        benchmark.into_iter().chain(unlike.map(|key| (&**key, baseline.setting.get(key).map_or("none", |value| value))))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.setting.iter().try_for_each(|(key, value)| writeln!(out, "{key:<12} {value}"))?;
        self.peak_memory_mib.iter().try_for_each(|peak| writeln!(out, "peak memory  {peak} MiB"))?;
        for Measurement { name, unit, median, low, high, details, against_baseline } in &self.results {
            let digits = if *median < 1.0 { 3 } else { 1 };
            write!(out, "\n{name:<44} {median:>10.digits$} {unit}")?;
            if low < high {
                write!(out, " ({low:.digits$} to {high:.digits$})")?;
            }
            against_baseline.iter().try_for_each(|ratio| write!(out, ", {ratio:.2} times the baseline"))?;
            details.iter().try_for_each(|(detail, value)| write!(out, "\n  {detail:<42} {value:>10.3}"))?;
        }
        Ok(())
    }
}
