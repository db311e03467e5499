//! Final pictures, and the steps that only they have.

mod bloom;
mod depth_of_field;
mod light_upload;
pub mod picture_renderer;
mod pieces;
