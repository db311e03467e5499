//! Scoring on an NVIDIA GPU, straight from the renderer's memory. `forward.rs` has the forward pass, and `scorer.rs`
//! queues it for each batch.

mod activations;
mod check;
mod driver;
mod forward;
mod image_tower;
mod import;
mod load;
mod model;
mod ops;
mod readback;
mod scorer;
mod verify;
mod weights;

pub use check::{KernelCheck, check_kernels};
pub use driver::{CudaDevice, cuda_devices, cuda_libraries, visible_uuids};
pub use import::{ExportedSemaphores, ExportedSlot, ExportedTiles};
pub use model::{Arithmetic, CudaModel};
pub use readback::ScoredBatch;
pub use scorer::CudaScorer;
