//! One turn round an object.

use std::f64::consts::{PI, TAU};

use belvedere_scene::{Bounds, Camera};
use glam::{DMat3, DVec2, DVec3};

use crate::Framing;
use crate::parameters::turntable::*;

/// The cameras of `frames` frames that go once round the object whose vertices are `points`. The one after the last
/// would be the first again.
///
/// That is `start`, if the object stays in its picture all the way round. Otherwise it looks the same way, from as far
/// back as it must, or as a `framing` says.
pub fn turntable(points: &[DVec3], start: Camera, aspect: f64, framing: Option<Framing>, frames: usize) -> Vec<Camera> {
    let center = Bounds::of(points.iter().copied()).center();
    let swept = swept_outline(points, center);
    let is_kept = swept.iter().all(|&point| narrowed(start, MAX_KEPT_FILL).frames(point, aspect));
    let framing = framing.unwrap_or(Framing { fill: FILL, is_on_ground: false });
    let mut first = if is_kept { start } else { framing.camera(&swept, start.forward(), start.fov, aspect) };
    // Straight up or down, the top of the picture would not turn with the camera.
    if first.forward().cross(first.up).length() < MIN_UP_SINE {
        first.up = first.basis().y_axis;
    }

    let about_axis = Camera { position: first.position - center, target: first.target - center, ..first };
    let turned = |frame: usize| {
        let camera = about_axis.rotated(DMat3::from_rotation_y(-TAU * frame as f64 / frames as f64));
        Camera { position: camera.position + center, target: camera.target + center, ..camera }
    };
    [first].into_iter().chain((1..frames).map(turned)).collect()
}

/// With a lens that shows this `share` of the picture's width and height.
fn narrowed(camera: Camera, share: f64) -> Camera {
    Camera { fov: 2.0 * (camera.half_extent(1.0).y * share).atan().to_degrees(), ..camera }
}

/// Points that outline the space which `points` pass through as they turn about the vertical through `center`.
fn swept_outline(points: &[DVec3], center: DVec3) -> Vec<DVec3> {
    let to_profile = |point: &DVec3| DVec2::new((point - center).with_y(0.0).length(), point.y - center.y);
    let profile = Vec::from_iter(points.iter().map(to_profile));
    let outermost = |step: usize| {
        let outward = DVec2::from_angle(PI * (step as f64 / PROFILE_STEPS as f64 - 0.5));
        profile.iter().copied().max_by(|a, b| a.dot(outward).total_cmp(&b.dot(outward)))
    };
    let ring = |corner: DVec2| {
        (0..RING_STEPS).map(move |step| {
            center + DMat3::from_rotation_y(TAU * step as f64 / RING_STEPS as f64) * corner.extend(0.0)
        })
    };
    (0..=PROFILE_STEPS).filter_map(outermost).flat_map(ring).collect()
}
