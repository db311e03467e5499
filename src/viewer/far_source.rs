//! The viewer's link to split rendering.

use crate::renderer::Far;
use crate::scene::Camera;
use crate::{Error, Viewfinder};

/// What stands in for the far part of the scene. The `stream` feature has the only one.
pub(crate) trait FarSource {
    /// Follows a camera whose frames have this `size`. Says whether the next frame would differ.
    fn follow(&mut self, camera: &Camera, size: [u32; 2]) -> bool;
    fn far(&self) -> Far<'_>;
    /// In stops.
    fn exposure(&self) -> f32;
    /// One line about the connection.
    fn status(&self) -> String;
}

/// Makes a [`FarSource`] for a budget of so many frames a second.
pub(crate) type Connect<'a> = &'a dyn Fn(&Viewfinder, f64) -> Result<Box<dyn FarSource>, Error>;
