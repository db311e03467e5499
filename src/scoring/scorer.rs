//! A loaded model on the CPU or on CUDA. It outlives scenes, so a run over many loads it once.

use super::backend::{CudaScorerPool, ScorerBackend, ScorerKind, ScorerTraits, refuse_prompts};
use crate::device::selection::select_cuda;
use crate::inference::{
    self, Arithmetic, CpuScorer, CudaDevice, CudaScorer, GEOMETRY_TILE_SIZE, Precision, PromptNotes, Prompts,
    ShippedHeads,
};
use crate::scene::Warning;
use crate::{Error, ErrorKind, Machine, MachineOptions, Model, warning_code};

/// A CPU gains nothing from large batches, and small ones let the search learn sooner.
const CPU_BATCH: usize = 12;
/// Enough to fill a GPU.
const CUDA_BATCH: usize = 256;
/// Judges tiles, for any number of jobs at once. Each search brings its own prompts. A clone shares the loaded model.
#[derive(Clone)]
pub struct Scorer {
    pub(crate) backend: ScorerBackend,
    pub(super) prompts: Prompts,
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
        let (gpu, passed_over) = select_cuda(options.device.as_deref())?;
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
        let warning = |cause| Warning::new(warning_code::GPU_PASSED_OVER, format!("scoring on the CPU, since {cause}"));
        Ok(Self {
            warnings: passed_over.map(warning).into_iter().collect(),
            ..Self::on_cpu(model, prompts, Precision::Auto)?
        })
    }

    /// On the CPU, whatever the machine has.
    pub fn on_cpu(model: &Model, prompts: &Prompts, precision: Precision) -> Result<Self, Error> {
        let backend = match model {
            Model::Weights(files) => ScorerBackend::Cpu(CpuScorer::new(files, prompts, precision)?),
            Model::Geometry => refuse_prompts(prompts).map(|()| ScorerBackend::Geometry)?,
        };
        Ok(Self { backend, prompts: prompts.clone(), warnings: Vec::new() })
    }

    /// On the first CUDA device, for tiles from the host. It needs no Vulkan.
    pub fn on_cuda(model: &Model, prompts: &Prompts) -> Result<Self, Error> {
        let files = model.files()?;
        let gpu = &inference::cuda_devices()?[0];
        Ok(Self::with_cuda(CudaScorer::new(gpu, files, prompts)?, prompts))
    }

    fn with_cuda(first: CudaScorer, prompts: &Prompts) -> Self {
        let pool = CudaScorerPool::new(first);
        let warning = |cause| Warning::new(warning_code::GPU_SLOWED, format!("the GPU searches in f16, since {cause}"));
        let warnings = pool.model.fallback_reason().map(warning).into_iter().collect();
        Self { backend: ScorerBackend::Cuda(pool.into()), prompts: prompts.clone(), warnings }
    }

    /// A warning for each of `prompts` that the model reads only in part.
    pub fn prompt_warnings(&self, prompts: &Prompts) -> Result<Vec<Warning>, Error> {
        let messages = self.prompt_notes(prompts)?.truncation_warnings.into_iter();
        Ok(messages.map(|message| Warning::new(warning_code::PROMPT_CUT, message)).collect())
    }

    pub(crate) fn prompt_notes(&self, prompts: &Prompts) -> Result<PromptNotes, Error> {
        Ok(match &self.backend {
            ScorerBackend::Cpu(scorer) => scorer.prompt_notes(prompts)?,
            ScorerBackend::Cuda(pool) => pool.model.prompt_notes(prompts)?,
            ScorerBackend::Geometry => PromptNotes::default(),
        })
    }

    /// The heads that were fitted to its embeddings, if it is the default model.
    pub(crate) fn shipped_heads(&self) -> Option<&'static ShippedHeads> {
        match &self.backend {
            ScorerBackend::Cpu(scorer) => scorer.shipped_heads(),
            ScorerBackend::Cuda(pool) => pool.model.shipped_heads(),
            ScorerBackend::Geometry => None,
        }
    }

    /// All that a search by `prompts` starts with.
    pub(crate) fn search_warnings(&self, prompts: &Prompts) -> Result<Vec<Warning>, Error> {
        Ok([self.warnings.clone(), self.prompt_warnings(prompts)?].concat())
    }

    /// Those that pixels and files are judged by.
    pub fn prompts(&self) -> &Prompts {
        &self.prompts
    }

    /// The model, back end and precision.
    pub fn describe(&self) -> String {
        match &self.backend {
            ScorerBackend::Cpu(scorer) => scorer.describe(),
            ScorerBackend::Cuda(pool) => pool.model.describe(Arithmetic::Exact),
            ScorerBackend::Geometry => format!("{}, CPU, no weights", Model::GEOMETRY),
        }
    }

    /// The same for a search that Belvedere's own renderer draws, which may steer by faster arithmetic.
    pub fn describe_search(&self) -> String {
        match &self.backend {
            ScorerBackend::Cuda(pool) if self.approximates() => {
                format!("{}, then f16", pool.model.describe(Arithmetic::Approximate))
            }
            _ => self.describe(),
        }
    }

    /// Whether such a search steers by approximate scores, and so scores its top candidates again.
    pub fn approximates(&self) -> bool {
        matches!(&self.backend, ScorerBackend::Cuda(pool) if pool.model.approximates())
    }

    pub(crate) fn traits(&self) -> ScorerTraits {
        ScorerTraits { kind: self.kind(), is_default_model: self.shipped_heads().is_some() }
    }

    pub(crate) fn kind(&self) -> ScorerKind {
        match self.backend {
            ScorerBackend::Cpu(_) => ScorerKind::Cpu,
            ScorerBackend::Cuda(_) => ScorerKind::Cuda,
            ScorerBackend::Geometry => ScorerKind::Geometry,
        }
    }

    /// The tiles that it is best given at a time.
    pub(crate) fn batch_size(&self) -> usize {
        if self.is_cuda() { CUDA_BATCH } else { CPU_BATCH }
    }

    /// The side of the square tiles that it takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        match &self.backend {
            ScorerBackend::Cpu(scorer) => scorer.tile_size(),
            ScorerBackend::Cuda(pool) => pool.model.tile_size(),
            ScorerBackend::Geometry => GEOMETRY_TILE_SIZE,
        }
    }

    /// Whether it runs on a GPU.
    pub fn is_cuda(&self) -> bool {
        matches!(self.backend, ScorerBackend::Cuda(_))
    }
}
