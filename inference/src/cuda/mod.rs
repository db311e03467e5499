//! Scoring on an NVIDIA GPU, straight from the renderer's memory.

mod check;
mod compile;
mod devices;
mod driver;
mod forward;
mod import;
mod kernels;
mod libraries;
mod products;
mod weights;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem::ManuallyDrop;

pub use check::{KernelCheck, check_kernels};
pub use devices::{CudaDevice, cuda_devices, visible_uuids};
pub use import::{ExportedSemaphores, ExportedSlot, ExportedTiles};
pub use libraries::cuda_libraries;

use self::driver::{Buffer, Gpu, Graph};
use self::forward::{Activations, Network};
use self::import::{Imported, misuse};
use crate::error::{Error, Result};
use crate::hub::ModelFiles;
use crate::model::Model;
use crate::prompts::Prompts;
use crate::readout::{Readout, Scores};

/// A pass is padded to one of these numbers of tiles, each of which gets a captured graph when first used. The largest
/// that fits in memory is the limit: a ViT-B/16 needs about 2.4 MB of activations a tile.
const PASS_SIZES: [usize; 7] = [1, 4, 16, 32, 64, 96, 128];

/// Scores tiles where the renderer drew them. No pixel is copied to the host.
///
/// After [`import`](Self::import), each batch in turn is [acquired](Self::acquire), [scored](Self::score) any number
/// of times, and [released](Self::release). Drop the scorer before the Vulkan objects that it imported.
pub struct CudaScorer {
    state: ManuallyDrop<State>,
    files: ModelFiles,
    description: String,
}

/// Dropped in this order.
struct State {
    graphs: HashMap<usize, Graph>,
    imported: Option<Imported>,
    /// For tiles that come from the host, with its size in bytes.
    staging: Option<(Buffer, usize)>,
    network: Network,
    gpu: Gpu,
}

// SAFETY: CUDA's handles belong to a context, not to a thread, and every method that uses one first makes that
// context current.
unsafe impl Send for CudaScorer {}

impl CudaScorer {
    /// Compiles the kernels and uploads the model. `device` comes from [`cuda_devices`].
    pub fn new(device: &CudaDevice, files: &ModelFiles, prompts: &Prompts) -> Result<Self> {
        // This loads and checks the libraries, without which any other call would panic.
        cuda_devices()?;
        let model = Model::open(&files.source)?;
        let (patches, shape) = (model.image.patches, model.image.encoder.shape);
        if shape.width != 64 * shape.heads || patches.size % 4 != 0 {
            let cause = "its kernels need attention heads 64 wide and a patch size that is a multiple of 4".into();
            return Err(Error::CudaUnusable { cause, fix: "score this model on the CPU" });
        }
        let readout = Readout::new(files, &model, prompts)?;
        let gpu = Gpu::open(device.ordinal)?;
        let network = Network {
            patches,
            shape,
            kernels: kernels::Kernels::load(&gpu, &patches, shape, device.compute_capability)?,
            products: products::Products::new(&gpu)?,
            weights: weights::Weights::upload(&gpu, &model.image, &readout)?,
            activations: (PASS_SIZES.into_iter().rev().map(|tiles| Activations::new(&gpu, &patches, shape, tiles)))
                .find(|result| !matches!(result, Err(Error::CudaOutOfMemory)))
                .unwrap_or(Err(Error::CudaOutOfMemory))?,
        };
        let state = ManuallyDrop::new(State { graphs: HashMap::new(), imported: None, staging: None, network, gpu });
        let mut scorer =
            Self { state, files: files.clone(), description: format!("{}, CUDA ({}), f16", files.name(), device.name) };
        // What cannot work should fail now, while the caller can still turn to the CPU.
        scorer.score_pixels(&vec![128; patches.tile_bytes()], &[0], false)?;
        Ok(scorer)
    }

