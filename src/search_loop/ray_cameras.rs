//! Plausible cameras that take no scorer to find.

use glam::DVec3;

use crate::scene::{Bounds, Camera, Scene};
use crate::search::{Explore, Goal, Orbit, Strategy, frame};
use crate::{Error, Mode, Viewfinder};

/// Vertices that an object is framed by. More would not move the camera by a pixel.
const FRAMING_POINTS: usize = 60_000;
/// The same for a camera that is only a place to start from.
const COARSE_FRAMING_POINTS: usize = 10_000;
/// The budget of the pool that a world's opening camera comes from.
const OPENING_BUDGET: usize = 24;
/// Any other opens on a three-quarter view with this lens, in which it spans this share of the picture.
const OPENING_FORWARD: DVec3 = DVec3::new(-0.5, -0.3, -0.85);
const OPENING_FOV: f64 = 35.0;
const OPENING_FILL: f64 = 0.8;

impl Viewfinder<'_> {
    /// Points of the subject, within any `region`, that an orbit keeps in frame.
    pub(crate) fn framing_points(&self, region: Option<Bounds>) -> Result<Vec<DVec3>, Error> {
        let mut points = self.scene.subject_points(FRAMING_POINTS);
        points.retain(|&point| region.is_none_or(|region| region.contains(point)));
        if region.is_some() && !Bounds::of(points.iter().copied()).radius().is_normal() {
            let Bounds { min, max } = self.scene.subject();
            return Err(Error::Usage(format!(
                "the region has nothing to show; the scene lies from {min:.3} to {max:.3}"
            )));
        }
        Ok(points)
    }
}

/// A view to start from.
pub fn opening_camera(scene: &Scene, mode: Mode, aspect: f64) -> Camera {
    let goal = Goal { aspect, budget: OPENING_BUDGET, ..Goal::DEFAULT };
    let inside = if mode == Mode::World { Explore::new(scene, goal).ask(1).pop() } else { None };
    match inside {
        Some(proposal) => proposal.camera,
        None => frame(&scene.subject_points(COARSE_FRAMING_POINTS), OPENING_FORWARD, OPENING_FOV, aspect, OPENING_FILL),
    }
}

/// The first `count` cameras that the default search tries with seed 0, for square pictures.
pub fn sample_cameras(scene: &Scene, count: usize) -> Vec<Camera> {
    let goal = Goal { aspect: 1.0, count: 1, budget: count.max(Goal::DEFAULT.budget), ..Goal::DEFAULT };
    let mut proposals = if Mode::of(scene) == Mode::World { Explore::new(scene, goal).ask(count) } else { Vec::new() };
    proposals.extend(Orbit::new(scene, scene.subject_points(COARSE_FRAMING_POINTS), goal).ask(count - proposals.len()));
    proposals.into_iter().map(|proposal| proposal.camera).collect()
}
