//! Generated scenes and models for the demo, the tests and the benchmarks, and the small glTF writer behind them.

mod gltf;
mod island;
mod mesh_builder;
mod robot;
mod room;
pub mod seeded;
pub mod stress;

pub use gltf::export::to_core_gltf;
pub use gltf::writer::Gltf;
pub use island::island;
pub use mesh_builder::{MeshBuilder, rgb};
pub use robot::robot;
pub use room::room;
