//! From the inputs of a run to its assets.

pub mod choices;
pub mod listing;
pub mod manifest;
pub mod queue;
