//! Lowers the scale as the camera nears what it looks at, which then fills the screen and hides the loss.

use belvedere_scene::{Camera, RayQuery};
use glam::{DVec2, DVec3};

/// The most that the scale moves in a frame, so that passing an edge does not make it jump.
const MAX_STEP: f64 = 0.02;
/// How far from the middle of the picture the outer rays lie, where its edge is at 1.
const RAY_SPREAD: f64 = 0.3;

/// A scale that falls smoothly from 1 at the distance `far` to `floor` at `near`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "described above")]
pub struct DistanceScale {
    pub near: f64,
    pub far: f64,
    pub floor: f64,
}

impl DistanceScale {
    /// The usual floor.
    pub const FLOOR: f64 = 0.45;

    /// Why it cannot be used, if it cannot.
    pub fn validation_error(&self) -> Option<&'static str> {
        if !(0.0 <= self.near && self.near < self.far && self.far.is_finite()) {
            Some("the near distance must be zero or more, and less than the far one")
        } else if !(0.4..=0.5).contains(&self.floor) {
            Some("the floor must be from 0.4 to 0.5")
        } else {
            None
        }
    }

    /// The distance to `target` while that is in view, and infinity while it is not. Without a target, the distance to
    /// the surface ahead: the median of five rays, so that a thin thing does not count.
    pub fn distance(rays: &dyn RayQuery, camera: &Camera, aspect: f64, target: Option<DVec3>) -> f64 {
        if let Some(target) = target {
            return if camera.frames(target, aspect) { target.distance(camera.position) } else { f64::INFINITY };
        }
        let mut distances = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y].map(|place| {
            let direction = camera.ray(place * RAY_SPREAD, aspect);
            rays.cast(camera.position, direction, f64::INFINITY).map_or(f64::INFINITY, |hit| hit.distance)
        });
        distances.sort_by(f64::total_cmp);
        distances[2]
    }

    /// The scale one frame after it was `scale`.
    pub(super) fn follow(&self, scale: f64, distance: f64) -> f64 {
        let along = if distance < self.far { ((distance - self.near) / (self.far - self.near)).max(0.0) } else { 1.0 };
        let wanted = 1.0 - (1.0 - self.floor) * (1.0 - along * along * (3.0 - 2.0 * along));
        wanted.clamp(scale - MAX_STEP, scale + MAX_STEP)
    }
}
