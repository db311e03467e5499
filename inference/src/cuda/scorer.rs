//! One job's stream of passes on the GPU.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use super::activations::Activations;
use super::driver::{Buffer, ContextBound, Gpu, Graph};
use super::forward::ForwardPass;
use super::image_tower::{ImageTower, PassMode};
use super::import::{BatchAddresses, ExportedTiles, ImportedTiles, protocol_error};
use super::model::{Arithmetic, CudaModel};
use super::ops::{Gemm, Readout};
use super::readback::{Readback, ReadbackLayout, ScoredBatch};
use crate::error::{Error, Result};
use crate::prompts::Prompts;
use crate::scores::Scores;

/// A pass is padded to one of these numbers of tiles, each of which gets a captured graph when first used. The largest
/// has about a tile for each multiprocessor, which fills a GPU, or is what fits in memory: a ViT-B/16 needs about
/// 2.1 MB of activations a tile.
const PASS_SIZES: [usize; 7] = [1, 4, 16, 32, 64, 96, 128];

/// The smallest pass that holds this many tiles.
fn padded_pass_size(tiles: usize) -> usize {
    PASS_SIZES.into_iter().find(|&size| size >= tiles).expect("no more than the largest")
}

/// Scores tiles where the renderer drew them. No pixel is copied to the host.
///
/// After [`import`](Self::import), each batch in turn is [submitted](Self::submit), which returns at once, and later
/// [collected](Self::collect). Submit the next before collecting the last, and the GPU never waits for the host. Drop
/// the scorer before the Vulkan objects that it imported.
pub struct CudaScorer {
    state: ContextBound<State>,
    prompts: Prompts,
    model: CudaModel,
}

/// Dropped in this order.
struct State {
    /// By the size of the pass and its mode.
    graphs: HashMap<(usize, PassMode), Graph>,
    imported: Option<ImportedTiles>,
    staging: Option<Staging>,
    /// Of the submissions that are yet to be collected, oldest first.
    pending: VecDeque<Readback>,
    spare: Vec<Readback>,
    readout: Readout,
    activations: Activations,
    gemm: Gemm,
}

/// Device memory for tiles that come from the host.
struct Staging {
    buffer: Buffer,
    bytes: usize,
}

impl CudaModel {
    /// A scorer with a stream and working memory of its own: about 300 MB for a ViT-B/16 on a large GPU.
    pub fn scorer(&self, prompts: &Prompts) -> Result<CudaScorer> {
        CudaScorer::with_model(self.clone(), prompts)
    }
}

impl CudaScorer {
    pub(super) fn with_model(model: CudaModel, prompts: &Prompts) -> Result<Self> {
        let readout = model.readouts.get(prompts)?;
        let too_small = PASS_SIZES.partition_point(|&size| size < model.device.multiprocessors);
        let sizes = &PASS_SIZES[..PASS_SIZES.len().min(too_small + 1)];

        let state = ContextBound::new(Gpu::open(model.device.ordinal)?, |gpu| {
            let gemm = Gemm::new(gpu)?;
            let readout = Readout::upload(gpu, &readout)?;
            let mut largest_first = sizes.iter().rev().map(|&tiles| Activations::new(gpu, &model.tower, tiles));
            let fitting = largest_first.find(|result| !matches!(result, Err(Error::CudaOutOfMemory)));
            let activations = fitting.unwrap_or(Err(Error::CudaOutOfMemory))?;
            Ok(State {
                graphs: HashMap::new(),
                imported: None,
                staging: None,
                pending: VecDeque::new(),
                spare: Vec::new(),
                readout,
                activations,
                gemm,
            })
        })?;
        Ok(Self { state, prompts: prompts.clone(), model })
    }

    /// The tiles of a full pass.
    pub(super) fn max_pass_size(&self) -> usize {
        self.state.activations.capacity
    }

    /// Its weights and kernels, from which more scorers can be made.
    pub fn model(&self) -> &CudaModel {
        &self.model
    }

