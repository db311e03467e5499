//! Scores tiles with a vision transformer, on the CPU or on CUDA.
//!
//! ```no_run
//! use belvedere_inference::{CpuScorer, DEFAULT_MODEL, ModelFiles, Precision, Prompts};
//!
//! let files = ModelFiles::locate(DEFAULT_MODEL, &mut |_| {})?;
//! let scorer = CpuScorer::new(&files, &Prompts::default(), Precision::Auto)?;
//! let grey = vec![128; 4 * scorer.tile_size().pow(2) as usize];
//! println!("{}", scorer.score(&grey, &[0], false).scores[0]);
//! # Ok::<(), belvedere_inference::Error>(())
//! ```

mod cpu;
mod cpu_scorer;
mod cuda;
mod error;
mod geometry;
mod head;
mod hub;
mod math;
mod model;
mod prompts;
mod readout;
mod scores;

pub use cpu::InstructionSet;
pub use cpu_scorer::{CpuScorer, Precision};
pub use cuda::{
    Arithmetic, CudaDevice, CudaModel, CudaScorer, ExportedSemaphores, ExportedSlot, ExportedTiles, KernelCheck,
    ScoredBatch, check_kernels, cuda_devices, cuda_libraries, visible_uuids,
};
pub use error::{Error, ErrorKind, Result};
pub use geometry::{GEOMETRY_TILE_SIZE, score_geometry};
pub use head::{Accuracy, Head, LinearHead, ShippedHeads};
pub use hub::{DEFAULT_MODEL, DownloadProgress, ModelFiles};
pub use model::Bytes;
pub use prompts::{PromptNotes, Prompts, Subject, default_prompt_file, embed_texts};
pub use scores::Scores;
