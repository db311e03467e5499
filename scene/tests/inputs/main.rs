//! What people upload, each kind as a small file that the test builds.

mod common;
mod damage;
mod formats;
mod framing;
mod gltf;
mod mutation;
mod proxies;
mod rays;
mod side_files;
