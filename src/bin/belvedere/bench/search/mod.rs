//! How good a view each strategy finds for the inferences that it spends.

mod comparison;
mod curve;

use std::path::{Path, PathBuf};

use belvedere::internals::OutputFolder;
use belvedere::scene::Camera;
use belvedere::search::{Goal, Random, Strategy};
use belvedere::{Error, LookOptions, Machine, Mode, Progress, Scorer, SearchOptions, StrategyKind, Viewfinder};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use self::comparison::Comparison;
use self::curve::Curve;
use super::report::Measurement;
use super::{Report, scenes};

const PLOT_FILE: &str = "search.svg";
const COMMAND: &str = "bench";

/// How much to measure.
#[derive(Clone, Copy, Debug)]
pub struct SearchWorkload {
    /// Inferences for the default strategy and for random search.
    pub budget: usize,
    /// Inferences for PanoTree's.
    pub panotree_budget: usize,
    /// Runs of the default strategy.
    pub seeds: u64,
}

/// A run as it is kept: each view's camera and score, in the order of scoring.
#[derive(Serialize, Deserialize)]
struct Run(Vec<(Camera, f32)>);

/// Searches each of `scenes` as a world with each strategy. `folder` gets a plot, and each run as it ends, which a
/// later call takes from there for as long as it would come out the same.
pub fn search(
    machine: &Machine,
    scorer: &Scorer,
    scenes: &[PathBuf],
    workload: SearchWorkload,
    folder: &Path,
    progress: &mut dyn FnMut(Progress),
) -> Result<Report, Error> {
    let mut files = OutputFolder::open(folder, [PLOT_FILE.into()])?;
    // Only the default strategy changes from one build to the next.
    let build = std::env::current_exe().and_then(std::fs::read).map_or(0, |bytes| xxh3_64(&bytes));
    let mut comparisons = Vec::new();
    for path in scenes {
        let scene = scenes::scene(path)?;
        let viewfinder = Viewfinder::new(machine, &scene, Some(Mode::World), &LookOptions::default())?;
        let setting = fingerprint(&viewfinder, scorer)?;
        let mut run = |name: &str, strategy, budget: usize, seed: u64, build: u64| {
            let file = format!("{name}-{budget}-{seed}-{:016x}.json", setting ^ build);
            let kept = std::fs::read(folder.join(&file)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let run = match kept {
                Some(run) => run,
                None => {
                    let options = SearchOptions { strategy, budget: Some(budget), seed, ..SearchOptions::default() };
                    let result = viewfinder.find(scorer, &options, Goal::DEFAULT.aspect, None, progress)?;
                    let run = Run(result.scored.iter().map(|view| (view.camera, view.score)).collect());
                    files.write(COMMAND, &file, &serde_json::to_vec(&run).expect("a run is plain data"))?;
                    run
                }
            };
            Ok::<_, Error>(Curve::new(&scene, &run.0))
        };
        let default =
            (0..workload.seeds).map(|seed| run("default", StrategyKind::Default, workload.budget, seed, build));
        comparisons.push(Comparison {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            default: default.collect::<Result<_, _>>()?,
            panotree: run("panotree", StrategyKind::PanoTree, workload.panotree_budget, 0, 0)?,
            random: run("random", StrategyKind::Random, workload.budget, 0, 0)?,
        });
    }
    files.write(COMMAND, PLOT_FILE, comparison::plot(&comparisons).as_bytes())?;

    let mut results: Vec<Measurement> = comparisons.iter().map(Comparison::measure).collect();
    let won =
        results.iter().zip(&comparisons).filter(|(ours, comparison)| ours.median >= comparison.panotree.best()).count();
    let unit = format!("of {}", comparisons.len());
    results.push(Measurement::new("scenes where default reaches panotree", &unit, vec![won as f64]));
    let SearchWorkload { budget, panotree_budget, seeds } = workload;
    let budgets = format!("default {budget} with {seeds} seeds, random {budget}, panotree {panotree_budget}");
    Ok(Report::new("search", &[("scorer", scorer.describe_search()), ("inferences", budgets)], results))
}

/// A hash of some tiles and their scores, which changes with the scene, its shading and the scorer.
fn fingerprint(viewfinder: &Viewfinder, scorer: &Scorer) -> Result<u64, Error> {
    let scene = viewfinder.scene;
    let mut hash = Xxh3::new();
    hash.update(scorer.describe_search().as_bytes());
    hash.update(bytemuck::cast_slice(&scene.geometry().positions));
    hash.update(bytemuck::cast_slice(scene.instances().transforms()));
    let aim = |camera: Camera| Camera { target: scene.subject().center(), ..camera };
    let cameras: Vec<Camera> =
        Random::new(scene.subject(), 0).ask(6).into_iter().map(|view| aim(view.camera)).collect();
    viewfinder.for_each_tile(&cameras, Goal::DEFAULT.aspect, scorer.tile_size(), |_, pixels, _| {
        hash.update(pixels);
        scorer.score_pixels(pixels, &[0]).map(|scores| hash.update(bytemuck::cast_slice(&scores.scores)))
    })?;
    Ok(hash.digest())
}
