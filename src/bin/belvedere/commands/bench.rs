//! The `bench` command.

use std::path::PathBuf;
use std::time::Duration;

use belvedere::inference::{DEFAULT_MODEL, Precision, Prompts};
use belvedere::internals::sample_cameras;
use belvedere::renderer::{Backend, Validation};
use belvedere::{Error, LookOptions, Machine, Model, Scorer, Size, Viewfinder, batch};
use clap::{Args, Subcommand, value_parser};

use crate::bench::{self, AdaptiveWorkload, JobWorkload, Report, SearchWorkload, Workload};
use crate::console::{self, json, with_progress};
use crate::flags::{BACKENDS, HardwareFlags, LoadFlags, PRECISIONS};
use crate::process::{CommandResult, this_program};
use crate::values::{self, Auto, one_of};

#[derive(Args)]
pub struct Bench {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// An earlier run's JSON to compare with
    #[arg(long, global = true, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Uploads an hour through shoot and through batch, the time of each stage, and how busy the machine is
    Job(Job),
    /// Files loaded each second
    Load {
        /// A model's file
        scene: PathBuf,
        #[command(flatten)]
        repeats: Repeats,
        #[command(flatten)]
        loading: LoadFlags,
    },
    /// Tiles drawn each second
    Render(Speed),
    /// Images scored each second
    Score(Speed),
    /// Both together, from one view at a time to no copy at all
    Pipeline(Speed),
    /// Culling, sorting and merging on the host
    Pass(Repeats),
    /// The best views that each strategy finds, against the inferences that it spends
    Search(Search),
    /// How many first shots are good: shoots a folder, writes blind contact sheets, and totals their labels
    Shots(super::bench_shots::Shots),
    /// Frame time and scale along one path, with each policy of adaptive quality
    Adaptive(Adaptive),
    /// Split rendering against local, remote and published rendering, over shaped links
    #[cfg(feature = "stream")]
    Stream(super::stream::Bench),
    /// Write what other renderers need to draw the tiles of `bench render`: scene.glb and cameras.json
    Export {
        /// A file, or a generated scene
        scene: PathBuf,
        /// The folder to write
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// How many cameras
        #[arg(long, value_name = "N", default_value_t = 96, value_parser = value_parser!(u32).range(1..=8192))]
        views: u32,
    },
}

#[derive(Args)]
struct Repeats {
    /// Timed repeats, after one that warms up
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=100))]
    repeats: u32,
}

#[derive(Args)]
struct Speed {
    /// A file, or a generated scene: island, forest[:N], foliage[:N], instances[:N], triangles[:N] or materials[:N]
    #[arg(default_value = "island")]
    scene: PathBuf,
    /// Views in each repeat [default: 2048 on a GPU; otherwise 96 to render and 24 to score]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=8192))]
    views: Option<u32>,
    #[command(flatten)]
    repeats: Repeats,
    /// Auto traces on datacentre cards and rasterises elsewhere
    #[arg(long, default_value = "auto", value_parser = one_of(BACKENDS))]
    backend: Auto<Backend>,
    #[command(flatten)]
    scoring: Scoring,
}

#[derive(Args)]
struct Job {
    /// Files, or island
    #[arg(default_value = "island", value_name = "SCENE")]
    scenes: Vec<PathBuf>,
    /// Timed rounds over all the scenes, after one job that fills the caches
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// Uploads in the batch, which takes the scenes in turn [default: each scene once, but at least 48 on a GPU and 6
    /// elsewhere]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    uploads: Option<u32>,
    /// The batch's worker processes [default: as for batch]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// A Hugging Face hub id, a path, or geometry
    #[arg(long, value_name = "ID|PATH", default_value = DEFAULT_MODEL)]
    model: String,
    #[command(flatten)]
    hardware: HardwareFlags,
    /// More flags for both commands, such as --count 1
    #[arg(last = true, value_name = "FLAG", help_heading = "Arguments")]
    flags: Vec<String>,
}

