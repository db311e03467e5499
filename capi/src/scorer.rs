//! A loaded model.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use belvedere::inference::{self, Bytes, DEFAULT_MODEL, ModelFiles, Prompts};
use belvedere::{Error, Model, Scorer};

use crate::call::{create, destroy};
use crate::context::{BV_LOG_INFO, BvContext, Context};
use crate::input::{UserData, descriptor, flags, given, slice, text};
use crate::memory::Reservation;
use crate::progress::{BvProgressCallback, report};
use crate::status::{BvStatus, Result, usage};

/// One file of a model's folder.
#[repr(C)]
pub struct BvFile {
    /// config.json, model.safetensors, preprocessor_config.json or tokenizer.json. A SigLIP needs the last too, except
    /// for the default one with no prompts.
    pub name: *const c_char,
    /// Not copied: it must outlive the scorer and its jobs.
    pub data: *const c_void,
    pub length: usize,
}

/// Download a hub model that is not in the cache.
pub const BV_SCORER_DOWNLOAD: u32 = 1;

#[repr(C)]
pub struct BvScorerDesc {
    pub size: usize,
    /// A folder, PanoTree's .pth.tar, a Hugging Face hub id, or "geometry", which needs no weights. By default, SigLIP.
    pub model: *const c_char,
    /// The model's files in memory. `model` is then only its name.
    pub files: *const BvFile,
    pub file_count: u32,
    /// BV_SCORER_ bits.
    pub flags: u32,
    /// Hears of a download, which it cannot cancel.
    pub progress: BvProgressCallback,
    pub progress_user: *mut c_void,
}

/// Judges views, for any number of jobs at once.
pub struct BvScorer(pub(crate) Arc<LoadedScorer>);

pub(crate) struct LoadedScorer {
    pub scorer: Scorer,
    pub parameters: u64,
    _reservation: Reservation,
    pub context: Arc<Context>,
}

/// The files outlive the scorer, so `'static` holds for as long as they are read.
unsafe fn file(file: &BvFile) -> Result<(String, Bytes)> {
    let content: &'static [u8] = slice(file.data.cast(), file.length, isize::MAX as usize, "a file's data")?;
    Ok((text(file.name, "a file's name")?.ok_or_else(|| usage("a file's name is null"))?, Arc::new(content)))
}

/// Loads a model, which takes about a second, onto CUDA if the context's device has it and otherwise onto the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scorer_create(
    context: *mut BvContext,
    desc: *const BvScorerDesc,
    scorer: *mut *mut BvScorer,
) -> BvStatus {
    create(scorer, || {
        let context = Context::of(context)?;
        let desc = descriptor(desc)?;
        let name = text(desc.model, "the model")?;
        let files = slice(desc.files, desc.file_count as usize, 64, "the files")?;
        let model = match (files, flags(desc.flags)?) {
            ([], [false]) => Model::local(name.as_deref().unwrap_or(DEFAULT_MODEL))?,
            ([], [true]) => Model::locate(name.as_deref().unwrap_or(DEFAULT_MODEL), &mut |progress| {
                report(desc.progress, UserData(desc.progress_user), progress);
            })?,
            _ => {
                let files: Vec<_> = files.iter().map(|one| file(one)).collect::<Result<_>>()?;
                Model::Weights(ModelFiles::in_memory(name.as_deref().unwrap_or("memory"), files))
            }
        };
        let blame = |error: Error| match error {
            Error::Inference(inference::Error::Damaged { path, cause }) if !files.is_empty() => {
                usage(format!("{} is damaged ({cause}); check its data and its length", path.display()))
            }
            other => other.into(),
        };
        let parameters = model
            .files()
            .map_or(Ok(0), |files| context.run(|| files.parameters()))
            .map_err(|error| blame(error.into()))?;
        // Packed 8-bit weights, and each thread's activations.
        let reservation = context.memory.reserve(parameters * (8 + context.threads as u64) / 6, "the model")?;
        let scorer = context
            .run(|| match &context.machine {
                Some(machine) => Scorer::new(machine, &model, &Prompts::default()),
                None => Scorer::standalone(&context.options, &model, &Prompts::default()),
            })
            .map_err(blame)?;
        context.log.write(BV_LOG_INFO, "scorer", &scorer.describe_search());
        Ok(BvScorer(Arc::new(LoadedScorer { scorer, parameters, _reservation: reservation, context })))
    })
}

/// The side of the square that it sees each picture as, in pixels; or 0 for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scorer_tile_size(scorer: *const BvScorer) -> u32 {
    given(scorer, "the scorer").map_or(0, |scorer| scorer.0.scorer.tile_size())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scorer_destroy(scorer: *mut BvScorer) {
    destroy(scorer);
}
