//! Guesses at what a file does not say: what the scene is about, what is only a backdrop, and which way is up.

pub mod backdrop;
pub mod hull;
pub mod shell;
pub mod stance;
pub mod subject;
pub mod surface;
pub mod twins;
pub mod up_axis;
