//! Running long work: progress, stopping, background tasks, and limits on threads and memory.

pub mod memory;
pub mod progress;
pub mod stop;
pub mod task;
pub mod thread_pool;
