//! Loads a model onto a GPU, and checks it against the CPU the first time.

use std::sync::Arc;

use belvedere_cache::{Cache, Key};

use super::driver::{CudaDevice, cuda_devices, libraries};
use super::image_tower::{ImageTower, PassMode};
use super::model::{Arithmetic, CudaModel};
use super::scorer::CudaScorer;
use super::verify::Reference;
use crate::error::{Error, Result};
use crate::hub::ModelFiles;
use crate::model::Model;
use crate::prompts::Prompts;
use crate::readout::ReadoutCache;

impl CudaScorer {
    /// Loads a [`CudaModel`], and gives its first scorer. `device` comes from [`cuda_devices`].
    ///
    /// The first time with a given GPU, driver, model and build, a few scores are compared with the CPU's. If the
    /// approximate arithmetic fails that, it is not used. If the exact one fails, so does this.
    pub fn new(device: &CudaDevice, files: &ModelFiles, prompts: &Prompts) -> Result<Self> {
        // This loads and checks the libraries, without which any other call would panic.
        cuda_devices()?;
        let model = Model::open(&files.source)?;
        let cache = Cache::from_env();
        let readouts = Arc::new(ReadoutCache::new(files, &model, prompts)?);

        let key = Key::new("model", (env!("SOURCE_HASH"), model.fingerprint, files.source.stamp()));
        let tower = Arc::new(ImageTower::load(device, &model.image, key, &cache)?);
        let loaded = CudaModel {
            approximate_mode: tower.fastest_mode(),
            tower,
            readouts,
            device: device.clone(),
            description: format!("{}, CUDA ({})", files.name(), device.name),
            fallback_reason: None,
        };
        let mut scorer = Self::with_model(loaded, prompts)?;

        let verified = Key::new("verified", (key, device.uuid, device.compute_capability, libraries::file_stamps()));
        if cache.read(verified).is_some() {
            warm_up(&mut scorer)?;
            return Ok(scorer);
        }

        let _span = tracing::info_span!("compare with the CPU").entered();
        let reference = Reference::new(files, &model, scorer.model().readouts.clone(), prompts)?;
        require_exact_agrees(&reference, &mut scorer)?;
        let Some(fault) = approximation_fault(&reference, &mut scorer) else {
            // A failure is not cached, so that it is reported each time, and is forgotten once it is fixed.
            cache.write(verified, &[]);
            return Ok(scorer);
        };

        let exact_only =
            CudaModel { approximate_mode: PassMode::EXACT, fallback_reason: Some(fault), ..scorer.model().clone() };
        drop(scorer);
        // If the fault has destroyed the context, this fails too.
        exact_only.scorer(prompts)
    }
}

/// Runs one full pass. What cannot work should fail now, while the caller can still fall back to the CPU. It also
/// spares the search the wait for cuBLASLt to load its kernels.
fn warm_up(scorer: &mut CudaScorer) -> Result<()> {
    let grey = vec![128; scorer.model().tower.patches().tile_bytes()];
    scorer.submit_pixels(&grey, &vec![0; scorer.max_pass_size()], Arithmetic::Approximate)?;
    scorer.collect().map(drop)
}

fn require_exact_agrees(reference: &Reference, scorer: &mut CudaScorer) -> Result<()> {
    let Some(fault) = reference.disagreement(scorer, Arithmetic::Exact)? else { return Ok(()) };
    let cause = format!("the scores of {} in f16 disagree with the CPU's: {fault}", scorer.model().device.name);
    Err(Error::CudaUnusable { cause, fix: "run `belvedere check kernels`, and update the driver" })
}

/// Why the approximate arithmetic must not be used, if there is a reason.
fn approximation_fault(reference: &Reference, scorer: &mut CudaScorer) -> Option<String> {
    let mode = scorer.model().approximate_mode;
    match reference.disagreement(scorer, Arithmetic::Approximate) {
        Ok(fault) => fault.map(|fault| format!("its scores in {mode} disagree with the CPU's: {fault}")),
        Err(error) => Some(format!("{mode} does not work on it ({error})")),
    }
}
