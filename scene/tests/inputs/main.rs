//! What people upload, each kind as a small file that the test builds.

mod collada;
mod common;
mod damage;
mod formats;
mod framing;
mod gltf;
mod mutation;
mod oddities;
mod proxies;
mod rays;
mod side_files;
mod splats;
#[cfg(feature = "step")]
mod step;
mod three_mf;
#[cfg(feature = "usd")]
mod usd;
mod vox;
