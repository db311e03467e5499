//! Results on their way from the GPU: page-locked memory that the stream fills, and an event that says when it has.

use super::convert::out_of_range;
use super::driver::{Event, Gpu, Pinned};
use crate::error::Result;
use crate::readout::Scores;

/// What came of one submission.
#[derive(Clone, Debug)]
pub struct Collected {
    /// With embeddings.
    pub scores: Scores,
    /// Those of an exported batch, as CUDA read them.
    pub statistics: Vec<u8>,
}

/// Memory is allocated in powers of two from this many bytes, so that it serves later submissions too.
const MIN_BYTES: usize = 1 << 20;

/// What one submission holds.
#[derive(Clone, Copy)]
pub struct Contents {
    pub tiles: usize,
    /// The tiles, and those that pad the last pass.
    pub addresses: usize,
    /// The length of an embedding.
    pub dimension: usize,
    pub statistics_bytes: usize,
}

impl Contents {
    /// Where the scores, the embeddings and the statistics start, and where they end. The addresses come first.
    pub fn offsets(&self) -> [usize; 4] {
        let scores = self.addresses * size_of::<u64>();
        let embeddings = scores + self.tiles * size_of::<f32>();
        let statistics = embeddings + self.tiles * self.dimension * size_of::<f32>();
        [scores, embeddings, statistics, statistics + self.statistics_bytes]
    }
}

pub struct Results {
    pub contents: Contents,
    pub memory: Pinned,
    pub done: Event,
}

impl Results {
    /// One of the `spare` ones if it is large enough, or else a new one.
    pub fn new(gpu: &Gpu, contents: Contents, spare: &mut Vec<Self>) -> Result<Self> {
        let [.., bytes] = contents.offsets();
        match spare.iter().position(|results| results.memory.len() >= bytes) {
            Some(index) => Ok(Self { contents, ..spare.swap_remove(index) }),
            None => Ok(Self {
                contents,
                memory: gpu.allocate_pinned(bytes.max(MIN_BYTES).next_power_of_two())?,
                done: gpu.event()?,
            }),
        }
    }

    /// The event has been waited for.
    pub fn read(&self) -> Result<Collected> {
        let [scores, embeddings, statistics, end] = self.contents.offsets();
        let bytes = self.memory.bytes();
        let scores = Scores {
            scores: bytemuck::pod_collect_to_vec(&bytes[scores..embeddings]),
            embeddings: bytemuck::pod_collect_to_vec(&bytes[embeddings..statistics]),
            dimension: self.contents.dimension,
        };
        match scores.scores.iter().all(|score| score.is_finite()) {
            true => Ok(Collected { scores, statistics: bytes[statistics..end].to_vec() }),
            false => Err(out_of_range()),
        }
    }
}
