//! Belvedere's C ABI. include/belvedere.h is generated from this crate, and starts with the rules for every call.
//!
//! # Safety
//! Every function here has the same contract: each pointer is null or valid for what the header says of it.

#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "one contract covers every pointer")]
#![allow(missing_docs, reason = "a field whose name says it all has no comment in the header")]

mod adaptive;
mod builder;
mod call;
mod context;
mod director;
mod exchange;
mod input;
mod instances;
mod job;
mod lock;
mod material;
mod memory;
mod mesh;
mod physics;
mod progress;
mod scene;
mod scorer;
mod status;
mod tiles;
mod values;
mod vulkan;

use std::ffi::c_char;

pub use self::{
    adaptive::*, builder::*, context::*, director::*, exchange::*, instances::*, job::*, material::*, mesh::*,
};
pub use self::{scene::*, scorer::*, status::*, tiles::*, values::*, vulkan::*};

/// Changes only when old programs would break. Structs grow at their ends without changing it.
pub const BV_ABI_VERSION: u32 = 1;

/// The library's BV_ABI_VERSION.
#[unsafe(no_mangle)]
pub extern "C" fn bv_abi_version() -> u32 {
    BV_ABI_VERSION
}

/// Its release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn bv_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