    /// Judges by other prompts from now on. The image tower stays loaded.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<()> {
        let readout = Readout::new(&self.files, &Model::open(&self.files.source)?, prompts)?;
        let State { graphs, network, gpu, .. } = &mut *self.state;
        gpu.make_current()?;
        // They hold the old weights' address.
        graphs.clear();
        network.weights.readout = weights::Readout::upload(gpu, &readout)?;
        Ok(())
    }

    /// The side of the square tiles that the model takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        self.state.network.patches.tile_size() as u32
    }

    /// The model, the back end and the precision.
    pub fn describe(&self) -> String {
        self.description.clone()
    }

    /// Takes over the renderer's descriptors, in place of any imported before. Batches then count from 1 again.
    pub fn import(&mut self, tiles: ExportedTiles) -> Result<()> {
        self.forget_import()?;
        self.state.imported = Some(Imported::new(tiles, self.state.network.patches.tile_bytes() as u64)?);
        Ok(())
    }

    /// Lets go of the renderer's memory and semaphores, which it may then destroy.
    pub fn forget_import(&mut self) -> Result<()> {
        self.state.gpu.make_current()?;
        self.state.gpu.drain("finish earlier work")?;
        self.state.imported = None;
        Ok(())
    }

    /// Waits until `batch` is rendered, and returns the statistics of its first `tiles` tiles.
    ///
    /// The batch must already have been submitted. The wait fails after a minute.
    pub fn acquire(&mut self, batch: u64, tiles: u32) -> Result<Vec<u8>> {
        let (gpu, imported) = self.state.hand_off()?;
        imported.acquire(gpu, batch, tiles)
    }

    /// Scores the tiles at `indices` of an acquired batch.
    pub fn score(&mut self, batch: u64, indices: &[u32], embeddings: bool) -> Result<Scores> {
        let addresses = self.state.hand_off()?.1.addresses(batch, indices)?;
        self.score_at(&addresses, embeddings)
    }

    /// Uploads `tiles`, laid out as for [`crate::CpuScorer::score`], and scores those at `indices`.
    ///
    /// # Panics
    ///
    /// If an index lies beyond `tiles`.
    pub fn score_pixels(&mut self, tiles: &[u8], indices: &[u32], embeddings: bool) -> Result<Scores> {
        let State { staging, network, gpu, .. } = &mut *self.state;
        let bytes = network.patches.tile_bytes();
        let used = &tiles[..indices.iter().max().map_or(0, |&last| (last as usize + 1) * bytes)];
        gpu.make_current()?;
        let kept = staging.take().filter(|staging| staging.1 >= used.len());
        let size = used.len().max(bytes);
        let address = staging.insert(kept.map_or_else(|| gpu.allocate(size).map(|new| (new, size)), Ok)?).0.handle;
        gpu.write(address, used)?;
        let addresses: Vec<u64> = indices.iter().map(|&index| address + u64::from(index) * bytes as u64).collect();
        self.score_at(&addresses, embeddings)
    }

    fn score_at(&mut self, addresses: &[u64], embeddings: bool) -> Result<Scores> {
        let dimension = self.state.network.shape.width;
        let mut scores = Scores { dimension, ..Scores::default() };
        for addresses in addresses.chunks(self.state.network.activations.capacity) {
            self.state.run(addresses)?;
            let (gpu, results) = (&self.state.gpu, &self.state.network.activations);
            scores.scores.extend(gpu.read::<f32>(results.scores.handle, addresses.len())?);
            if embeddings {
                scores.embeddings.extend(gpu.read::<f32>(results.embeddings.handle, addresses.len() * dimension)?);
            }
        }
        if scores.scores.iter().all(|score| score.is_finite()) { Ok(scores) } else { Err(weights::out_of_range()) }
    }

    /// Lets the renderer draw over `batch`. Every batch must be released, scored or not, in order.
    pub fn release(&mut self, batch: u64) -> Result<()> {
        let (gpu, imported) = self.state.hand_off()?;
        imported.release(gpu, batch)
    }
}

impl State {
    fn hand_off(&mut self) -> Result<(&Gpu, &mut Imported)> {
        self.gpu.make_current()?;
        Ok((&self.gpu, self.imported.as_mut().ok_or_else(|| misuse("nothing has been imported".into()))?))
    }

    /// Runs one pass and waits for it.
    fn run(&mut self, addresses: &[u64]) -> Result<()> {
        let Self { graphs, network, gpu, .. } = self;
        let size = PASS_SIZES.into_iter().find(|&size| size >= addresses.len()).expect("no more than the largest");
        let mut padded = addresses.to_vec();
        padded.resize(size, addresses[0]);
        gpu.write(network.activations.addresses.handle, &padded)?;
        match graphs.entry(size) {
            Entry::Occupied(graph) => gpu.launch(graph.get())?,
            Entry::Vacant(entry) => {
                // A plain run first lets cuBLASLt plan and load its kernels, which it may not do during capture.
                network.forward(size)?;
                gpu.drain("score tiles")?;
                entry.insert(gpu.capture(|| network.forward(size))?);
            }
        }
        gpu.drain("score tiles")
    }
}

impl Drop for CudaScorer {
    fn drop(&mut self) {
        // Freeing memory waits for the stream. If that is stuck or the device is lost, leak rather than hang.
        if self.state.gpu.make_current().and_then(|()| self.state.gpu.drain("finish")).is_ok() {
            // SAFETY: the state is not used again.
            unsafe { ManuallyDrop::drop(&mut self.state) };
        }
    }
}
