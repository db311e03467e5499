//! NVIDIA's libraries, the GPUs, and owning types for the driver's objects.
//!
//! cudarc's safe layer cannot hold imported memory, and tracks events that get in the way of graph capture, so these
//! types sit on its raw calls. They are used and dropped only while their [`Gpu`] is current on the thread.

mod context_bound;
mod devices;
mod error;
mod gpu;
mod handles;
pub mod libraries;

pub use context_bound::ContextBound;
pub use devices::{CudaDevice, cuda_devices, visible_uuids};
pub use error::ErrorContext;
pub use gpu::Gpu;
pub use handles::{Buffer, Event, Graph, Owned, Pinned};
pub use libraries::cuda_libraries;