#[derive(Args)]
struct Search {
    /// Files, or generated scenes
    #[arg(default_value = "island", value_name = "SCENE")]
    scenes: Vec<PathBuf>,
    /// The folder for the plot, and for the runs that let it resume
    #[arg(short, long, value_name = "DIR", default_value = "search-bench")]
    output: PathBuf,
    /// Inferences for the default strategy and for random search
    #[arg(long, value_name = "N", default_value_t = 210)]
    budget: usize,
    /// Inferences for PanoTree's search
    #[arg(long, value_name = "N", default_value_t = 2100)]
    panotree_budget: usize,
    /// Runs of the default strategy
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u64).range(1..=100))]
    seeds: u64,
    #[command(flatten)]
    scoring: Scoring,
}

#[derive(Args)]
struct Adaptive {
    /// A file, or a generated scene
    #[arg(default_value = "island")]
    scene: PathBuf,
    /// The folder for the plot and its figures
    #[arg(short, long, value_name = "DIR", default_value = "adaptive-bench")]
    output: PathBuf,
    /// The frames' size [default: 1920x1080 on a GPU, otherwise 640x360]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The length of the path, at 30 frames to the second
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = value_parser!(u32).range(2..=100_000))]
    frames: u32,
    /// A frame's time, such as 16ms [default: 90% of the median at full resolution]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    budget: Option<Duration>,
    #[command(flatten)]
    hardware: HardwareFlags,
}

#[derive(Args)]
struct Scoring {
    /// A Hugging Face hub id, a path, or geometry
    #[arg(long, value_name = "ID|PATH", default_value = DEFAULT_MODEL)]
    model: String,
    /// Any but auto scores on the CPU
    #[arg(long, default_value = "auto", value_parser = one_of(PRECISIONS))]
    precision: Precision,
    #[command(flatten)]
    hardware: HardwareFlags,
}

impl Scoring {
    fn scorer(&self, machine: &Machine) -> Result<Scorer, Error> {
        let model = with_progress(|progress| Model::locate(&self.model, progress))?;
        let prompts = Prompts::default();
        match self.precision {
            Precision::Auto => {
                Scorer::new(machine, &model, &prompts).inspect(|scorer| console::warnings(&scorer.warnings))
            }
            precision => Scorer::on_cpu(&model, &prompts, precision),
        }
    }
}

pub fn run(arguments: Bench, validation: &Validation) -> CommandResult {
    let baseline = arguments.baseline.as_deref().map(Report::read).transpose()?;
    let mut report = match &arguments.benchmark {
        Benchmark::Job(job) => whole_jobs(job, validation)?,
        Benchmark::Load { scene, repeats, loading } => {
            bench::load(scene, &loading.clone().options(), repeats.repeats as usize)?
        }
        Benchmark::Pass(Repeats { repeats }) => bench::pass(Workload { views: 0, repeats: *repeats as usize })?,
        benchmark @ (Benchmark::Render(speed) | Benchmark::Score(speed) | Benchmark::Pipeline(speed)) => {
            measure_speed(benchmark, speed, validation)?
        }
        &Benchmark::Search(Search { ref scenes, ref output, budget, panotree_budget, seeds, ref scoring }) => {
            let machine = Machine::open(&scoring.hardware.options(validation))?;
            let scorer = scoring.scorer(&machine)?;
            let workload = SearchWorkload { budget, panotree_budget, seeds };
            let report =
                with_progress(|progress| bench::search(&machine, &scorer, scenes, workload, output, progress))?;
            console::note(format_args!("the plot is {}", output.join("search.svg").display()));
            report
        }
        Benchmark::Shots(shots) => shots.run()?,
        Benchmark::Adaptive(adaptive) => fly(adaptive, validation)?,
        #[cfg(feature = "stream")]
        Benchmark::Stream(stream) => {
            return super::stream::run_bench(stream, arguments.json, baseline.is_some(), validation);
        }
        Benchmark::Export { scene, output, views } => {
            return bench::export(&bench::scene(scene)?, *views as usize, output).map(|()| None);
        }
    };
    if let Some(baseline) = baseline {
        report.compare(&baseline);
        report
            .differences(&baseline)
            .for_each(|(key, value)| console::note(format_args!("the baseline's {key}: {value}")));
    }
    console::result(if arguments.json { json(&report) } else { report.to_string() }).map(|()| None)
}

