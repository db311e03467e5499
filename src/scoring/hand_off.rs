//! Hands one job's tiles to the scorer: to the CPU through host memory, or to CUDA through exported memory.

use std::collections::VecDeque;

use super::backend::{CudaScorerPool, ScorerBackend, refuse_prompts};
use crate::inference::{self, Arithmetic, CpuScorer, CudaScorer, Prompts, ScoredBatch};
use crate::renderer::{self, Export};
use crate::{Error, Scorer};

/// Where the scorer finds some tiles.
pub enum Tiles<'a> {
    /// Consecutive squares of sRGB RGBA8.
    Host(&'a [u8]),
    /// The next batch of the ring that was imported.
    #[allow(missing_docs, reason = "its number, and how many tiles it has")]
    Exported { batch: u64, count: u32 },
}

enum Session<'a> {
    Cpu(CpuScorer),
    /// It goes back to the others when the job ends.
    Cuda(Option<Box<CudaScorer>>, &'a CudaScorerPool),
    Geometry,
}

/// A job's own queue at a [`Scorer`], with the job's prompts. Results are collected in the order of submission.
pub struct HandOff<'a> {
    /// The scorer that it is a queue at.
    pub scorer: &'a Scorer,
    session: Session<'a>,
    /// The CPU scores tiles as they are submitted.
    scored: VecDeque<ScoredBatch>,
}

impl<'a> HandOff<'a> {
    /// Opens a queue at `scorer` that judges by `prompts`.
    pub fn new(scorer: &'a Scorer, prompts: &Prompts) -> Result<Self, Error> {
        let session = match &scorer.backend {
            ScorerBackend::Cpu(shared) => {
                let mut own = shared.clone();
                own.set_prompts(prompts)?;
                Session::Cpu(own)
            }
            ScorerBackend::Cuda(pool) => Session::Cuda(Some(pool.take(prompts)?.into()), pool),
            ScorerBackend::Geometry => refuse_prompts(prompts).map(|()| Session::Geometry)?,
        };
        Ok(Self { scorer, session, scored: VecDeque::new() })
    }

    fn cuda(&mut self) -> Option<&mut CudaScorer> {
        if let Session::Cuda(cuda, _) = &mut self.session { cuda.as_deref_mut() } else { None }
    }

    /// Gives CUDA slots of `capacity` tiles, with this many bytes of statistics for each. Drop the hand-off before they
    /// are freed.
    ///
    /// # Panics
    /// If the scorer is not on CUDA.
    pub fn import(&mut self, export: Export, capacity: u32, statistics_stride: u64) -> Result<(), Error> {
        let slot = |renderer::ExportedSlot { memory, allocation_size, .. }| inference::ExportedSlot {
            memory,
            allocation_size,
            dedicated: true,
        };
        let tiles = inference::ExportedTiles {
            slots: export.slots.into_iter().map(slot).collect(),
            capacity,
            statistics_offset: export.statistics_offset,
            statistics_stride,
            semaphores: export
                .semaphores
                .map(|[rendered, consumed]| inference::ExportedSemaphores { rendered, consumed }),
        };
        Ok(self.cuda().expect("only CUDA imports").import(tiles)?)
    }

    /// Has the tiles at `indices` scored. Those on the host are not needed once it returns.
    pub fn submit(&mut self, tiles: Tiles, indices: &[u32], arithmetic: Arithmetic) -> Result<(), Error> {
        let _span = tracing::info_span!("score", tiles = indices.len()).entered();
        if let Some(cuda) = self.cuda() {
            return Ok(match tiles {
                Tiles::Host(pixels) => cuda.submit_pixels(pixels, indices, arithmetic),
                Tiles::Exported { batch, count } => cuda.submit(batch, count, indices, arithmetic),
            }?);
        }
        let Tiles::Host(pixels) = tiles else { unreachable!("only CUDA imports") };
        let scores = match &self.session {
            Session::Cpu(cpu) => cpu.score(pixels, indices, true),
            _ => inference::score_geometry(pixels, indices),
        };
        self.scored.push_back(ScoredBatch { scores, statistics: Vec::new() });
        Ok(())
    }

    /// Waits for the oldest submission.
    pub fn collect(&mut self) -> Result<ScoredBatch, Error> {
        match self.cuda() {
            Some(cuda) => Ok(tracing::info_span!("wait for scores").in_scope(|| cuda.collect())?),
            None => Ok(self.scored.pop_front().expect("tiles were submitted")),
        }
    }

    /// Submits tiles for exact scores, and waits for those. No other submission is pending.
    pub fn score(&mut self, tiles: Tiles, indices: &[u32]) -> Result<inference::Scores, Error> {
        self.submit(tiles, indices, Arithmetic::Exact)?;
        Ok(self.collect()?.scores)
    }
}

impl Drop for HandOff<'_> {
    fn drop(&mut self) {
        if let Session::Cuda(cuda, pool) = &mut self.session
            && let Some(mut cuda) = cuda.take()
            // CUDA must let go of the memory and the semaphores before Vulkan frees them. Only a lost device fails to.
            && cuda.release_import().is_ok()
        {
            pool.put_back(*cuda);
        }
    }
}
