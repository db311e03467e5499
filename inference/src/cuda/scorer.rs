//! One job's stream of passes on the GPU.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use super::driver::{Buffer, Current, Gpu, Graph};
use super::forward::{Activations, Pass};
use super::gemm::Gemm;
use super::import::{ExportedTiles, Imported, misuse};
use super::results::{Collected, Contents, Results};
use super::tower::{Mode, Tower};
use super::{Arithmetic, CudaDevice, CudaModel, weights};
use crate::error::{Error, Result};
use crate::hub::ModelFiles;
use crate::prompts::Prompts;
use crate::readout::Scores;

/// A pass is padded to one of these numbers of tiles, each of which gets a captured graph when first used. The largest
/// has about a tile for each multiprocessor, which fills a card, or is what fits in memory: a ViT-B/16 needs about 2.1 MB of activations a tile.
const PASS_SIZES: [usize; 7] = [1, 4, 16, 32, 64, 96, 128];

/// Scores tiles where the renderer drew them. No pixel is copied to the host.
///
/// After [`import`](Self::import), each batch in turn is [submitted](Self::submit), which returns at once, and later
/// [collected](Self::collect). Submit the next before collecting the last, and the card never waits for the host. Drop
/// the scorer before the Vulkan objects that it imported.
pub struct CudaScorer {
    state: Current<State>,
    prompts: Prompts,
    model: CudaModel,
}

/// Dropped in this order.
struct State {
    graphs: HashMap<(usize, Mode), Graph>,
    imported: Option<Imported>,
    /// For tiles that come from the host, with its size in bytes.
    staging: Option<(Buffer, usize)>,
    /// Of the submissions that are yet to be collected, oldest first.
    pending: VecDeque<Results>,
    spare: Vec<Results>,
    readout: weights::Readout,
    activations: Activations,
    gemm: Gemm,
}

impl CudaScorer {
    /// Loads a model and checks it, as [`CudaModel`] describes. `device` comes from [`super::cuda_devices`].
    pub fn new(device: &CudaDevice, files: &ModelFiles, prompts: &Prompts) -> Result<Self> {
        CudaModel::load(device, files, prompts)
    }

    pub(super) fn of(model: CudaModel, prompts: &Prompts) -> Result<Self> {
        let readout = model.readouts.get(prompts)?;
        let too_small = PASS_SIZES.partition_point(|&size| size < model.device.multiprocessors);
        let sizes = &PASS_SIZES[..PASS_SIZES.len().min(too_small + 1)];
        let state = Current::new(Gpu::open(model.device.ordinal)?, |gpu| {
            let gemm = Gemm::new(gpu)?;
            let readout = weights::Readout::upload(gpu, &readout)?;
            let mut largest_first = sizes.iter().rev().map(|&tiles| Activations::new(gpu, &model.tower, tiles));
            let fitting = largest_first.find(|result| !matches!(result, Err(Error::CudaOutOfMemory)));
            let activations = fitting.unwrap_or(Err(Error::CudaOutOfMemory))?;
            let (graphs, imported, staging, pending, spare) = Default::default();
            Ok(State { graphs, imported, staging, pending, spare, readout, activations, gemm })
        })?;
        Ok(Self { state, prompts: prompts.clone(), model })
    }

    /// The tiles of a full pass.
    pub(super) fn pass_size(&self) -> usize {
        self.state.activations.capacity
    }

    /// Its weights and kernels, from which more scorers can be made.
    pub fn model(&self) -> &CudaModel {
        &self.model
    }

    /// Judges by other prompts from now on. The image tower stays loaded.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<()> {
        if self.prompts != *prompts {
            let readout = self.model.readouts.get(prompts)?;
            let (gpu, state) = self.state.enter()?;
            state.readout = weights::Readout::upload(gpu, &readout)?;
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
        self.forget_import()?;
        self.state.enter()?.1.imported = Some(Imported::new(tiles, self.model.tower.patches().tile_bytes() as u64)?);
        Ok(())
    }

    /// Waits for all that was submitted and drops what was not collected. Then it lets go of the renderer's memory and
    /// semaphores, which that may destroy.
    pub fn forget_import(&mut self) -> Result<()> {
        let (gpu, state) = self.state.enter()?;
        gpu.drain("finish earlier work")?;
        state.imported = None;
        state.spare.extend(state.pending.drain(..));
        Ok(())
    }

