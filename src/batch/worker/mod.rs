//! Worker processes, from both sides.

pub mod count;
mod host_memory;
pub mod process;
pub mod protocol;
pub mod retry;
pub mod serve;
pub mod set_aside;
