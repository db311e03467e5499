//! The model that judges tiles, the hand-off of tiles to it, and the training of a head.

pub mod backend;
pub mod hand_off;
pub mod images;
pub mod model;
pub mod scorer;
pub mod train;
