//! The hand-off from Vulkan to CUDA under stress. A correct picture does not prove correct synchronisation, so every
//! batch differs from the last, and each side in turn is made late.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::{Check, cuda_scorer};
use crate::feed::Feed;
use crate::renderer::{Statistics, TileOptions, TileRing};
use crate::scene::Camera;
use crate::{Error, LookOptions, Machine, Mode, Model, Scorer, Viewfinder, bench};

const TILES: usize = 4;
/// Not a multiple of the slots, so that a slot never holds the same pattern twice running.
const PATTERNS: usize = 5;
const BATCHES: usize = 12;
/// How late the late side is.
const DELAY: Duration = Duration::from_millis(50);
/// The renderer is held up by batches of this many tiles, in at most this many slots.
const BALLAST: usize = 32;
const BALLAST_SLOTS: u32 = 32;

#[derive(Clone, Copy, PartialEq)]
enum Late {
    Neither,
    Renderer,
    Scorer,
}

/// A batch's cameras, and what comes of them when their tiles go through the host.
struct Pattern<'a> {
    cameras: &'a [Camera],
    statistics: Vec<Statistics>,
    embeddings: Vec<f32>,
}

/// Compares tiles that CUDA reads from exported memory with the same tiles read back and uploaded.
pub fn hand_off(machine: &Machine, model: &Model) -> Result<Vec<Check>, Error> {
    let (mut scorer, scene) = (cuda_scorer(machine, model)?, belvedere_samples::room().scene());
    let viewfinder = Viewfinder::new(machine, &scene, Some(Mode::World), &LookOptions::default())?;
    let (cameras, all) = (bench::cameras(&scene, PATTERNS * TILES), Vec::from_iter(0..TILES as u32));
    let options = TileOptions { size: scorer.tile_size(), slots: BALLAST_SLOTS, ..TileOptions::DEFAULT };
    let mut other = TileRing::new(&viewfinder.renderer, &scene, options)?;
    let mut patterns = Vec::new();
    for cameras in cameras.chunks(TILES) {
        let batch = other.submit(&scene, cameras, 1.0, &[])?;
        let tiles = other.read(&batch)?;
        let embeddings = scorer.score_pixels(tiles.pixels, &all)?.embeddings;
        patterns.push(Pattern { cameras, statistics: tiles.statistics.to_vec(), embeddings });
        other.release(batch);
    }

    let (mut checks, mut descriptors) = (Vec::new(), Vec::new());
    for (late, name) in
        [(Late::Neither, "at full speed"), (Late::Renderer, "renderer late"), (Late::Scorer, "scorer late")]
    {
        let wrong = run(&viewfinder, &mut scorer, &patterns, &mut other, late)?;
        let detail = format!("{wrong} of {BATCHES} batches wrong");
        checks.push(Check { name: format!("hand-off, {name}"), passed: wrong == 0, detail });
        descriptors.push(std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count));
    }
    let passed = descriptors[0] > 0 && descriptors.iter().all(|&count| count <= descriptors[0]);
    checks.push(Check {
        name: "hand-off, descriptors".into(),
        passed,
        detail: format!("{descriptors:?} after each import"),
    });
    Ok(checks)
}

/// Counts the batches that come out wrong. The `other` ring's work delays the renderer.
fn run(
    viewfinder: &Viewfinder,
    scorer: &mut Scorer,
    patterns: &[Pattern],
    other: &mut TileRing,
    late: Late,
) -> Result<usize, Error> {
    let (scene, all) = (viewfinder.scene, Vec::from_iter(0..TILES as u32));
    let mut feed = Feed::new(viewfinder, scorer, TILES)?;
    if let Some(warning) = &feed.warning {
        return Err(Error::NoGpu(warning.message.clone()));
    }
    let semaphores = viewfinder.machine.device.adapter().exports_semaphores;
    // Enough of the other ring's batches to hold the queue up for a while, on a device of any speed.
    let mut delay = |rounds: u32, wait: bool| -> Result<(), Error> {
        for _ in 0..rounds {
            let batch = other.submit(scene, &[patterns[0].cameras[0]; BALLAST], 1.0, &[])?;
            wait.then(|| other.wait(&batch)).transpose()?;
            other.release(batch);
        }
        Ok(())
    };
    let start = Instant::now();
    delay(1, true)?;
    let rounds = if late == Late::Renderer {
        (DELAY.div_duration_f64(start.elapsed()).ceil() as u32).min(BALLAST_SLOTS)
    } else {
        0
    };

    let depth = if late == Late::Renderer { 1 } else { feed.ring.options().slots as usize };
    let (mut waiting, mut in_flight, mut wrong) = (patterns.iter().cycle().take(BATCHES), VecDeque::new(), 0);
    loop {
        if let Some(pattern) = (in_flight.len() < depth).then(|| waiting.next()).flatten() {
            delay(rounds, false)?;
            in_flight.push_back((feed.ring.submit(scene, pattern.cameras, 1.0, &[])?, pattern));
            continue;
        }
        let Some((batch, pattern)) = in_flight.pop_front() else { return Ok(wrong) };
        let (number, tiles) = (batch.number(), batch.tiles());
        if !semaphores {
            feed.ring.wait(&batch)?;
        }
        // Where there are semaphores they alone keep order. The host does not wait for the batch, and a late scorer's
        // slot is submitted again before it has been read.
        feed.ring.release(batch);
        if let Some(next) = (late == Late::Scorer && semaphores).then(|| waiting.next()).flatten() {
            in_flight.push_back((feed.ring.submit(scene, next.cameras, 1.0, &[])?, next));
        }
        std::thread::sleep(if late == Late::Scorer { DELAY } else { Duration::ZERO });
        let cuda = feed.importer().expect("the hand-off gave no warning");
        let statistics: Vec<Statistics> = bytemuck::pod_collect_to_vec(&cuda.acquire(number, tiles)?);
        wrong += usize::from(
            statistics != pattern.statistics || cuda.score(number, &all, true)?.embeddings != pattern.embeddings,
        );
        cuda.release(number)?;
    }
}
