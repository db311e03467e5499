//! A loaded model on the CPU or on CUDA. It outlives scenes, so a run over many loads it once.

use std::sync::{Arc, Mutex, PoisonError};

use crate::hand_off::{HandOff, Tiles};
use crate::inference::{
    self, Arithmetic, CpuScorer, CudaDevice, CudaModel, CudaScorer, GEOMETRY_TILE, Precision, Prompts, Scores,
};
use crate::scene::Warning;
use crate::{Error, ErrorKind, Machine, MachineOptions, Model, machine};

/// A CPU gains nothing from large batches, and small ones let the search learn sooner.
const CPU_BATCH: usize = 12;
/// Enough to fill a GPU.
const CUDA_BATCH: usize = 256;
/// The working memory of this many ended jobs stays on the card for the next.
const IDLE_CUDA_SCORERS: usize = 4;

#[derive(Clone)]
pub(crate) enum Engine {
    Cpu(CpuScorer),
    Cuda(Arc<CudaScorers>),
    Geometry,
}

/// What judges, which decides how much a search can afford.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScorerKind {
    Cpu,
    Cuda,
    Geometry,
}

impl ScorerKind {
    /// That of [`Scorer::new`], unless CUDA fails to start.
    pub fn expected(machine: &Machine, model: &Model) -> Self {
        match (model, &machine.cuda) {
            (Model::Geometry, _) => Self::Geometry,
            (_, Some(_)) => Self::Cuda,
            (_, None) => Self::Cpu,
        }
    }
}

/// A model on a card. Each job that runs has a stream and working memory of its own.
pub(crate) struct CudaScorers {
    idle: Mutex<Vec<CudaScorer>>,
    model: CudaModel,
}

impl CudaScorers {
    pub fn take(&self, prompts: &Prompts) -> Result<CudaScorer, Error> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut scorer = idle.map_or_else(|| self.model.scorer(prompts), Ok)?;
        scorer.set_prompts(prompts)?;
        Ok(scorer)
    }

    pub fn put_back(&self, scorer: CudaScorer) {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        if idle.len() < IDLE_CUDA_SCORERS {
            idle.push(scorer);
        }
    }
}

/// Judges tiles, for any number of jobs at once. Each search brings its own prompts. A clone shares the loaded model.
#[derive(Clone)]
pub struct Scorer {
    pub(crate) engine: Engine,
    prompts: Prompts,
    /// Why a GPU that is present does not score, or does not score at its full speed.
    pub warnings: Vec<Warning>,
}

impl Scorer {
    /// On CUDA where the machine has it and it starts; otherwise on the CPU, with a warning that says why.
    pub fn new(machine: &Machine, model: &Model, prompts: &Prompts) -> Result<Self, Error> {
        Self::on_best(machine.cuda.as_ref(), machine.passed_over.clone(), machine.require_gpu, model, prompts)
    }

    /// The same for tiles that another renderer draws. It needs no Vulkan, and so takes only a CUDA device's ordinal or
    /// UUID as a choice.
    pub fn standalone(options: &MachineOptions, model: &Model, prompts: &Prompts) -> Result<Self, Error> {
        let (gpu, passed_over) = machine::choose_cuda(options.device.as_deref())?;
        Self::on_best(gpu.as_ref(), passed_over, options.require_gpu, model, prompts)
    }

    fn on_best(
        gpu: Option<&CudaDevice>,
        passed_over: Option<String>,
        require_gpu: bool,
        model: &Model,
        prompts: &Prompts,
    ) -> Result<Self, Error> {
        let _span = tracing::info_span!("load model").entered();
        let Model::Weights(files) = model else { return Self::on_cpu(model, prompts, Precision::Auto) };
        let on_cuda = gpu.map(|gpu| CudaScorer::new(gpu, files, prompts).map_err(Error::from));
        let passed_over = match on_cuda {
            Some(Ok(scorer)) => return Ok(Self::with_cuda(scorer, prompts)),
            Some(Err(error)) if error.kind() == ErrorKind::Usage => return Err(error),
            Some(Err(error)) => Some(error.to_string()),
            None => passed_over,
        };
        if require_gpu {
            let cause = passed_over.unwrap_or_else(|| "scoring needs an NVIDIA GPU, and there is none".into());
            return Err(Error::NoGpu(cause));
        }
        let warning = |cause| Warning::new("gpu-passed-over", format!("scoring on the CPU, since {cause}"));
        Ok(Self {
            warnings: passed_over.map(warning).into_iter().collect(),
            ..Self::on_cpu(model, prompts, Precision::Auto)?
        })
    }

