//! The two cameras of a stereo view.

use crate::scene::Camera;

/// The eyes are this share of the target's distance apart, which is a stereographers' rule.
const EYE_SEPARATION: f64 = 1.0 / 30.0;

/// One or two parallel cameras, from left to right.
pub fn eyes(camera: &Camera, count: u32) -> Vec<Camera> {
    let apart = camera.basis().x_axis * camera.position.distance(camera.target) * EYE_SEPARATION;
    let eye = |eye: u32| {
        let shift = apart * (f64::from(eye) - f64::from(count - 1) / 2.0);
        Camera { position: camera.position + shift, target: camera.target + shift, ..*camera }
    };
    (0..count).map(eye).collect()
}
