//! Turns keys and the mouse into a camera. Every length follows from the scene, so its scale does not matter.

use std::f64::consts::FRAC_PI_2;

use glam::{DQuat, DVec2, DVec3};

use crate::scene::{Camera, RayQuery};

/// The length of a flight to a shot.
const FLIGHT_SECONDS: f64 = 0.8;
/// Radians a second, with the arrow keys.
const TURN_RATE: f64 = 1.3;

/// What the held keys ask for, each from -1 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MoveInput {
    /// Right, up and ahead.
    pub travel: DVec3,
    /// Right and down.
    pub turn: DVec2,
    /// Towards a wider lens.
    pub widen: f64,
    pub is_fast: bool,
}

pub struct Controls {
    pub camera: Camera,
    /// Turning goes round the target, and not round the eye.
    pub orbits: bool,
    /// In the scene's units a second.
    speed: f64,
    radius: f64,
    flight: Option<Flight>,
}

/// A smooth move to a shot.
#[derive(Clone, Copy)]
struct Flight {
    from: Camera,
    to: Camera,
    /// From 0 to 1.
    done: f64,
}

impl Controls {
    pub fn new(camera: Camera, radius: f64, orbits: bool) -> Self {
        let mut controls = Self { camera, orbits, speed: 0.0, radius, flight: None };
        controls.fit_speed(&camera);
        controls
    }

    /// From the eye to the target.
    pub fn distance(&self) -> f64 {
        self.camera.position.distance(self.camera.target)
    }

    fn fit_speed(&mut self, camera: &Camera) {
        self.speed = (camera.position.distance(camera.target) * 0.5).clamp(self.radius * 0.005, self.radius);
    }

    pub fn fly_to(&mut self, camera: Camera) {
        self.flight = Some(Flight { from: self.camera, to: camera, done: 0.0 });
        self.fit_speed(&camera);
    }

    pub fn is_flying(&self) -> bool {
        self.flight.is_some()
    }

    /// Where the camera is, or will be when it lands.
    pub fn destination(&self) -> Camera {
        self.flight.map_or(self.camera, |flight| flight.to)
    }

    /// Changes between flying and orbiting. An orbit goes round the surface ahead.
    pub fn toggle(&mut self, rays: &dyn RayQuery) {
        let position = self.camera.position;
        let forward = self.camera.forward();
        self.orbits = !self.orbits;
        if let Some(hit) = rays.cast(position, forward, f64::INFINITY).filter(|_| self.orbits) {
            self.camera.target = position + forward * hit.distance.max(self.radius * 1e-4);
        }
    }

    pub fn advance(&mut self, seconds: f64, movement: MoveInput) {
        if movement.turn != DVec2::ZERO {
            self.turn(movement.turn * TURN_RATE * seconds * if self.orbits { -1.0 } else { 1.0 });
        }
        if movement.travel != DVec3::ZERO {
            let DVec3 { x, y, z } = movement.travel * self.speed * seconds * if movement.is_fast { 4.0 } else { 1.0 };
            self.shift(self.camera.basis().x_axis * x + DVec3::Y * y + self.camera.forward() * z);
        }
        if movement.widen != 0.0 {
            self.camera.fov = (self.camera.fov * (movement.widen * seconds).exp2()).clamp(5.0, 120.0);
            self.flight = None;
        }
        if let Some(Flight { from, to, done }) = self.flight.take() {
            let done = done + seconds / FLIGHT_SECONDS;
            self.flight = (done < 1.0).then_some(Flight { from, to, done });
            self.camera = if done < 1.0 { between(&from, &to, done * done * (3.0 - 2.0 * done)) } else { to };
        }
    }

    /// The mouse has moved by these shares of the window's height. Dragging sideways or down looks that way in flight,
    /// and carries the scene along in an orbit.
    pub fn drag(&mut self, shares: DVec2) {
        self.turn(shares * if self.orbits { 3.0 } else { 1.5 * self.camera.fov.to_radians() });
    }

    /// The same, so that what is at the target follows the mouse.
    pub fn pan(&mut self, shares: DVec2) {
        let step = shares * 2.0 * self.camera.half_extent(1.0) * self.distance();
        self.shift(self.camera.basis() * DVec3::new(-step.x, step.y, 0.0));
    }

