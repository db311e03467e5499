//! Worker processes, from both sides.

pub mod count;
pub mod process;
pub mod protocol;
pub mod retry;
pub mod serve;
pub mod set_aside;
