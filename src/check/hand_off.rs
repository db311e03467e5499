//! The hand-off from Vulkan to CUDA under stress. A correct picture does not prove correct synchronisation, so every
//! batch differs from the last, and each side in turn is made late.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Check, cuda_scorer};
use crate::feed::Feed;
use crate::inference::ModelFiles;
use crate::renderer::{Statistics, TileOptions, TileRing};
use crate::scene::Camera;
use crate::{Error, LookOptions, Machine, Mode, Scorer, Viewfinder, bench};

const TILES: usize = 4;
/// Not a multiple of the slots, so that a slot never holds the same pattern twice running.
const PATTERNS: usize = 5;
const BATCHES: usize = 20;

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
pub fn hand_off(machine: &Machine, model: &ModelFiles) -> Result<Vec<Check>, Error> {
    let (mut scorer, scene) = (cuda_scorer(machine, model)?, belvedere_samples::room().scene());
    let viewfinder = Viewfinder::new(machine, &scene, Some(Mode::World), &LookOptions::default())?;
    let (cameras, all) = (bench::cameras(&scene, PATTERNS * TILES), Vec::from_iter(0..TILES as u32));
    let options = TileOptions { size: scorer.tile_size(), ..TileOptions::DEFAULT };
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
    let (mut waiting, mut in_flight, mut wrong) = (patterns.iter().cycle().take(BATCHES), VecDeque::new(), 0);
    loop {
        if let Some(pattern) = feed.ring.has_free_slot().then(|| waiting.next()).flatten() {
            if late == Late::Renderer {
                let ballast = other.submit(scene, &[pattern.cameras[0]; 16], 1.0, &[])?;
                other.release(ballast);
            }
            in_flight.push_back((feed.ring.submit(scene, pattern.cameras, 1.0, &[])?, pattern));
            continue;
        }
        let Some((batch, pattern)) = in_flight.pop_front() else { return Ok(wrong) };
        let statistics = match feed.importer() {
            // With no wait on the host, the semaphore alone keeps order.
            Some(cuda) if viewfinder.machine.device.adapter().exports_semaphores => {
                bytemuck::pod_collect_to_vec(&cuda.acquire(batch.number(), batch.tiles())?)
            }
            _ => feed.statistics(&batch)?,
        };
        if late == Late::Scorer {
            std::thread::sleep(Duration::from_millis(20));
        }
        let embeddings = feed.score(&batch, &all)?.embeddings;
        wrong += usize::from(statistics != pattern.statistics || embeddings != pattern.embeddings);
        feed.release(batch)?;
    }
}
