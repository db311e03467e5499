//! The one loop that drives a ring of tiles: ask for cameras, draw, score, tell.

use std::collections::VecDeque;

use tracing::info_span;

use crate::inference::{Arithmetic, Scores};
use crate::renderer::pass::DrawStats;
use crate::renderer::{self, Backend, Batch, Consumer, Statistics, TileOptions, TileRing, Timings};
use crate::scene::{Camera, Scene, Warning};
use crate::scoring::hand_off::{HandOff, Tiles};
use crate::{Error, Viewfinder, warning_code};

/// A GPU scores one batch and has the next queued, while the host finds the cameras of a third.
const CUDA_BATCHES_QUEUED: usize = 2;
const CUDA_BATCHES_IN_FLIGHT: u32 = CUDA_BATCHES_QUEUED as u32 + 1;
/// A pass holds a command for each instance in each view. Batches shrink to keep those under this, and under 250 MB.
const MAX_INSTANCES_IN_PASS: usize = 4 << 20;

/// Gives a pipeline its cameras, and takes what comes of them.
pub trait TileClient {
    /// Up to `max_count` cameras for the next batch, while `due` earlier tiles may yet be scored. With none, it waits
    /// for answers, and the run ends once none is due.
    fn ask(&mut self, max_count: usize, due: usize) -> Result<Vec<Camera>, Error>;

    /// Whether CUDA is given every tile before it is drawn, so that only semaphores keep order. That is for checking
    /// them: it gains nothing, and a lost device would leave CUDA waiting.
    fn trusts_semaphores(&self) -> bool {
        false
    }

    /// Otherwise, the tiles of a batch that it wants scored.
    fn admit(&mut self, statistics: &[Statistics]) -> Vec<u32> {
        (0..statistics.len() as u32).collect()
    }

    /// What came of a batch. They come in the order in which they were asked for.
    fn tell(&mut self, batch: BatchResult) -> Result<(), Error>;
}

/// What came of a batch.
pub struct BatchResult<'a> {
    /// One tile after another, if they are in host memory.
    pub pixels: &'a [u8],
    /// One for each tile.
    pub statistics: &'a [Statistics],
    /// The tiles that were scored, which with no scorer is none.
    pub admitted: &'a [u32],
    /// One for each of those.
    pub scores: Scores,
    /// What the pass drew.
    pub draw_stats: DrawStats,
    /// Zero unless the pipeline [is timed](TilePipeline::is_timed).
    pub timings: Timings,
}

/// A batch that is drawn, and whose scores are on their way.
struct Queued {
    /// Until its slot is free.
    batch: Option<Batch>,
    statistics: Vec<Statistics>,
    admitted: Vec<u32>,
    draw_stats: DrawStats,
    timings: Timings,
}

/// A ring of tiles, and a queue at the scorer if they are to be scored.
pub struct TilePipeline<'a> {
    /// It is dropped before the ring that it may have imported.
    hand_off: Option<HandOff<'a>>,
    ring: TileRing,
    scene: &'a Scene,
    /// Whether semaphores order the hand-off, so that the host need not.
    has_semaphores: bool,
    /// The most batches that have been asked for and not told. At first, the ring's slots.
    pub depth: usize,
    /// At first, exact.
    pub arithmetic: Arithmetic,
    /// Whether the device's timestamps are read. On lavapipe that waits for all later batches too.
    pub is_timed: bool,
    /// Why CUDA gets its tiles through the host.
    pub warning: Option<Warning>,
}