    /// On the CPU, whatever the machine has.
    pub fn on_cpu(model: &Model, prompts: &Prompts, precision: Precision) -> Result<Self, Error> {
        let engine = match model {
            Model::Weights(files) => Engine::Cpu(CpuScorer::new(files, prompts, precision)?),
            Model::Geometry => refuse_taste(prompts).map(|()| Engine::Geometry)?,
        };
        Ok(Self { engine, prompts: prompts.clone(), warnings: Vec::new() })
    }

    /// On the first CUDA device, for tiles from the host. It needs no Vulkan.
    pub fn on_cuda(model: &Model, prompts: &Prompts) -> Result<Self, Error> {
        let files = model.files()?;
        let gpu = &inference::cuda_devices()?[0];
        Ok(Self::with_cuda(CudaScorer::new(gpu, files, prompts)?, prompts))
    }

    fn with_cuda(first: CudaScorer, prompts: &Prompts) -> Self {
        let model = first.model().clone();
        let warning = |cause| Warning::new("gpu-slowed", format!("the GPU searches in f16, since {cause}"));
        let warnings = model.demotion().map(warning).into_iter().collect();
        Self {
            engine: Engine::Cuda(CudaScorers { idle: vec![first].into(), model }.into()),
            prompts: prompts.clone(),
            warnings,
        }
    }

    /// Judges pixels and files by `prompts` from now on.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<(), Error> {
        drop(HandOff::new(self, prompts)?);
        self.prompts = prompts.clone();
        Ok(())
    }

    /// A warning for each of `prompts` that the model reads only in part.
    pub fn prompt_warnings(&self, prompts: &Prompts) -> Result<Vec<Warning>, Error> {
        let omissions = match &self.engine {
            Engine::Cpu(scorer) => scorer.omissions(prompts)?,
            Engine::Cuda(scorers) => scorers.model.omissions(prompts)?,
            Engine::Geometry => Vec::new(),
        };
        Ok(omissions.into_iter().map(|omission| Warning::new("prompt-cut", omission)).collect())
    }

    /// All that a search by `prompts` starts with.
    pub(crate) fn search_warnings(&self, prompts: &Prompts) -> Result<Vec<Warning>, Error> {
        Ok([self.warnings.clone(), self.prompt_warnings(prompts)?].concat())
    }

    pub(crate) fn prompts(&self) -> &Prompts {
        &self.prompts
    }

    /// The model, back end and precision.
    pub fn describe(&self) -> String {
        match &self.engine {
            Engine::Cpu(scorer) => scorer.describe(),
            Engine::Cuda(scorers) => scorers.model.describe(Arithmetic::Exact),
            Engine::Geometry => format!("{}, CPU, no weights", Model::GEOMETRY),
        }
    }

    /// The same for a search that Belvedere's own renderer draws, which may steer by faster arithmetic.
    pub fn describe_search(&self) -> String {
        match &self.engine {
            Engine::Cuda(scorers) if self.approximates() => {
                format!("{}, then f16", scorers.model.describe(Arithmetic::Fast))
            }
            _ => self.describe(),
        }
    }

    /// Whether such a search steers by rough scores, and so scores its leaders again.
    pub(crate) fn approximates(&self) -> bool {
        matches!(&self.engine, Engine::Cuda(scorers) if scorers.model.approximates())
    }

    pub(crate) fn kind(&self) -> ScorerKind {
        match self.engine {
            Engine::Cpu(_) => ScorerKind::Cpu,
            Engine::Cuda(_) => ScorerKind::Cuda,
            Engine::Geometry => ScorerKind::Geometry,
        }
    }

    /// The tiles that it is best given at a time.
    pub(crate) fn batch_size(&self) -> usize {
        if self.is_cuda() { CUDA_BATCH } else { CPU_BATCH }
    }

    /// The side of the square tiles that it takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        match &self.engine {
            Engine::Cpu(scorer) => scorer.tile_size(),
            Engine::Cuda(scorers) => scorers.model.tile_size(),
            Engine::Geometry => GEOMETRY_TILE,
        }
    }

    /// Whether it runs on a GPU.
    pub fn is_cuda(&self) -> bool {
        matches!(self.engine, Engine::Cuda(_))
    }

    /// Scores the tiles at `indices`, with their embeddings. `tiles` holds consecutive squares of sRGB RGBA8.
    ///
    /// # Panics
    /// If an index lies beyond `tiles`.
    pub fn score_pixels(&self, tiles: &[u8], indices: &[u32]) -> Result<Scores, Error> {
        HandOff::new(self, &self.prompts)?.score(Tiles::Host(tiles), indices)
    }
}

pub(crate) fn refuse_taste(prompts: &Prompts) -> Result<(), Error> {
    match prompts.wanted.is_empty() && prompts.avoid.is_empty() && prompts.head.is_none() {
        true => Ok(()),
        false => Err(Error::Usage(
            "the geometry scorer takes no prompts and no head; drop them, or choose another model".into(),
        )),
    }
}
