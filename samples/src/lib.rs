//! Generated scenes and models for the demo, the tests and the benchmarks, and the small glTF writer behind them.

mod forest;
mod gltf;
mod island;
mod model;
mod plain;
mod room;
pub mod seeded;
pub mod stress;

pub use gltf::Gltf;
pub use island::island;
pub use model::{Model, rgb};
pub use plain::plain_copy;
pub use room::{robot, room};