    /// Scores by other prompts from now on. The image tower stays loaded.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<()> {
        if self.prompts != *prompts {
            let readout = self.model.readouts.get(prompts)?;
            let (gpu, state) = self.state.enter()?;
            state.readout = Readout::upload(gpu, &readout)?;
            self.prompts = prompts.clone();
        }
        Ok(())
    }

    /// The side of the square tiles that the model takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        self.model.tile_size()
    }

    /// The model, the back end and the precision of its exact arithmetic.
    pub fn describe(&self) -> String {
        self.model.describe(Arithmetic::Exact)
    }

    /// Takes over the renderer's descriptors, in place of any imported before. Batches then count from 1 again.
    pub fn import(&mut self, tiles: ExportedTiles) -> Result<()> {
        self.release_import()?;
        let imported = ImportedTiles::new(tiles, self.model.tower.patches().tile_bytes() as u64)?;
        let (_, state) = self.state.enter()?;
        state.imported = Some(imported);
        Ok(())
    }

    /// Waits for all that was submitted and drops what was not collected. Then it lets go of the renderer's memory and
    /// semaphores, which that may destroy.
    pub fn release_import(&mut self) -> Result<()> {
        let (gpu, state) = self.state.enter()?;
        gpu.synchronise("finish earlier work")?;
        state.imported = None;
        state.spare.extend(state.pending.drain(..));
        Ok(())
    }

    /// Queues the whole hand-off of the next `batch`, which has this many `tiles`: to wait until it is rendered, to
    /// score those at `indices`, and to let the renderer draw over it. Every batch must be submitted, in order, even if
    /// none of it is scored. The renderer has submitted its own work on it or, where there are no semaphores, has
    /// finished that.
    pub fn submit(&mut self, batch: u64, tiles: u32, indices: &[u32], arithmetic: Arithmetic) -> Result<()> {
        let (gpu, state) = self.state.enter()?;
        let imported = state.imported.as_mut().ok_or_else(|| protocol_error("nothing has been imported".into()))?;
        let addresses = imported.acquire(gpu, batch, tiles, indices)?;
        state.enqueue(gpu, &self.model.tower, self.model.mode(arithmetic), &addresses)?;
        state.imported.as_ref().map_or(Ok(()), |imported| imported.release(gpu))?;
        state.mark_done(gpu)
    }

    /// Uploads `tiles`, laid out as for [`crate::CpuScorer::score`], and queues the scoring of those at `indices`.
    ///
    /// # Panics
    ///
    /// If an index lies beyond `tiles`.
    pub fn submit_pixels(&mut self, tiles: &[u8], indices: &[u32], arithmetic: Arithmetic) -> Result<()> {
        let bytes = self.model.tower.patches().tile_bytes();
        let (gpu, state) = self.state.enter()?;
        let used = &tiles[..indices.iter().max().map_or(0, |&last| (last as usize + 1) * bytes)];

        // Earlier passes may still read the staging buffer.
        gpu.synchronise("score tiles")?;
        let start = state.reserve_staging(gpu, used.len().max(bytes))?;
        gpu.write(start, used)?;

        let tiles = indices.iter().map(|&index| start + u64::from(index) * bytes as u64).collect();
        let addresses = BatchAddresses { tiles, statistics: 0..0 };
        state.enqueue(gpu, &self.model.tower, self.model.mode(arithmetic), &addresses)?;
        state.mark_done(gpu)
    }

    /// Waits for the oldest submission that has not been collected. The wait fails after a minute.
    pub fn collect(&mut self) -> Result<ScoredBatch> {
        let (gpu, state) = self.state.enter()?;
        let oldest = state.pending.front().ok_or_else(|| protocol_error("nothing has been submitted".into()))?;
        gpu.wait(&oldest.done, "score tiles")?;
        let collected = oldest.read();
        state.spare.extend(state.pending.pop_front());
        collected
    }

    /// Submits pixels with the exact arithmetic, and collects them. No other submission is pending.
    ///
    /// # Panics
    ///
    /// If an index lies beyond `tiles`.
    pub fn score_pixels(&mut self, tiles: &[u8], indices: &[u32], embeddings: bool) -> Result<Scores> {
        if !self.state.pending.is_empty() {
            return Err(protocol_error("earlier submissions must be collected first".into()));
        }
        self.submit_pixels(tiles, indices, Arithmetic::Exact)?;
        let scores = self.collect()?.scores;
        Ok(if embeddings { scores } else { Scores { embeddings: Vec::new(), ..scores } })
    }
}

