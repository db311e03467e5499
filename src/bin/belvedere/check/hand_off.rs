//! The hand-off from Vulkan to CUDA under stress. A correct picture does not prove correct synchronisation, so every
//! batch differs from the last, and each side in turn is made late.

use std::time::{Duration, Instant};

use belvedere::internals::{BatchResult, HandOff, TileClient, TilePipeline, sample_cameras};
use belvedere::renderer::{Consumer, Statistics, TileOptions, TileRing};
use belvedere::scene::{Camera, Scene};
use belvedere::{Error, LookOptions, Machine, Mode, Model, Scorer, Viewfinder};

use super::result::Check;

const TILES: usize = 4;
/// Not a multiple of the slots, so that a slot never holds the same pattern twice running.
const PATTERNS: usize = 5;
const BATCHES: usize = 12;
/// One fewer than the batches in flight. Where there are semaphores, a slot is then submitted again before its scores
/// have been read, and only `consumed` protects it.
const SLOTS: u32 = 2;
/// How late the late side is.
const DELAY: Duration = Duration::from_millis(50);
/// The renderer is held up by batches of this many tiles, in at most this many slots.
const LOAD_TILES: usize = 32;
const LOAD_SLOTS: u32 = 32;
/// The scorer is held up by scoring a batch's tiles up to this many times.
const MAX_SCORINGS: usize = 256;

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
    let scorer = cuda_scorer(machine, model)?;
    let scene = belvedere::samples::room().scene();
    let viewfinder = Viewfinder::new(machine, &scene, Some(Mode::World), &LookOptions::default())?;
    let cameras = sample_cameras(&scene, PATTERNS * TILES);

    let mut checks = Vec::new();
    let mut descriptors = Vec::new();
    for (late, name) in
        [(Late::Neither, "at full speed"), (Late::Renderer, "renderer late"), (Late::Scorer, "scorer late")]
    {
        let (passed, detail) = match count_wrong(&viewfinder, &scorer, &cameras, late) {
            Err(error @ Error::HandOff) => (false, error.to_string()),
            counted => counted.map(|wrong| (wrong == 0, format!("{wrong} of {BATCHES} batches wrong")))?,
        };
        checks.push(Check { name: format!("hand-off, {name}"), passed, detail });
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

/// How many times `work` must be done to last for the delay, on a device of any speed.
fn times_to_delay(mut work: impl FnMut() -> Result<(), Error>) -> Result<usize, Error> {
    work()?;
    let start = Instant::now();
    work().map(|()| DELAY.div_duration_f64(start.elapsed()).ceil() as usize)
}

fn count_wrong(viewfinder: &Viewfinder, scorer: &Scorer, cameras: &[Camera], late: Late) -> Result<usize, Error> {
    let options =
        TileOptions { size: scorer.tile_size(), capacity: TILES as u32, slots: SLOTS, ..TileOptions::DEFAULT };
    let mut indices = Vec::from_iter(0..TILES as u32);
    if late == Late::Scorer {
        let grey = vec![128; TILES * 4 * options.size.pow(2) as usize];
        indices = indices.repeat(times_to_delay(|| scorer.score_pixels(&grey, &indices).map(drop))?.min(MAX_SCORINGS));
    }
    let mut patterns: Vec<Pattern> = Vec::new();
    for cameras in cameras.chunks(TILES) {
        TilePipeline::drawing(viewfinder, options)?.run_all(
            cameras,
            1.0,
            |BatchResult { pixels, statistics, .. }| {
                let embeddings = scorer.score_pixels(pixels, &indices)?.embeddings;
                patterns.push(Pattern { cameras, statistics: statistics.to_vec(), embeddings });
                Ok(())
            },
        )?;
    }
    let queue_load =
        (late == Late::Renderer).then(|| QueueLoad::new(viewfinder, options.size, cameras[0])).transpose()?;

    let hand_off = HandOff::new(scorer, scorer.prompts())?;
    let mut pipeline =
        TilePipeline::with_ring(viewfinder, hand_off, TileOptions { consumer: Consumer::External, ..options })?;
    if let Some(warning) = pipeline.warning.take() {
        return Err(Error::NoGpu(warning.message));
    }
    pipeline.depth += 1;
    let mut stress = Stress { patterns: &patterns, indices, queue_load, asked: 0, told: 0, wrong: 0 };
    pipeline.run(1.0, &mut stress)?;
    Ok(stress.wrong)
}

/// Other work on the renderer's queue, which nothing waits for.
struct QueueLoad<'a> {
    ring: TileRing,
    scene: &'a Scene,
    camera: Camera,
    rounds: usize,
}

impl<'a> QueueLoad<'a> {
    fn new(viewfinder: &Viewfinder<'a>, size: u32, camera: Camera) -> Result<Self, Error> {
        let options = TileOptions { size, slots: LOAD_SLOTS, consumer: Consumer::Device, ..TileOptions::DEFAULT };
        let ring = TileRing::new(&viewfinder.renderer, viewfinder.scene, options)?;
        let mut queue_load = Self { ring, scene: viewfinder.scene, camera, rounds: 1 };
        queue_load.rounds = times_to_delay(|| queue_load.submit(true))?.min(LOAD_SLOTS as usize);
        Ok(queue_load)
    }

    fn submit(&mut self, waits: bool) -> Result<(), Error> {
        for _ in 0..self.rounds {
            let batch = self.ring.submit(self.scene, &[self.camera; LOAD_TILES], 1.0, &[])?;
            waits.then(|| self.ring.wait(&batch)).transpose()?;
            self.ring.release(batch);
        }
        Ok(())
    }
}

struct Stress<'a> {
    patterns: &'a [Pattern<'a>],
    /// The tiles of each batch to score, which a late scorer has many times over.
    indices: Vec<u32>,
    queue_load: Option<QueueLoad<'a>>,
    asked: usize,
    told: usize,
    wrong: usize,
}

impl TileClient for Stress<'_> {
    fn ask(&mut self, _: usize, _: usize) -> Result<Vec<Camera>, Error> {
        // A late renderer gets one batch at a time, so that the host's waits for others do not hide its lateness.
        if self.asked == BATCHES || self.queue_load.is_some() && self.asked > self.told {
            return Ok(Vec::new());
        }
        self.queue_load.as_mut().map(|queue_load| queue_load.submit(false)).transpose()?;
        self.asked += 1;
        Ok(self.patterns[(self.asked - 1) % PATTERNS].cameras.to_vec())
    }

    fn trusts_semaphores(&self) -> bool {
        self.indices.len() == TILES
    }

    fn admit(&mut self, _: &[Statistics]) -> Vec<u32> {
        self.indices.clone()
    }

    fn tell(&mut self, batch: BatchResult) -> Result<(), Error> {
        let pattern = &self.patterns[self.told % PATTERNS];
        self.wrong +=
            usize::from(batch.statistics != pattern.statistics || batch.scores.embeddings != pattern.embeddings);
        self.told += 1;
        Ok(())
    }
}

/// The scorer that the hand-off is checked with.
fn cuda_scorer(machine: &Machine, model: &Model) -> Result<Scorer, Error> {
    machine.gpu()?;
    model.files()?;
    let scorer = Scorer::new(machine, model, &Default::default())?;
    match scorer.warnings.first().filter(|_| !scorer.is_cuda()) {
        Some(warning) => Err(Error::NoGpu(warning.message.clone())),
        None => Ok(scorer),
    }
}
