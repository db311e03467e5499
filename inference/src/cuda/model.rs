//! A model that is loaded on a GPU and has been checked there.

use std::sync::Arc;

use belvedere_cache::{Cache, Key};

use super::driver::Current;
use super::tower::{Mode, Tower};
use super::verify::Reference;
use super::{CudaDevice, CudaScorer, cuda_devices, libraries};
use crate::error::{Error, Result};
use crate::hub::ModelFiles;
use crate::model::Model;
use crate::prompts::Prompts;
use crate::readout::Readouts;

/// How exactly tiles are scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// f16, for scores that are shown or compared across runs.
    Exact,
    /// FP8 and merged tokens, as far as the card and the model allow. It ranks nearly alike, which is enough to steer by.
    Fast,
}

/// The weights and kernels on a GPU. A clone shares them, and any number of [`CudaScorer`]s may use them at once.
#[derive(Clone)]
pub struct CudaModel {
    pub(super) tower: Arc<Current<Tower>>,
    pub(super) readouts: Arc<Readouts>,
    pub(super) device: CudaDevice,
    fast: Mode,
    /// The model's and the card's.
    names: String,
    demotion: Option<String>,
}

impl CudaModel {
    /// Loads it, and gives its first scorer.
    ///
    /// The first time with a given card, driver, model and build, a few scores are compared with the CPU's. If the fast
    /// arithmetic fails that, it is not used. If the exact one fails, so does this.
    pub(super) fn load(device: &CudaDevice, files: &ModelFiles, prompts: &Prompts) -> Result<CudaScorer> {
        // This loads and checks the libraries, without which any other call would panic.
        cuda_devices()?;
        let model = Model::open(&files.source)?;
        let cache = Cache::of_user();
        let readouts = Arc::new(Readouts::new(files, &model, prompts)?);
        let key = Key::new("model", (env!("SOURCE_HASH"), model.fingerprint, files.source.stamp()));
        let tower = Arc::new(Tower::load(device, &model.image, key, &cache)?);
        let fast = tower.fastest_mode();
        let names = format!("{}, CUDA ({})", files.name(), device.name);
        let mut scorer =
            Self { tower, readouts, device: device.clone(), fast, names, demotion: None }.scorer(prompts)?;

        let verified = Key::new("verified", (key, device.uuid, device.compute_capability, libraries::stamps()));
        if cache.read(verified).is_some() {
            // What cannot work should fail now, while the caller can still turn to the CPU. It also spares the search the
            // wait for cuBLASLt to load its kernels.
            let grey = vec![128; scorer.model().tower.patches().tile_bytes()];
            scorer.submit_pixels(&grey, &vec![0; scorer.pass_size()], Arithmetic::Fast)?;
            return scorer.collect().map(|_| scorer);
        }
        let _span = tracing::info_span!("compare with the CPU").entered();
        let reference = Reference::new(files, &model, scorer.model().readouts.clone(), prompts)?;
        if let Some(fault) = reference.disagreement(&mut scorer, Arithmetic::Exact)? {
            let cause = format!("the scores of {} in f16 disagree with the CPU's: {fault}", device.name);
            return Err(Error::CudaUnusable { cause, fix: "run `belvedere check kernels`, and update the driver" });
        }
        let fault = match reference.disagreement(&mut scorer, Arithmetic::Fast) {
            Ok(fault) => fault.map(|fault| format!("its scores in {fast} disagree with the CPU's: {fault}")),
            Err(error) => Some(format!("{fast} does not work on it ({error})")),
        };
        if fault.is_none() {
            // A failure is not kept, so that it is reported each time, and is forgotten once it is mended.
            cache.write(verified, &[]);
            return Ok(scorer);
        }
        let demoted = Self { fast: Mode::EXACT, demotion: fault, ..scorer.model().clone() };
        drop(scorer);
        // If the fault has cost the context, this fails too.
        demoted.scorer(prompts)
    }

    /// A scorer with a stream and working memory of its own: about 300 MB for a ViT-B/16 on a large card.
    pub fn scorer(&self, prompts: &Prompts) -> Result<CudaScorer> {
        CudaScorer::of(self.clone(), prompts)
    }

    /// The side of the square tiles that it takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        self.tower.patches().tile_size() as u32
    }

    /// What the model cannot read of `prompts`, a line each.
    pub fn omissions(&self, prompts: &Prompts) -> Result<Vec<String>> {
        Ok(self.readouts.get(prompts)?.omissions.clone())
    }

    /// Whether [`Arithmetic::Fast`] differs from the exact one.
    pub fn approximates(&self) -> bool {
        self.fast != Mode::EXACT
    }

    /// Why the card does not use the fast arithmetic that it should have.
    pub fn demotion(&self) -> Option<&str> {
        self.demotion.as_deref()
    }

    /// The model, the back end and the precision.
    pub fn describe(&self, arithmetic: Arithmetic) -> String {
        format!("{}, {}", self.names, self.mode(arithmetic))
    }

    pub(super) fn mode(&self, arithmetic: Arithmetic) -> Mode {
        if arithmetic == Arithmetic::Fast { self.fast } else { Mode::EXACT }
    }
}