impl State {
    /// The address of a staging buffer of at least this size.
    fn reserve_staging(&mut self, gpu: &Gpu, bytes: usize) -> Result<u64> {
        // One that is too small is freed before the next is allocated.
        let staging = match self.staging.take().filter(|staging| staging.bytes >= bytes) {
            Some(staging) => staging,
            None => Staging { buffer: gpu.allocate(bytes)?, bytes },
        };
        Ok(self.staging.insert(staging).buffer.handle)
    }

    /// Puts on the stream as many passes as the batch needs, and the copies of its results and its statistics.
    fn enqueue(&mut self, gpu: &Gpu, tower: &ImageTower, mode: PassMode, batch: &BatchAddresses) -> Result<()> {
        let capacity = self.activations.capacity;
        let dimension = tower.shape.width;
        let count = batch.tiles.len();

        // The last pass is padded with repeats of its first tile.
        let mut padded = batch.tiles.clone();
        if let Some(last) = batch.tiles.chunks(capacity).last() {
            padded.resize(count - last.len() + padded_pass_size(last.len()), last[0]);
        }

        let statistics_bytes = (batch.statistics.end - batch.statistics.start) as usize;
        let layout = ReadbackLayout { tiles: count, addresses: padded.len(), dimension, statistics_bytes };
        let at = layout.offsets();
        let mut readback = Readback::new(gpu, layout, &mut self.spare)?;
        readback.memory.bytes_mut()[..at.scores].copy_from_slice(bytemuck::cast_slice(&padded));
        // From here on the stream uses it, so it must outlive even a failure.
        self.pending.push_back(readback);

        let Self { graphs, pending, readout, activations, gemm, .. } = self;
        let host = &pending.back().expect("it was just added").memory;
        gpu.copy_to_host_async(batch.statistics.start, host, at.statistics, statistics_bytes)?;

        let address_bytes = size_of::<u64>();
        let score_bytes = size_of::<f32>();
        let embedding_bytes = dimension * size_of::<f32>();
        for first in (0..count).step_by(capacity) {
            let tiles = capacity.min(count - first);
            let size = padded_pass_size(tiles);
            gpu.copy_to_device_async(activations.addresses.handle, host, first * address_bytes, size * address_bytes)?;

            let mut forward = || ForwardPass::new(gpu, tower, activations, gemm, size).run(mode);
            match graphs.entry((size, mode)) {
                Entry::Occupied(graph) => gpu.launch(graph.get())?,
                Entry::Vacant(entry) => {
                    // A plain run first lets cuBLASLt plan and load its kernels, which it may not do during capture.
                    forward()?;
                    entry.insert(gpu.capture(forward)?);
                }
            }

            // This is outside the graph, which therefore serves any prompts.
            let Activations { scores, embeddings, .. } = &*activations;
            tower.module.on(gpu).readout(activations.features(tower), readout, tiles, scores, embeddings)?;
            gpu.copy_to_host_async(scores.handle, host, at.scores + first * score_bytes, tiles * score_bytes)?;
            let offset = at.embeddings + first * embedding_bytes;
            gpu.copy_to_host_async(embeddings.handle, host, offset, tiles * embedding_bytes)?;
        }
        Ok(())
    }

    fn mark_done(&self, gpu: &Gpu) -> Result<()> {
        self.pending.back().map_or(Ok(()), |newest| gpu.record(&newest.done))
    }
}
