//! Clips: a turntable of an object, or a fly-through of a world.

pub mod draw;
pub mod options;
pub mod plan;
pub mod poses;