    /// In an orbit the wheel moves in and out. In flight it sets the speed.
    pub fn scroll(&mut self, notches: f64) {
        let factor = 1.15_f64.powf(notches);
        let limits = [self.radius * 1e-4, self.radius * 100.0];
        if self.orbits {
            let distance = (self.distance() / factor).clamp(limits[0], limits[1]);
            self.camera.position = self.camera.target - self.camera.forward() * distance;
            self.flight = None;
            self.fit_speed(&self.camera.clone());
        } else {
            self.speed = (self.speed * factor).clamp(limits[0], limits[1]);
        }
    }

    /// Right and down, in radians. The horizon ends up level.
    fn turn(&mut self, angles: DVec2) {
        let basis = self.camera.basis();
        let distance = self.distance();
        let level = DVec3::Y.cross(basis.x_axis).try_normalize().unwrap_or(-basis.z_axis);
        let level = (-basis.z_axis).with_y(0.0).try_normalize().unwrap_or(level);
        let pitch = ((-basis.z_axis.y).clamp(-1.0, 1.0).asin() - angles.y).clamp(0.01 - FRAC_PI_2, FRAC_PI_2 - 0.01);
        let reach = (DQuat::from_rotation_y(-angles.x) * level * pitch.cos() + DVec3::Y * pitch.sin()) * distance;
        let position = if self.orbits { self.camera.target - reach } else { self.camera.position };
        self.camera = Camera::looking_at(position, position + reach, self.camera.fov);
        self.flight = None;
    }

    fn shift(&mut self, step: DVec3) {
        self.camera.position += step;
        self.camera.target += step;
        self.flight = None;
    }
}

fn between(from: &Camera, to: &Camera, share: f64) -> Camera {
    let turn = DQuat::from_mat3(&from.basis()).slerp(DQuat::from_mat3(&to.basis()), share);
    let [start, end] = [from, to].map(|camera| camera.position.distance(camera.target));
    let position = from.position.lerp(to.position, share);
    let target = position + turn * DVec3::NEG_Z * (start + (end - start) * share);
    Camera { position, target, up: turn * DVec3::Y, fov: from.fov + (to.fov - from.fov) * share }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn controls(scale: f64, orbits: bool) -> Controls {
        Controls::new(Camera::looking_at(DVec3::Z * 4.0 * scale, DVec3::ZERO, 60.0), 3.0 * scale, orbits)
    }

    #[test]
    fn the_same_keys_make_the_same_journey_at_any_scale() {
        let [small, large] = [1e-3, 1e5].map(|scale| {
            let mut controls = controls(scale, false);
            controls.advance(0.5, MoveInput { travel: DVec3::ONE, turn: DVec2::X, ..MoveInput::default() });
            controls.pan(DVec2::splat(0.1));
            controls.camera.position / scale
        });
        assert!(small.distance(large) < 1e-9 && small.distance(DVec3::Z * 4.0) > 1.0, "{small} {large}");
    }

    #[test]
    fn an_orbit_keeps_its_target_and_never_tips_over() {
        let mut controls = controls(1.0, true);
        controls.drag(DVec2::new(0.1, 9.0));
        let Camera { position, target, .. } = controls.camera;
        assert!(target.length() < 1e-9 && (position.length() - 4.0).abs() < 1e-9);
        assert!(position.y > 3.99 && position.x < 0.0 && position.z > 0.0, "{position}");
    }

    #[test]
    fn a_flight_lands_exactly_unless_it_is_interrupted() {
        let mut controls = controls(1.0, false);
        let shot = Camera::looking_at(DVec3::Y, DVec3::ZERO, 40.0);
        controls.fly_to(shot);
        controls.advance(0.4, MoveInput::default());
        assert!(controls.camera.validation_error().is_none() && (controls.camera.fov - 50.0).abs() < 1e-9);
        controls.advance(0.5, MoveInput::default());
        assert_eq!((controls.camera, controls.is_flying()), (shot, false));
        controls.fly_to(Camera { fov: 90.0, ..shot });
        controls.drag(DVec2::X);
        assert!(!controls.is_flying() && controls.camera.validation_error().is_none());
    }
}