impl<'a> TilePipeline<'a> {
    /// Runs until `client` has nothing more to ask. The order of asks and tells is fixed, so timing never changes the
    /// result. After an error the pipeline cannot run again.
    pub fn run(&mut self, aspect: f64, client: &mut dyn TileClient) -> Result<(), Error> {
        let mut drawing: VecDeque<Batch> = VecDeque::new();
        let mut scoring: VecDeque<Queued> = VecDeque::new();
        // A GPU is given its next pass before the host asks for cameras, or waits for the last.
        let max_queued = if self.is_exported() { CUDA_BATCHES_QUEUED } else { 1 };
        loop {
            let gpu_comes_first = (1..max_queued).contains(&scoring.len()) && !drawing.is_empty();
            while !gpu_comes_first && drawing.len() + scoring.len() < self.depth && self.ring.has_free_slot() {
                let being_drawn: usize = drawing.iter().map(|batch| batch.tiles() as usize).sum();
                let being_scored: usize = scoring.iter().map(|queued| queued.admitted.len()).sum();
                let cameras = client.ask(self.capacity(), being_drawn + being_scored)?;
                if cameras.is_empty() {
                    break;
                }
                drawing.push_back(self.ring.submit(self.scene, &cameras, aspect, &[])?);
            }

            if let Some(batch) = drawing.pop_front_if(|_| scoring.len() < max_queued) {
                scoring.push_back(self.queue(batch, client)?);
            } else if let Some(queued) = scoring.pop_front() {
                self.answer(queued, client)?;
            } else {
                return Ok(());
            }
        }
    }

    /// Waits until `batch` is drawn, and gives the scorer the tiles that `client` admits.
    fn queue(&mut self, batch: Batch, client: &mut dyn TileClient) -> Result<Queued, Error> {
        let mut admitted = Vec::new();
        let is_early = self.has_semaphores && client.trusts_semaphores();
        if is_early {
            admitted.extend(0..batch.tiles());
            self.submit(&batch, &admitted)?;
        }
        // The host waits for Vulkan in any case, since a lost device gives an error here at once.
        let statistics = info_span!("wait for tiles").in_scope(|| self.ring.read(&batch))?.statistics.to_vec();
        if !is_early && self.hand_off.is_some() {
            admitted = client.admit(&statistics);
            self.submit(&batch, &admitted)?;
        }

        let timings = if self.is_timed { self.ring.timings(&batch)? } else { Timings::default() };
        let mut queued = Queued { draw_stats: batch.draw_stats(), batch: Some(batch), statistics, admitted, timings };
        if let Some(batch) = queued.batch.take_if(|_| self.has_semaphores) {
            // The slot's next batch waits on the device for CUDA's signal.
            self.ring.release(batch);
        }
        Ok(queued)
    }

    fn submit(&mut self, batch: &Batch, admitted: &[u32]) -> Result<(), Error> {
        let tiles = match self.is_exported() {
            true => Tiles::Exported { batch: batch.number(), count: batch.tiles() },
            false => Tiles::Host(self.ring.read(batch)?.pixels),
        };
        self.hand_off.as_mut().map_or(Ok(()), |hand_off| hand_off.submit(tiles, admitted, self.arithmetic))
    }

    /// Waits for a batch's scores, tells `client`, and frees the slot.
    fn answer(&mut self, queued: Queued, client: &mut dyn TileClient) -> Result<(), Error> {
        let Queued { batch, statistics, admitted, draw_stats, timings } = queued;
        let collected = self.hand_off.as_mut().map(HandOff::collect).transpose()?;
        // The statistics are written last, so if CUDA saw them it saw the tiles.
        let seen = collected.as_ref().filter(|_| self.is_exported()).map(|collected| &collected.statistics[..]);
        if seen.is_some_and(|seen| seen != bytemuck::cast_slice::<_, u8>(&statistics)) {
            return Err(Error::HandOff);
        }
        let pixels =
            batch.as_ref().map(|batch| self.ring.read(batch)).transpose()?.map_or(&[][..], |tiles| tiles.pixels);
        let scores = collected.map(|collected| collected.scores).unwrap_or_default();
        client.tell(BatchResult {
            pixels,
            statistics: &statistics,
            admitted: &admitted,
            scores,
            draw_stats,
            timings,
        })?;
        batch.into_iter().for_each(|batch| self.ring.release(batch));
        Ok(())
    }

    /// Draws a tile for each camera, scores them if there is a scorer, and hands each batch to `take`.
    pub fn run_all(
        &mut self,
        cameras: &[Camera],
        aspect: f64,
        take: impl FnMut(BatchResult) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.run(aspect, &mut FixedCameras { cameras, take })
    }

    /// The most tiles in a batch.
    pub fn capacity(&self) -> usize {
        self.ring.options().capacity as usize
    }

