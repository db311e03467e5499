//! The `bench` command.

use std::path::PathBuf;

use belvedere::bench::{self, Effort, Report};
use belvedere::inference::{DEFAULT_MODEL, Precision};
use belvedere::renderer::{Backend, DeviceKind, Validation};
use belvedere::{LookOptions, Machine, Mode, Scorer, Viewfinder};
use clap::{Args, ValueEnum, value_parser};

use super::arguments::{BACKENDS, Hardware, PRECISIONS};
use super::console::{self, metered};
use super::values::{Auto, one_of};
use super::{Outcome, json};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Benchmark {
    /// Tiles drawn each second
    Render,
    /// Images scored each second
    Score,
    /// Both together, from one view at a time to no copy at all
    Pipeline,
    /// Culling, sorting and merging on the host
    Pass,
}

#[derive(Args)]
pub struct Bench {
    name: Benchmark,
    /// A file, or a generated scene: island, instances[:N], triangles[:N] or materials[:N]
    #[arg(default_value = "island")]
    scene: PathBuf,
    /// Views in each repeat [default: 2048 on a GPU; otherwise 96 to render and 24 to score]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=8192))]
    views: Option<u32>,
    /// Timed repeats, after one that warms up
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// An earlier run's JSON to compare with
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Print the cameras that the benchmark would use, and stop
    #[arg(long)]
    print_cameras: bool,
    /// A Hugging Face hub id, or a folder
    #[arg(long, value_name = "ID|PATH", default_value = DEFAULT_MODEL)]
    model: String,
    /// F32 scores on the CPU
    #[arg(long, default_value = "auto", value_parser = one_of(PRECISIONS))]
    precision: Precision,
    /// Auto traces on datacentre cards and rasterises elsewhere
    #[arg(long, default_value = "auto", value_parser = one_of(BACKENDS))]
    backend: Auto<Backend>,
    #[command(flatten)]
    hardware: Hardware,
}

pub fn run(arguments: Bench, validation: &Validation) -> Outcome {
    let baseline = arguments.baseline.as_deref().map(Report::read).transpose()?;
    let mut effort = Effort { views: 0, repeats: arguments.repeats as usize };
    let mut report = if arguments.name == Benchmark::Pass {
        bench::pass(effort)?
    } else {
        let (scene, machine) =
            (bench::scene(&arguments.scene)?, Machine::open(&arguments.hardware.options(validation))?);
        let usual = match arguments.name {
            Benchmark::Render if machine.device.adapter().kind == DeviceKind::Software => 96,
            Benchmark::Score | Benchmark::Pipeline if machine.cuda.is_none() => 24,
            _ => 2048,
        };
        effort.views = arguments.views.unwrap_or(usual) as usize;
        let cameras = || bench::cameras(&scene, effort.views);
        if arguments.print_cameras {
            return console::result(json(&cameras())).map(|()| None);
        }
        let look = LookOptions { backend: arguments.backend, ..LookOptions::default() };
        let viewfinder = Viewfinder::new(&machine, &scene, None, &look)?;
        let scorer = || {
            let model = metered(|progress| belvedere::locate_model(&arguments.model, progress))?;
            let prompts = Mode::World.prompts(&[], &[]);
            match arguments.precision {
                Precision::Auto => {
                    Scorer::new(&machine, &model, &prompts).inspect(|scorer| console::warnings(&scorer.warnings))
                }
                Precision::F32 => Scorer::on_cpu(&model, &prompts, Precision::F32),
            }
        };
        match arguments.name {
            Benchmark::Score => bench::score(&viewfinder, &mut scorer()?, effort)?,
            Benchmark::Pipeline => bench::pipeline(&viewfinder, &mut scorer()?, &cameras(), effort)?,
            _ => bench::render(&viewfinder, &cameras(), effort)?,
        }
    };
    baseline.inspect(|baseline| report.compare(baseline));
    console::result(if arguments.json { json(&report) } else { report.to_string() }).map(|()| None)
}
