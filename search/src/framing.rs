//! Places a camera so that a set of points fills its picture.

use belvedere_scene::{Bounds, Camera};
use glam::{DVec2, DVec3};

use crate::parameters::framing::{CENTRING_STEPS, CENTRING_TOLERANCE, MIN_CLEARANCE};
use crate::parameters::orbit;

/// How an object sits in its picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Framing {
    /// The share of the picture's width or height that it spans, whichever is more.
    pub fill: f64,
    /// Its lowest point is on the bottom margin, however tall it is. Otherwise it is centred.
    pub is_on_ground: bool,
}

impl Framing {
    /// That of an [`crate::Orbit`]'s views.
    pub const USUAL: Self = Self { fill: orbit::FILL, is_on_ground: false };

    /// The closest camera that looks along `forward` and holds all `points` so.
    pub fn camera(self, points: &[DVec3], forward: DVec3, fov: f64, aspect: f64) -> Camera {
        let lens = Camera::looking_at(DVec3::ZERO, forward, fov);
        let basis = lens.basis();
        let slopes = lens.half_extent(aspect) * self.fill;
        let origin = points.first().copied().unwrap_or_default();
        let local: Vec<DVec3> = points.iter().map(|&point| basis.transpose() * (point - origin)).collect();
        let bounds = Bounds::of(local.iter().copied());

        // On each axis, push the two side planes in until they touch the points. The eye is where they meet.
        let (mut low, mut high) = (DVec2::INFINITY, DVec2::NEG_INFINITY);
        for point in &local {
            low = low.min(point.truncate() - slopes * point.z);
            high = high.max(point.truncate() + slopes * point.z);
        }
        let back = ((high - low) / (2.0 * slopes)).max_element().max(bounds.max.z + bounds.radius() * MIN_CLEARANCE);
        let mut eye = ((low + high) * 0.5).extend(back);
        // The axis with room to spare is centred for a nearer eye, so centre it again on what is projected.
        let inverse_depths: Vec<f64> = local.iter().map(|point| (back - point.z).recip()).collect();
        for _ in 0..CENTRING_STEPS {
            let projected = local.iter().zip(&inverse_depths).map(|(point, &scale)| (*point - eye).truncate() * scale);
            let (low, high) =
                projected.fold((DVec2::INFINITY, DVec2::NEG_INFINITY), |(low, high), at| (low.min(at), high.max(at)));
            let middle = (low + high) * 0.5;
            eye += middle.extend(0.0) * (back - bounds.center().z);
            if (middle / slopes).abs().max_element() < CENTRING_TOLERANCE {
                break;
            }
        }
        if self.is_on_ground {
            // The bottom plane still touches the points.
            eye.y = low.y + slopes.y * back;
        }
        let position = origin + basis * eye;
        Camera { position, target: position + lens.forward() * (eye.z - bounds.center().z), ..lens }
    }
}

/// The closest camera that looks along `forward` and holds all `points` within the share `fill` of its picture's width
/// and height, with equal margins on opposite sides.
pub fn frame(points: &[DVec3], forward: DVec3, fov: f64, aspect: f64, fill: f64) -> Camera {
    Framing { fill, is_on_ground: false }.camera(points, forward, fov, aspect)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_fill_the_frame_and_are_centred() {
        let corners = Bounds { min: DVec3::new(100.0, 0.0, 3.0), max: DVec3::new(104.0, 1.0, 5.0) }.corners();
        for aspect in [0.5, 1.0, 3.0] {
            let camera = frame(&corners, DVec3::new(-1.0, -0.5, -2.0), 35.0, aspect, 0.9);
            let seen = Bounds::of(corners.map(|corner| {
                let local = camera.basis().transpose() * (corner - camera.position);
                (local.truncate() / (-local.z * camera.half_extent(aspect))).extend(0.0)
            }));
            assert!((seen.max.max_element() - 0.9).abs() < 0.005, "{seen:?}");
            assert!(seen.center().length() < 0.005, "{seen:?}");
        }
    }
}
