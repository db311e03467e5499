//! The sun: where it stands, and how one is found in a panorama.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};

use super::color::luminance;
use super::panorama::Panorama;
use super::sequence::on_disc;

/// The brightest place is looked for in a panorama of this width, so that power counts and not one bright texel.
const SEARCH_WIDTH: usize = 256;
/// A sun lies within this many degrees of that place.
const MAX_RADIUS: f32 = 7.0;
/// It is what rises there above this many times the panorama's mean.
const THRESHOLD: f32 = 8.0;
/// It gives at least this share of all the light.
const MIN_SHARE: f32 = 0.1;
/// The tangent of the real sun's angular radius.
const MIN_SPREAD: f32 = 0.0047;

/// A distant light that casts shadows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sun {
    /// The unit direction towards it.
    pub direction: Vec3,
    /// The irradiance on a surface that faces it. With π, white shows as 1.
    pub color: Vec3,
    /// The tangent of its angular radius, which decides how soft its shadows are.
    pub spread: f32,
}

impl Sun {
    /// What a white diffuse surface reflects of it.
    pub(crate) fn light(&self, normal: Vec3) -> Vec3 {
        self.color * (self.direction.dot(normal).max(0.0) / PI)
    }

    /// The direction of a point on its disc, for a `pair` of numbers from 0 to 1.
    pub(crate) fn toward(&self, pair: Vec2) -> Vec3 {
        (self.direction + on_disc(self.direction, pair) * self.spread).normalize()
    }

    /// Takes the sun out of `panorama`, if that has one.
    pub(crate) fn extract(panorama: &mut Panorama) -> Option<Self> {
        let mean = luminance(panorama.irradiance()[0]);
        let middle = panorama.reduced(SEARCH_WIDTH).brightest();
        let excess = |radiance: Vec3| radiance * (1.0 - THRESHOLD * mean / luminance(radiance)).max(0.0);

        let mut color = Vec3::ZERO;
        let mut direction = glam::DVec3::ZERO;
        panorama.edit_cap(middle, MAX_RADIUS.to_radians(), |toward, solid_angle, &mut radiance| {
            color += excess(radiance) * solid_angle;
            direction += toward.as_dvec3() * f64::from(luminance(excess(radiance)) * solid_angle);
        });
        let power = luminance(color);
        if power <= MIN_SHARE * mean * 4.0 * PI {
            return None;
        }

        let direction = direction.normalize().as_vec3();
        let mut mean_square = 0.0;
        panorama.edit_cap(middle, MAX_RADIUS.to_radians(), |toward, solid_angle, radiance| {
            mean_square += toward.distance_squared(direction) * luminance(excess(*radiance)) * solid_angle / power;
            *radiance -= excess(*radiance);
        });
        // The mean square of the distance from a disc's middle is half that of its radius.
        Some(Self { direction, color, spread: (2.0 * mean_square).sqrt().max(MIN_SPREAD) })
    }
}

/// Where the sun stands, in degrees.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SunPosition {
    /// From +Z, which is the front, towards +X.
    pub azimuth: f32,
    /// Over the horizon.
    pub elevation: f32,
}

impl SunPosition {
    /// The unit direction towards it.
    pub fn direction(self) -> Vec3 {
        let [azimuth, elevation] = [self.azimuth, self.elevation].map(|degrees| Vec2::from_angle(degrees.to_radians()));
        Vec3::new(azimuth.y * elevation.x, elevation.y, azimuth.x * elevation.x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sun_is_taken_out_with_its_place_size_and_power() {
        let toward = SunPosition { azimuth: 270.0, elevation: 35.0 }.direction();
        let radius = 2.0_f32.to_radians();
        let radiance =
            |direction: Vec3| Vec3::splat(if direction.angle_between(toward) < radius { 2000.0 } else { 0.5 });
        let mut panorama = Panorama::from_fn(1024, radiance);
        let sun = Sun::extract(&mut panorama).unwrap();
        assert!(sun.direction.angle_between(toward) < 2e-3 && (sun.spread / radius - 1.0).abs() < 0.05, "{sun:?}");
        assert!((sun.color.x / (2000.0 * PI * radius * radius) - 1.0).abs() < 0.03, "{sun:?}");
        assert!((panorama.irradiance()[0].x - 0.5).abs() < 0.01);
    }

    #[test]
    fn a_bright_half_of_the_sky_is_no_sun() {
        assert_eq!(Sun::extract(&mut Panorama::from_fn(128, |direction| Vec3::splat(direction.y.max(0.0)))), None);
    }
}
