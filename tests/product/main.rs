//! The `belvedere` command, run as a user runs it. Vulkan runs under the validation layers.

mod bad_input;
mod batch;
mod bench;
mod browser;
mod catalogue;
mod clips;
mod common;
mod corpus;
mod deploy;
mod desktop;
mod director;
mod features;
mod folder;
mod formats;
mod gpu;
mod light;
mod references;
mod remote;
mod render;
mod serve;
mod shoot;
mod silence;
#[cfg(feature = "stream")]
mod stream;
mod taste;
mod understanding;
mod viewer;