/// The flags of `shoot` and `batch` that `bench job` sets itself.
const OWN_FLAGS: [&str; 10] =
    ["--model", "--jobs", "--device", "--require-gpu", "--validate", "--trace", "-o", "--output", "-h", "--help"];

fn whole_jobs(job: &Job, validation: &Validation) -> Result<Report, Error> {
    let Job { scenes, repeats, uploads, jobs, model, hardware, flags } = job;
    if let Some(flag) = flags.iter().filter_map(|flag| flag.split('=').next()).find(|flag| OWN_FLAGS.contains(flag)) {
        return Err(Error::Usage(format!(
            "`bench job` passes on no {flag}; its own flags, such as --model and --jobs, go before the `--`"
        )));
    }
    let workers = jobs.map_or_else(|| batch::usual_workers(&hardware.options(validation)), |jobs| Ok(jobs.into()))?;
    // A download shows its progress here, and would not in a job.
    with_progress(|progress| Model::locate(model, progress))?;
    let program = |subcommand: &str| {
        let mut command = this_program();
        command.args([subcommand, "--model", model]).args(flags);
        command.args(hardware.device.iter().flat_map(|device| ["--device", device]));
        command.args(hardware.require_gpu.then_some("--require-gpu")).args(hardware.validate.then_some("--validate"));
        command.args((subcommand == "batch").then(|| format!("--jobs={workers}")));
        command
    };
    let workload = JobWorkload { repeats: *repeats as usize, uploads: uploads.map(|count| count as usize) };
    let mut report = bench::job(scenes, workload, &program)?;
    report.setting.insert("workers".into(), workers.to_string());
    report.setting.extend((!flags.is_empty()).then(|| ("flags".into(), flags.join(" "))));
    Ok(report)
}

fn fly(
    Adaptive { scene, output, size, frames, budget, hardware }: &Adaptive,
    validation: &Validation,
) -> Result<Report, Error> {
    let scene = bench::scene(scene)?;
    let machine = Machine::open(&hardware.options(validation))?;
    let usual = if machine.is_software() { [640, 360] } else { [1920, 1080] };
    let workload =
        AdaptiveWorkload { size: size.unwrap_or(usual.try_into()?), frames: *frames as usize, budget: *budget };
    let report = bench::adaptive(&Viewfinder::new(&machine, &scene, None, &LookOptions::default())?, workload, output)?;
    console::note(format_args!("the plot is {}", output.join("adaptive.svg").display()));
    Ok(report)
}

fn measure_speed(benchmark: &Benchmark, speed: &Speed, validation: &Validation) -> Result<Report, Error> {
    let scene = bench::scene(&speed.scene)?;
    let machine = Machine::open(&speed.scoring.hardware.options(validation))?;
    let usual = match benchmark {
        Benchmark::Render(_) if machine.is_software() => 96,
        Benchmark::Score(_) | Benchmark::Pipeline(_) if machine.cuda.is_none() => 24,
        _ => 2048,
    };
    let workload = Workload { views: speed.views.unwrap_or(usual) as usize, repeats: speed.repeats.repeats as usize };
    let look = LookOptions { backend: speed.backend, ..LookOptions::default() };
    let viewfinder = Viewfinder::new(&machine, &scene, None, &look)?;
    let scorer = || speed.scoring.scorer(&machine);
    let cameras = || sample_cameras(&scene, workload.views);
    match benchmark {
        Benchmark::Score(_) => bench::score(&viewfinder, &scorer()?, workload),
        Benchmark::Pipeline(_) => bench::pipeline(&viewfinder, &scorer()?, &cameras(), workload),
        _ => bench::render(&viewfinder, &cameras(), workload),
    }
}
