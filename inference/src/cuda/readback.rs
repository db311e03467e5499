//! Asynchronous readback of results: page-locked memory that the stream fills, and an event that says when it has.

use super::driver::{Event, Gpu, Pinned};
use super::ops::f16_overflow;
use crate::error::Result;
use crate::scores::Scores;

/// The results of one submission.
#[derive(Clone, Debug)]
pub struct ScoredBatch {
    /// With embeddings.
    pub scores: Scores,
    /// Those of an exported batch, as CUDA read them.
    pub statistics: Vec<u8>,
}

/// Memory is allocated in powers of two from this many bytes, so that it serves later submissions too.
const MIN_BYTES: usize = 1 << 20;

/// How much of each thing a readback's memory holds.
#[derive(Clone, Copy)]
pub struct ReadbackLayout {
    pub tiles: usize,
    /// The tiles, and those that pad the last pass.
    pub addresses: usize,
    /// The length of an embedding.
    pub dimension: usize,
    pub statistics_bytes: usize,
}

/// Byte offsets into a readback's memory. The addresses come first.
pub struct Offsets {
    pub scores: usize,
    pub embeddings: usize,
    pub statistics: usize,
    pub end: usize,
}

impl ReadbackLayout {
    pub fn offsets(&self) -> Offsets {
        let scores = self.addresses * size_of::<u64>();
        let embeddings = scores + self.tiles * size_of::<f32>();
        let statistics = embeddings + self.tiles * self.dimension * size_of::<f32>();
        Offsets { scores, embeddings, statistics, end: statistics + self.statistics_bytes }
    }
}

/// The host's side of one submission.
pub struct Readback {
    pub layout: ReadbackLayout,
    pub memory: Pinned,
    pub done: Event,
}

impl Readback {
    /// One of the `spare` ones if it is large enough, or else a new one.
    pub fn new(gpu: &Gpu, layout: ReadbackLayout, spare: &mut Vec<Self>) -> Result<Self> {
        let bytes = layout.offsets().end;
        match spare.iter().position(|readback| readback.memory.len() >= bytes) {
            Some(index) => Ok(Self { layout, ..spare.swap_remove(index) }),
            None => Ok(Self {
                layout,
                memory: gpu.allocate_pinned(bytes.max(MIN_BYTES).next_power_of_two())?,
                done: gpu.event()?,
            }),
        }
    }

    /// The event has been waited for.
    pub fn read(&self) -> Result<ScoredBatch> {
        let at = self.layout.offsets();
        let bytes = self.memory.bytes();
        let scores = Scores {
            scores: bytemuck::pod_collect_to_vec(&bytes[at.scores..at.embeddings]),
            embeddings: bytemuck::pod_collect_to_vec(&bytes[at.embeddings..at.statistics]),
            dimension: self.layout.dimension,
        };
        if !scores.scores.iter().all(|score| score.is_finite()) {
            return Err(f16_overflow());
        }
        Ok(ScoredBatch { scores, statistics: bytes[at.statistics..at.end].to_vec() })
    }
}
