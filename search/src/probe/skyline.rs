//! The highest things in a picture. The grid of rays is too coarse to see a tip that is cut off.

use belvedere_scene::{Camera, RayQuery};

use crate::parameters::headroom::HIGHEST_SUMMIT;

/// How the scene's summits lie against the top of a picture, for those that are within its width.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skyline {
    /// The place of the highest, where the top of the picture is 1.
    pub top: f64,
    /// The share of them that lack headroom.
    pub crowded: f64,
}

impl Skyline {
    pub fn new(rays: &dyn RayQuery, camera: &Camera, aspect: f64) -> Self {
        let to_camera = camera.basis().transpose();
        let half_extent = camera.half_extent(aspect);
        let mut top = f64::NEG_INFINITY;
        let mut crowded = 0;
        let mut count = 0;
        for &summit in rays.summits() {
            let local = to_camera * (summit - camera.position);
            let place = local.truncate() / (-local.z * half_extent);
            if local.z < 0.0 && place.x.abs() < 1.0 {
                top = top.max(place.y);
                crowded += usize::from(place.y > HIGHEST_SUMMIT);
                count += 1;
            }
        }
        Self { top, crowded: crowded as f64 / f64::from(count.max(1)) }
    }
}
