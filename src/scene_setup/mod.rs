//! Makes a loaded scene ready to draw: world or object, its light, and its upload.

pub mod fitted;
pub mod front;
pub mod light;
pub mod look;
pub mod mode;
pub mod shape_features;
pub mod viewfinder;