    /// Queues the whole hand-off of the next `batch`, which has this many `tiles`: to wait until it is rendered, to score
    /// those at `indices`, and to let the renderer draw over it. Every batch must be submitted, in order, even if none of
    /// it is scored. The renderer has submitted its own work on it or, where there are no semaphores, has finished that.
    pub fn submit(&mut self, batch: u64, tiles: u32, indices: &[u32], arithmetic: Arithmetic) -> Result<()> {
        let (gpu, state) = self.state.enter()?;
        let imported = state.imported.as_mut().ok_or_else(|| misuse("nothing has been imported".into()))?;
        let (addresses, statistics) = imported.acquire(gpu, batch, tiles, indices)?;
        state.queue(gpu, &self.model.tower, self.model.mode(arithmetic), &addresses, statistics)?;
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
        gpu.drain("score tiles")?;
        let kept = state.staging.take().filter(|staging| staging.1 >= used.len());
        let size = used.len().max(bytes);
        let start = state.staging.insert(kept.map_or_else(|| gpu.allocate(size).map(|new| (new, size)), Ok)?).0.handle;
        gpu.write(start, used)?;
        let addresses: Vec<u64> = indices.iter().map(|&index| start + u64::from(index) * bytes as u64).collect();
        state.queue(gpu, &self.model.tower, self.model.mode(arithmetic), &addresses, 0..0)?;
        state.mark_done(gpu)
    }

    /// Waits for the oldest submission that has not been collected. The wait fails after a minute.
    pub fn collect(&mut self) -> Result<Collected> {
        let (gpu, state) = self.state.enter()?;
        let oldest = state.pending.front().ok_or_else(|| misuse("nothing has been submitted".into()))?;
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
            return Err(misuse("earlier submissions must be collected first".into()));
        }
        self.submit_pixels(tiles, indices, Arithmetic::Exact)?;
        let scores = self.collect()?.scores;
        Ok(if embeddings { scores } else { Scores { embeddings: Vec::new(), ..scores } })
    }
}

impl State {
    /// Puts on the stream a pass for each run of the tiles at `addresses`, and the copies of its results and of the bytes
    /// of `statistics`.
    fn queue(
        &mut self,
        gpu: &Gpu,
        tower: &Tower,
        mode: Mode,
        addresses: &[u64],
        statistics: std::ops::Range<u64>,
    ) -> Result<()> {
        let capacity = self.activations.capacity;
        let dimension = tower.shape.width;
        let pass_size =
            |tiles: usize| PASS_SIZES.into_iter().find(|&size| size >= tiles).expect("no more than the largest");
        let mut padded = addresses.to_vec();
        if let Some(last) = addresses.chunks(capacity).last() {
            padded.resize(addresses.len() - last.len() + pass_size(last.len()), last[0]);
        }
        let statistics_bytes = (statistics.end - statistics.start) as usize;
        let contents = Contents { tiles: addresses.len(), addresses: padded.len(), dimension, statistics_bytes };
        let [scores_at, embeddings_at, statistics_at, _] = contents.offsets();

        let mut results = Results::new(gpu, contents, &mut self.spare)?;
        results.memory.bytes_mut()[..scores_at].copy_from_slice(bytemuck::cast_slice(&padded));
        // From here on the stream uses it, so it must outlive even a failure.
        self.pending.push_back(results);
        let Self { graphs, pending, readout, activations, gemm, .. } = self;
        let memory = &pending.back().expect("it was just added").memory;
        gpu.queue_read(statistics.start, memory, statistics_at, statistics_bytes)?;

        for first in (0..addresses.len()).step_by(capacity) {
            let tiles = capacity.min(addresses.len() - first);
            let size = pass_size(tiles);
            gpu.queue_write(activations.addresses.handle, memory, first * size_of::<u64>(), size * size_of::<u64>())?;
            let mut forward = || Pass::new(gpu, tower, activations, gemm, size).forward(mode);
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
            tower.module.on(gpu).readout(activations.features(tower), readout, tiles, [scores, embeddings])?;
            let score = size_of::<f32>();
            let embedding = dimension * size_of::<f32>();
            gpu.queue_read(scores.handle, memory, scores_at + first * score, tiles * score)?;
            gpu.queue_read(embeddings.handle, memory, embeddings_at + first * embedding, tiles * embedding)?;
        }
        Ok(())
    }

    fn mark_done(&self, gpu: &Gpu) -> Result<()> {
        self.pending.back().map_or(Ok(()), |newest| gpu.record(&newest.done))
    }
}
