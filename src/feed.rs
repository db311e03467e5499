//! Joins a ring of tiles to the scorer that reads it: the CPU through mapped memory, or CUDA through exported memory.

use crate::inference::{self, CudaScorer, Scores};
use crate::renderer::{self, Batch, Consumer, Export, Statistics, TileOptions, TileRing};
use crate::scene::Warning;
use crate::scorer::Engine;
use crate::{Error, Scorer, Viewfinder};

/// A CPU gains nothing from large batches, and small ones let the search learn sooner.
pub const CPU_BATCH: u32 = 12;
/// Enough to fill a GPU. It is halved for as long as memory runs out.
pub const CUDA_BATCH: u32 = 256;
/// One batch is scored and two are queued, so the GPU has work while the host tells, asks and records.
const CUDA_SLOTS: u32 = 3;

pub struct Feed<'a> {
    pub scorer: &'a mut Scorer,
    pub ring: TileRing,
    /// Why CUDA gets its tiles through the host.
    pub warning: Option<Warning>,
}

impl<'a> Feed<'a> {
    /// With batches that suit the scorer, of no more than `most` tiles.
    pub fn new(viewfinder: &Viewfinder, scorer: &'a mut Scorer, most: usize) -> Result<Self, Error> {
        let capacity = (if scorer.is_cuda() { CUDA_BATCH } else { CPU_BATCH } as usize).min(most) as u32;
        let options = TileOptions { size: scorer.tile_size(), capacity, ..TileOptions::DEFAULT };
        let mut warning = None;
        if let Engine::Cuda(cuda) = &mut scorer.engine {
            let ring =
                largest_ring(viewfinder, TileOptions { consumer: Consumer::External, slots: CUDA_SLOTS, ..options })?;
            let (capacity, stride) = (ring.options().capacity, size_of::<Statistics>() as u64);
            match ring.export().map_err(Error::from).and_then(|export| hand_over(export, capacity, stride, cuda)) {
                Ok(()) => return Ok(Self { scorer, ring, warning }),
                Err(error) if viewfinder.machine.require_gpu => return Err(error),
                Err(error) => {
                    warning =
                        Some(Warning::new("hand-off-failed", format!("tiles go through the host, since {error}")));
                }
            }
        }
        Ok(Self { scorer, ring: largest_ring(viewfinder, options)?, warning })
    }

    /// The most tiles in a batch.
    pub fn capacity(&self) -> usize {
        self.ring.options().capacity as usize
    }

    /// The CUDA scorer, if it reads exported memory.
    pub fn importer(&mut self) -> Option<&mut CudaScorer> {
        match &mut self.scorer.engine {
            Engine::Cuda(cuda) if self.ring.options().consumer == Consumer::External => Some(cuda),
            _ => None,
        }
    }

    /// Waits for a batch, and gives each tile's statistics.
    pub fn statistics(&mut self, batch: &Batch) -> Result<Vec<Statistics>, Error> {
        let span = tracing::info_span!("wait for tiles", device = tracing::field::Empty).entered();
        // The host needs the statistics before it can go on, so it may as well wait here, where a lost device gives an
        // error at once.
        self.ring.wait(batch)?;
        if !span.is_disabled() {
            span.record("device", tracing::field::debug(self.ring.timings(batch)?));
        }
        match self.importer() {
            Some(cuda) => Ok(bytemuck::pod_collect_to_vec(&cuda.acquire(batch.number(), batch.tiles())?)),
            None => Ok(self.ring.read(batch)?.statistics.to_vec()),
        }
    }

    /// Scores the tiles `indices` of a batch whose statistics have been read.
    pub fn score(&mut self, batch: &Batch, indices: &[u32]) -> Result<Scores, Error> {
        let _span = tracing::info_span!("score", tiles = indices.len()).entered();
        match self.importer() {
            Some(cuda) => Ok(cuda.score(batch.number(), indices, true)?),
            None => self.scorer.score_pixels(self.ring.read(batch)?.pixels, indices),
        }
    }

    /// Frees a batch's slot.
    pub fn release(&mut self, batch: Batch) -> Result<(), Error> {
        self.importer().map(|cuda| cuda.release(batch.number())).transpose()?;
        self.ring.release(batch);
        Ok(())
    }
}

impl Drop for Feed<'_> {
    fn drop(&mut self) {
        // CUDA must let go of the memory and the semaphores before Vulkan frees them. Only a lost device fails to.
        let _ = self.importer().map(CudaScorer::forget_import);
    }
}

fn largest_ring(viewfinder: &Viewfinder, mut options: TileOptions) -> Result<TileRing, Error> {
    loop {
        match TileRing::new(&viewfinder.renderer, viewfinder.scene, options) {
            Err(renderer::Error::OutOfMemory | renderer::Error::Unsupported { .. }) if options.capacity > 1 => {
                options.capacity /= 2;
            }
            ring => return Ok(ring?),
        }
    }
}

/// Gives CUDA slots of `capacity` tiles, with this many bytes of statistics for each.
pub fn hand_over(export: Export, capacity: u32, statistics_stride: u64, cuda: &mut CudaScorer) -> Result<(), Error> {
    let slot = |renderer::ExportedSlot { memory, allocation_size, .. }| inference::ExportedSlot {
        memory,
        allocation_size,
        dedicated: true,
    };
    Ok(cuda.import(inference::ExportedTiles {
        slots: export.slots.into_iter().map(slot).collect(),
        capacity,
        statistics_offset: export.statistics_offset,
        statistics_stride,
        semaphores: export.semaphores.map(|[rendered, consumed]| inference::ExportedSemaphores { rendered, consumed }),
    })?)
}
