//! Worker processes, from both sides.

pub mod count;
mod host_memory;
pub mod idle;
pub mod main_loop;
pub mod process;
pub mod protocol;
pub mod retry;
pub mod set_aside;
mod settled;
mod shoot_asset;
