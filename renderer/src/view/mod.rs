//! What a draw looks at: a camera with its projection, and the part of the scene or of a panorama that it shows.

pub mod camera_view;
pub mod cube_tile;
pub mod cut;