    /// Whether CUDA reads the tiles where they were drawn.
    pub fn is_exported(&self) -> bool {
        self.ring.options().consumer == Consumer::External
    }

    /// With no scorer. Batches are as large as `options` ask, or as memory allows.
    pub fn drawing(viewfinder: &Viewfinder<'a>, mut options: TileOptions) -> Result<Self, Error> {
        let Viewfinder { renderer, scene, .. } = viewfinder;
        if renderer.backend() == Backend::Raster {
            let affordable = MAX_INSTANCES_IN_PASS / scene.instances().len().max(1);
            options.capacity = options.capacity.min(affordable.max(1) as u32);
        }
        let ring = loop {
            match TileRing::new(renderer, scene, options) {
                Err(renderer::Error::OutOfMemory | renderer::Error::Unsupported { .. }) if options.capacity > 1 => {
                    options.capacity /= 2;
                }
                ring => break ring?,
            }
        };
        Ok(Self {
            hand_off: None,
            ring,
            scene,
            has_semaphores: false,
            depth: options.slots as usize,
            arithmetic: Arithmetic::Exact,
            is_timed: false,
            warning: None,
        })
    }

    /// With a ring that suits the scorer, and batches of no more than `max_count` tiles.
    pub fn scoring(viewfinder: &Viewfinder<'a>, hand_off: HandOff<'a>, max_count: usize) -> Result<Self, Error> {
        let scorer = hand_off.scorer;
        let on_host = TileOptions { capacity: scorer.batch_size().min(max_count) as u32, ..TileOptions::DEFAULT };
        let exported = TileOptions { consumer: Consumer::External, slots: CUDA_BATCHES_IN_FLIGHT, ..on_host };
        Self::with_ring(viewfinder, hand_off, if scorer.is_cuda() { exported } else { on_host })
    }

    /// With a ring of these `options`, but for the size of its tiles. One that CUDA fails to import is replaced by one
    /// in host memory.
    pub fn with_ring(
        viewfinder: &Viewfinder<'a>,
        mut hand_off: HandOff<'a>,
        options: TileOptions,
    ) -> Result<Self, Error> {
        let options = TileOptions { size: hand_off.scorer.tile_size(), ..options };
        let mut pipeline = Self::drawing(viewfinder, options)?;
        if pipeline.is_exported() {
            let capacity = pipeline.capacity() as u32;
            let stride = size_of::<Statistics>() as u64;
            match pipeline
                .ring
                .export()
                .map_err(Error::from)
                .and_then(|export| hand_off.import(export, capacity, stride))
            {
                Ok(()) => pipeline.has_semaphores = viewfinder.machine.device.adapter().exports_semaphores,
                Err(error) if viewfinder.machine.require_gpu => return Err(error),
                Err(error) => {
                    drop(pipeline);
                    pipeline = Self::drawing(viewfinder, TileOptions { consumer: Consumer::Host, ..options })?;
                    pipeline.warning = Some(Warning::new(
                        warning_code::HAND_OFF_FAILED,
                        format!("tiles go through the host, since {error}"),
                    ));
                }
            }
        }
        pipeline.hand_off = Some(hand_off);
        Ok(pipeline)
    }
}

/// A client whose cameras are known beforehand.
struct FixedCameras<'a, F> {
    cameras: &'a [Camera],
    take: F,
}

impl<F: FnMut(BatchResult) -> Result<(), Error>> TileClient for FixedCameras<'_, F> {
    fn ask(&mut self, max_count: usize, _: usize) -> Result<Vec<Camera>, Error> {
        Ok(self.cameras.split_off(..max_count.min(self.cameras.len())).unwrap_or_default().to_vec())
    }

    fn tell(&mut self, batch: BatchResult) -> Result<(), Error> {
        (self.take)(batch)
    }
}

impl BatchResult<'_> {
    /// Each tile's pixels, which are in host memory, and its statistics.
    pub fn tiles(&self) -> impl Iterator<Item = (&[u8], &Statistics)> {
        self.pixels.chunks_exact(self.pixels.len() / self.statistics.len()).zip(self.statistics)
    }
}
