//! The `batch` and `merge` commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use belvedere::batch::{self, BatchOptions, Event, Shard, Summary};
use belvedere::renderer::Validation;
use belvedere::{Error, ErrorKind, Progress, ShootOptions};
use clap::{Args, value_parser};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console::{self, ProgressMeter, json, note};
use crate::flags::{ClipFlags, HardwareFlags, ShootFlags};
use crate::process::{CommandResult, keep_freed_memory, this_program};
use crate::values;

/// Set for the processes that a batch starts, which get its own arguments.
pub const WORKER: &str = "BELVEDERE_BATCH_WORKER";

#[derive(Args)]
pub struct Batch {
    /// Models, folders of them, .jsonl manifests, the gallery's choices.jsonl, or - for a manifest on standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for results.jsonl, the gallery and each asset's pictures
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Worker processes [default: up to eight for each NVIDIA GPU, two for any other, or else one for each four cores
    /// and at least two]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The longest that one asset may take. Its search stops half way through
    #[arg(long, value_name = "TIME", default_value = "300s", value_parser = values::duration)]
    timeout: Duration,
    /// The most resident memory that a worker may have
    #[arg(long, value_name = "SIZE", default_value = "8GiB", value_parser = values::bytes)]
    memory_limit: u64,
    /// Take only share I of N, counted from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Try failed assets again even if they have not changed
    #[arg(long)]
    retry_failed: bool,
    #[command(flatten)]
    settings: ShootFlags,
    #[command(flatten)]
    clip: ClipFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
}

#[derive(Args)]
pub struct Merge {
    /// Their output folders
    #[arg(required = true, value_name = "DIR")]
    parts: Vec<PathBuf>,
    /// The folder for the joined results.jsonl and gallery
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(arguments: Batch, validation: &Validation) -> CommandResult {
    let Batch { inputs, output, jobs, timeout, memory_limit, shard, retry_failed, settings, clip, hardware } =
        arguments;
    if timeout.is_zero() {
        return Err(Error::Usage("no asset can finish within a timeout of zero; give a longer one".into()));
    }
    let shoot = ShootOptions { clip: clip.options(), ..settings.options(hardware.options(validation))? };
    let options = BatchOptions { shoot, jobs: jobs.map(usize::from), timeout, memory_limit, shard, retry_failed };
    if std::env::var_os(WORKER).is_some() {
        keep_freed_memory();
        batch::work(&output, &options);
        return Ok(None);
    }

    let stop = Arc::new(AtomicBool::new(false));
    let signal = Arc::new(AtomicUsize::new(0));
    let start = Instant::now();
    for number in [SIGINT, SIGTERM] {
        let noted = signal_hook::flag::register_usize(number, signal.clone(), number as usize);
        noted.and_then(|_| signal_hook::flag::register(number, stop.clone())).expect("these signals can be handled");
    }
    let worker = || {
        let mut command = this_program();
        command.args(std::env::args_os().skip(1)).env(WORKER, "1");
        command
    };
    let mut meter = ProgressMeter::default();
    let mut printed = Ok(());
    let summary = batch::run(&inputs, &output, &options, &worker, &stop, &mut |event| match event {
        Event::Preparing(progress) => meter.show(progress),
        Event::Warning(warning) => console::warnings(std::slice::from_ref(warning)),
        Event::Finished(record, Summary { assets, ok, failed, skipped, .. }) => {
            meter.aside(|| {
                let id =
                    if record.id.ends_with(&record.scene) { String::new() } else { format!("id {:?}: ", record.id) };
                record.error.iter().for_each(|error| note(format_args!("error: {id}{error}")));
                // On a terminal, ten thousand lines of JSON would bury the errors.
                if printed.is_ok() && !std::io::IsTerminal::is_terminal(&std::io::stdout()) {
                    printed = console::result(json(record));
                }
            });
            meter.show(Progress::Shooting { done: ok + failed, total: assets, skipped });
        }
    });
    drop(meter);
    let summary = summary?;
    let seconds = start.elapsed().as_secs_f64();
    let Summary { skipped, workers, .. } = summary;
    note(format_args!("{}; {skipped} done before, {seconds:.1} s with --jobs {workers}", describe(summary, &output)));
    if stop.load(Ordering::Relaxed) {
        note(format_args!(
            "stopped with {} assets left; run it again to go on",
            summary.assets - summary.ok - summary.failed
        ));
        std::process::exit(128 + signal.load(Ordering::Relaxed) as i32);
    }
    printed.map(|()| (summary.failed > 0).then_some(ErrorKind::Input))
}

pub fn merge(Merge { parts, output }: Merge) -> CommandResult {
    note(describe(batch::merge(&parts, &output)?, &output));
    console::result(output.join("results.jsonl").display()).map(|()| None)
}

fn describe(Summary { ok, failed, needs_review, .. }: Summary, output: &Path) -> String {
    format!("{ok} ok ({needs_review} to review) and {failed} failed, in {}", output.join("index.html").display())
}
