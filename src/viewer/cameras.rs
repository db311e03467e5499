//! The cameras that the viewer makes by itself.

use glam::DVec3;

use crate::Mode;
use crate::scene::{Camera, Scene};
use crate::search::{Explore, Goal, Strategy, frame};

/// The eyes are this share of the target's distance apart, which is a stereographers' rule.
const EYE_SEPARATION: f64 = 1.0 / 30.0;

/// A view to start from that takes no scorer to find.
pub fn opening_camera(scene: &Scene, mode: Mode, aspect: f64) -> Camera {
    let inside =
        (mode == Mode::World).then(|| Explore::new(scene, Goal { aspect, budget: 24, ..Goal::DEFAULT }).ask(1));
    let whole = || frame(&scene.subject_points(10_000), DVec3::new(-0.5, -0.3, -0.85), 35.0, aspect, 0.8);
    inside.and_then(|proposals| Some(proposals.first()?.camera)).unwrap_or_else(whole)
}

/// One or two parallel cameras, from left to right.
pub fn eyes(camera: &Camera, count: u32) -> Vec<Camera> {
    let apart = camera.basis().x_axis * camera.position.distance(camera.target) * EYE_SEPARATION;
    let eye = |eye: u32| {
        let shift = apart * (f64::from(eye) - f64::from(count - 1) / 2.0);
        Camera { position: camera.position + shift, target: camera.target + shift, ..*camera }
    };
    (0..count).map(eye).collect()
}
