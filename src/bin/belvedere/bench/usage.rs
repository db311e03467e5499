//! How busy the processor and the GPU are while this process's children work.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;
use std::time::Instant;

use belvedere::inference;
use belvedere::internals::uuid_text;

/// How often the GPU is asked, in milliseconds.
const SAMPLE_PERIOD: u32 = 100;

/// Each GPU's use, in percent.
type Samples = HashMap<String, Vec<f64>>;

pub struct Usage {
    pub processor_seconds: f64,
    /// Of all the cores that this process may use, from 0 to 1.
    pub processor_share: f64,
    /// Of the time, in which the busiest GPU ran anything. Only `nvidia-smi` can tell.
    pub gpu_share: Option<f64>,
}

pub struct UsageMeter {
    start: Instant,
    processor_seconds: f64,
    /// `nvidia-smi`, and the thread that reads each GPU's samples from it.
    sampler: Option<(Child, JoinHandle<Samples>)>,
}

/// Of the children that have ended.
fn children() -> libc::rusage {
    // SAFETY: zero is valid for every field, and the call only fills them.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    }
}

fn processor_seconds() -> f64 {
    let usage = children();
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

/// The most resident memory that any child has had.
pub fn largest_child_bytes() -> u64 {
    (children().ru_maxrss as u64) << 10
}

impl UsageMeter {
    pub fn start(watches_gpus: bool) -> Self {
        let sampler = || {
            let gpus: Vec<String> =
                inference::visible_uuids().iter().map(|uuid| format!("GPU-{}", uuid_text(uuid))).collect();
            let mut command = Command::new("nvidia-smi");
            command.args(["--query-gpu=uuid,utilization.gpu", "--format=csv,noheader,nounits"]);
            command.args([format!("--id={}", gpus.join(",")), format!("--loop-ms={SAMPLE_PERIOD}")]);
            let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
            let lines = BufReader::new(child.stdout.take()?).lines();
            let read = move || {
                let mut samples: Samples = HashMap::new();
                for line in lines.map_while(Result::ok) {
                    let Some((gpu, percent)) = line.split_once(", ") else { continue };
                    samples.entry(gpu.into()).or_default().extend(percent.parse::<f64>());
                }
                samples
            };
            Some((child, std::thread::spawn(read)))
        };
        Self {
            sampler: watches_gpus.then(sampler).flatten(),
            start: Instant::now(),
            processor_seconds: processor_seconds(),
        }
    }

    pub fn stop(mut self) -> Usage {
        let processor_seconds = processor_seconds() - self.processor_seconds;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let processor_share = processor_seconds / self.start.elapsed().as_secs_f64() / cores as f64;
        let samples = self.end_sampler().into_values().filter(|samples| !samples.is_empty());
        let gpu_share =
            samples.map(|samples| samples.iter().sum::<f64>() / samples.len() as f64 / 100.0).reduce(f64::max);
        Usage { processor_seconds, processor_share, gpu_share }
    }

    fn end_sampler(&mut self) -> Samples {
        let Some((mut child, reader)) = self.sampler.take() else { return HashMap::new() };
        // It may have ended by itself.
        let _ = child.kill().and_then(|()| child.wait());
        reader.join().unwrap_or_default()
    }
}

impl Drop for UsageMeter {
    fn drop(&mut self) {
        self.end_sampler();
    }
}
