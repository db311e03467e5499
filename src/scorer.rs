//! Joins a ring of tiles to the scorer that reads it: the CPU through mapped memory, or CUDA through exported memory.

use crate::inference::{self, CpuScorer, CudaDevice, CudaScorer, ModelFiles, Precision, Prompts, Scores};
use crate::renderer::{self, Batch, Consumer, Statistics, TileOptions, TileRing};
use crate::scene::{Camera, Warning};
use crate::{Error, Machine, Viewfinder};

/// A CPU gains nothing from large batches, and small ones let the search learn sooner.
const CPU_BATCH: u32 = 12;
/// Enough to fill a GPU. It is halved for as long as memory runs out.
const CUDA_BATCH: u32 = 256;
const SMALLEST_CUDA_BATCH: u32 = 8;

enum Scorer {
    Cpu(Box<CpuScorer>),
    Cuda(Box<CudaScorer>),
}

pub struct TileScorer {
    // Declared first: CUDA must let go of the memory and the semaphores before Vulkan frees them.
    scorer: Scorer,
    ring: TileRing,
}

impl TileScorer {
    /// On CUDA where the machine has it and it starts; otherwise on the CPU, with a warning that says why.
    pub fn new(
        viewfinder: &Viewfinder,
        model: &ModelFiles,
        prompts: &Prompts,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, Error> {
        let machine = viewfinder.machine;
        let passed_over = match machine.cuda.as_ref().map(|gpu| Self::on_cuda(viewfinder, gpu, model, prompts)) {
            Some(Ok(scorer)) => return Ok(scorer),
            Some(Err(error)) if error.kind() == crate::ErrorKind::Usage => return Err(error),
            Some(Err(error)) => Some(error.to_string()),
            None => machine.passed_over.clone(),
        };
        if machine.require_gpu {
            return Err(Error::NoGpu(
                passed_over.unwrap_or_else(|| "scoring needs an NVIDIA GPU, and there is none".into()),
            ));
        }
        warnings.extend(passed_over.as_deref().map(Machine::passed_over_warning));
        let scorer = CpuScorer::new(model, prompts, Precision::Auto)?;
        let options = TileOptions { size: scorer.tile_size(), capacity: CPU_BATCH, ..TileOptions::DEFAULT };
        Ok(Self {
            scorer: Scorer::Cpu(Box::new(scorer)),
            ring: TileRing::new(&viewfinder.renderer, viewfinder.scene, options)?,
        })
    }

    fn on_cuda(
        viewfinder: &Viewfinder,
        gpu: &CudaDevice,
        model: &ModelFiles,
        prompts: &Prompts,
    ) -> Result<Self, Error> {
        let scorer = Box::new(CudaScorer::new(gpu, model, prompts)?);
        let mut options = TileOptions {
            size: scorer.tile_size(),
            capacity: CUDA_BATCH,
            consumer: Consumer::External,
            ..TileOptions::DEFAULT
        };
        let ring = loop {
            match TileRing::new(&viewfinder.renderer, viewfinder.scene, options) {
                Err(renderer::Error::OutOfMemory | renderer::Error::Unsupported { .. })
                    if options.capacity > SMALLEST_CUDA_BATCH =>
                {
                    options.capacity /= 2;
                }
                ring => break ring?,
            }
        };
        let export = ring.export()?;
        let slot = |slot: renderer::ExportedSlot| inference::ExportedSlot {
            memory: slot.memory,
            allocation_size: slot.allocation_size,
            dedicated: true,
        };
        let tiles = inference::ExportedTiles {
            slots: export.slots.into_iter().map(slot).collect(),
            capacity: options.capacity,
            statistics_offset: export.statistics_offset,
            statistics_stride: size_of::<Statistics>() as u64,
            semaphores: export
                .semaphores
                .map(|[rendered, consumed]| inference::ExportedSemaphores { rendered, consumed }),
        };
        // Joined before the import, so that a failure also tears down in the right order.
        let mut joined = Self { scorer: Scorer::Cuda(scorer), ring };
        if let Scorer::Cuda(scorer) = &mut joined.scorer {
            scorer.import(tiles)?;
        }
        Ok(joined)
    }

    pub fn describe(&self) -> String {
        match &self.scorer {
            Scorer::Cpu(scorer) => scorer.describe(),
            Scorer::Cuda(scorer) => scorer.describe(),
        }
    }

    pub fn is_cuda(&self) -> bool {
        matches!(self.scorer, Scorer::Cuda(_))
    }

    /// The most tiles in a batch.
    pub fn capacity(&self) -> usize {
        self.ring.options().capacity as usize
    }

    pub fn has_free_slot(&self) -> bool {
        self.ring.has_free_slot()
    }

    pub fn submit(&mut self, viewfinder: &Viewfinder, cameras: &[Camera], aspect: f64) -> Result<Batch, Error> {
        Ok(self.ring.submit(viewfinder.scene, cameras, aspect, &[])?)
    }

    /// Waits for a batch, and gives each tile's statistics.
    pub fn statistics(&mut self, batch: &Batch) -> Result<Vec<Statistics>, Error> {
        match &mut self.scorer {
            Scorer::Cpu(_) => Ok(self.ring.read(batch)?.statistics.to_vec()),
            Scorer::Cuda(scorer) => {
                // The host needs the statistics before it can go on, so it may as well wait here, where a lost
                // device gives an error. CUDA's own wait on a semaphore has no time limit.
                self.ring.wait(batch)?;
                Ok(bytemuck::pod_collect_to_vec(&scorer.acquire(batch.number(), batch.tiles())?))
            }
        }
    }

    /// Scores the tiles `indices` of a batch whose statistics have been read, then frees its slot.
    pub fn score_and_release(&mut self, batch: Batch, indices: &[u32]) -> Result<Scores, Error> {
        let scores = match &mut self.scorer {
            Scorer::Cpu(scorer) => scorer.score(self.ring.read(&batch)?.pixels, indices, true),
            Scorer::Cuda(scorer) => {
                let scores = scorer.score(batch.number(), indices, true)?;
                scorer.release(batch.number())?;
                scores
            }
        };
        self.ring.release(batch);
        Ok(scores)
    }
}
