//! Where a model runs: on the CPU, on CUDA, or nowhere for the geometry scorer.

use std::sync::{Arc, Mutex, PoisonError};

use crate::inference::{CpuScorer, CudaModel, CudaScorer, DEFAULT_MODEL, Prompts};
use crate::{Error, Machine, Model};

/// The working memory of this many ended jobs stays on the GPU for the next.
const IDLE_CUDA_SCORERS: usize = 4;

#[derive(Clone)]
pub(crate) enum ScorerBackend {
    Cpu(CpuScorer),
    Cuda(Arc<CudaScorerPool>),
    Geometry,
}

/// What judges, which decides how much a search can afford.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScorerKind {
    Cpu,
    Cuda,
    Geometry,
}

/// What a search must know of its scorer before that has loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ScorerTraits {
    pub kind: ScorerKind,
    /// The shipped heads then apply.
    pub is_default_model: bool,
}

impl ScorerTraits {
    /// Those of [`crate::Scorer::new`], unless CUDA fails to start or the model is a copy of the default one.
    pub fn expected(machine: &Machine, model: &Model) -> Self {
        let kind = match (model, &machine.cuda) {
            (Model::Geometry, _) => ScorerKind::Geometry,
            (_, Some(_)) => ScorerKind::Cuda,
            (_, None) => ScorerKind::Cpu,
        };
        Self { kind, is_default_model: matches!(model, Model::Weights(files) if files.name() == DEFAULT_MODEL) }
    }
}

/// A model on a GPU. Each job that runs has a stream and working memory of its own.
pub(crate) struct CudaScorerPool {
    idle: Mutex<Vec<CudaScorer>>,
    pub model: CudaModel,
}

impl CudaScorerPool {
    pub fn new(first: CudaScorer) -> Self {
        Self { model: first.model().clone(), idle: vec![first].into() }
    }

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

/// The geometry scorer has no use for prompts or a head.
pub fn refuse_prompts(prompts: &Prompts) -> Result<(), Error> {
    match prompts.wanted.is_empty() && prompts.avoid.is_empty() && prompts.head.is_none() {
        true => Ok(()),
        false => Err(Error::Usage(
            "the geometry scorer takes no prompts and no head; drop them, or choose another model".into(),
        )),
    }
}
