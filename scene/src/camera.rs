//! A pose and a lens.

use glam::{DMat3, DVec2, DVec3};
use serde::{Deserialize, Serialize};

/// A perspective camera in the scene's coordinates: +Y up, right-handed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Camera {
    /// The eye.
    pub position: DVec3,
    /// A point in the middle of the picture.
    pub target: DVec3,
    /// The direction that points up in the picture.
    #[serde(default = "default_up")]
    pub up: DVec3,
    /// The vertical field of view in degrees.
    #[serde(default = "default_fov")]
    pub fov: f64,
}

fn default_up() -> DVec3 {
    DVec3::Y
}

fn default_fov() -> f64 {
    60.0
}

impl Camera {
    /// A level camera.
    pub fn looking_at(position: DVec3, target: DVec3, fov: f64) -> Self {
        Self { position, target, up: DVec3::Y, fov }
    }

    /// The camera of a node that looks along its -Z, if that is a usable one.
    pub(crate) fn from_transform(transform: &glam::DAffine3, fov: f64) -> Option<Self> {
        let [forward, up] = [DVec3::NEG_Z, DVec3::Y].map(|axis| (transform.matrix3 * axis).normalize_or_zero());
        let camera = Self { position: transform.translation, target: transform.translation + forward, up, fov };
        camera.validation_error().is_none().then_some(camera)
    }

    /// Why this camera cannot take a picture, if it cannot.
    pub fn validation_error(&self) -> Option<&'static str> {
        if !(self.position.is_finite() && self.target.is_finite() && self.up.is_finite()) {
            Some("its coordinates must be finite")
        } else if (self.target - self.position).try_normalize().is_none() {
            Some("its target must differ from its position")
        } else if self.up == DVec3::ZERO {
            Some("its up must not be zero")
        } else if !(self.fov > 0.0 && self.fov < 180.0) {
            Some("its fov must lie between 0 and 180 degrees")
        } else {
            None
        }
    }

    /// The same view of a scene that has had this `rotation` about its origin.
    pub fn rotated(self, rotation: DMat3) -> Self {
        Self { position: rotation * self.position, target: rotation * self.target, up: rotation * self.up, ..self }
    }

    /// The unit direction of view.
    pub fn forward(&self) -> DVec3 {
        (self.target - self.position).normalize()
    }

    /// Columns right, up and back. Looking along `up` is allowed: -Z, or else +Y, is then the top of the picture.
    pub fn basis(&self) -> DMat3 {
        let forward = self.forward();
        let right = [self.up.normalize_or_zero(), DVec3::NEG_Z, DVec3::Y]
            .map(|up| forward.cross(up))
            .into_iter()
            .find(|right| right.length_squared() > 1e-18)
            .map_or(DVec3::X, DVec3::normalize);
        DMat3::from_cols(right, right.cross(forward), -forward)
    }

    /// Half the picture's width and height at unit distance.
    pub fn half_extent(&self, aspect: f64) -> DVec2 {
        DVec2::new(aspect, 1.0) * (self.fov.to_radians() * 0.5).tan()
    }

    /// The unit direction through a `place` in the picture, which runs from -1 to 1, with +Y up.
    pub fn ray(&self, place: DVec2, aspect: f64) -> DVec3 {
        self.basis() * (place * self.half_extent(aspect)).extend(-1.0).normalize()
    }

    /// Whether `point` falls within the picture. Something else may hide it.
    pub fn frames(&self, point: DVec3, aspect: f64) -> bool {
        let local = self.basis().transpose() * (point - self.position);
        local.truncate().abs().cmple(self.half_extent(aspect) * -local.z).all()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_straight_down_still_has_a_basis() {
        let basis = Camera::looking_at(DVec3::Y, DVec3::ZERO, 60.0).basis();
        assert_eq!(basis, DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y));
    }
}
