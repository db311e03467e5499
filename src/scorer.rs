//! A loaded model on the CPU or on CUDA. It outlives scenes, so a run over many loads it once.

use crate::inference::{self, CpuScorer, CudaDevice, CudaScorer, GEOMETRY_TILE, Precision, Prompts, Scores};
use crate::scene::Warning;
use crate::{Error, ErrorKind, Machine, MachineOptions, Model, machine};

pub(crate) enum Engine {
    Cpu(Box<CpuScorer>),
    Cuda(Box<CudaScorer>),
    Geometry,
}

/// Judges tiles.
pub struct Scorer {
    pub(crate) engine: Engine,
    prompts: Prompts,
    /// Why a GPU that is present does not score.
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
            Some(Ok(scorer)) => return Ok(Self::with(Engine::Cuda(Box::new(scorer)), prompts)),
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
            Model::Weights(files) => Engine::Cpu(Box::new(CpuScorer::new(files, prompts, precision)?)),
            Model::Geometry => refuse_taste(prompts).map(|()| Engine::Geometry)?,
        };
        Ok(Self::with(engine, prompts))
    }

    /// On the first CUDA device, for tiles from the host. It needs no Vulkan.
    pub fn on_cuda(model: &Model, prompts: &Prompts) -> Result<Self, Error> {
        let (files, gpu) = (model.files()?, &inference::cuda_devices()?[0]);
        Ok(Self::with(Engine::Cuda(Box::new(CudaScorer::new(gpu, files, prompts)?)), prompts))
    }

    fn with(engine: Engine, prompts: &Prompts) -> Self {
        Self { engine, prompts: prompts.clone(), warnings: Vec::new() }
    }

    /// Judges by `prompts` from now on.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<(), Error> {
        match &mut self.engine {
            _ if self.prompts == *prompts => {}
            Engine::Cpu(scorer) => scorer.set_prompts(prompts)?,
            Engine::Cuda(scorer) => scorer.set_prompts(prompts)?,
            Engine::Geometry => refuse_taste(prompts)?,
        }
        self.prompts = prompts.clone();
        Ok(())
    }

    /// The model, back end and precision.
    pub fn describe(&self) -> String {
        match &self.engine {
            Engine::Cpu(scorer) => scorer.describe(),
            Engine::Cuda(scorer) => scorer.describe(),
            Engine::Geometry => format!("{}, CPU, no weights", Model::GEOMETRY),
        }
    }

    /// The side of the square tiles that it takes, in pixels.
    pub fn tile_size(&self) -> u32 {
        match &self.engine {
            Engine::Cpu(scorer) => scorer.tile_size(),
            Engine::Cuda(scorer) => scorer.tile_size(),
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
    pub fn score_pixels(&mut self, tiles: &[u8], indices: &[u32]) -> Result<Scores, Error> {
        match &mut self.engine {
            Engine::Cpu(scorer) => Ok(scorer.score(tiles, indices, true)),
            Engine::Cuda(scorer) => Ok(scorer.score_pixels(tiles, indices, true)?),
            Engine::Geometry => Ok(inference::score_geometry(tiles, indices)),
        }
    }
}

fn refuse_taste(prompts: &Prompts) -> Result<(), Error> {
    match prompts.wanted.is_empty() && prompts.avoid.is_empty() && prompts.head.is_none() {
        true => Ok(()),
        false => Err(Error::Usage(
            "the geometry scorer takes no prompts and no head; drop them, or choose another model".into(),
        )),
    }
}
