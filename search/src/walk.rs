//! A visitor who wanders through a world on foot, for benchmarks that need a moving camera.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::Goal;
use crate::sampling::{heading, uniform};
use crate::scout::Scout;
use crate::survey::floors;

/// In metres: the height of the eye, the highest step, and how far ahead the visitor plans.
const EYE: f64 = 1.6;
const STEP: f64 = 0.6;
const FORESIGHT: f64 = 6.0;
/// The turns that are weighed, in degrees.
const TURNS: [f64; 10] = [0.0, 20.0, -20.0, 45.0, -45.0, 80.0, -80.0, 125.0, -125.0, 180.0];

/// Where every path through a world starts.
pub struct Walk<'a> {
    rays: &'a dyn RayQuery,
    /// The length of a metre: one unit, or a hundred in a world that is too large for that to be likely. It is
    /// changed as need be to keep the world's radius between 8 and 600 m.
    pub metre: f64,
    start: DVec3,
}

impl<'a> Walk<'a> {
    /// Finds a floor with room to move and much to see, if there is one.
    pub fn new(rays: &'a dyn RayQuery) -> Option<Self> {
        let scout = Scout::new(rays, Goal::DEFAULT);
        let radius = rays.subject().radius();
        let walk = Self {
            rays,
            metre: if radius > 1500.0 { 100_f64 } else { 1.0 }.clamp(radius / 600.0, radius / 8.0),
            start: DVec3::ZERO,
        };
        let appeal = |feet: DVec3| {
            let eye = feet + DVec3::Y * EYE * walk.metre;
            let toward = |yaw: f64| {
                let sight = scout.look(Camera::looking_at(eye, eye + heading(yaw, -4.0) * radius, 60.0));
                let view =
                    if sight.is_valid() { sight.richness * sight.coverage * (1.0 - sight.void).powi(4) } else { 0.0 };
                (0.02 + view) * (0.1 + walk.room(feet, yaw))
            };
            // A product, so that the place is in the middle of things.
            [0.0, 60.0, 120.0, 180.0, 240.0, 300.0].map(toward).iter().product::<f64>()
        };
        let places = (0..1500_u64).into_par_iter().flat_map_iter(|seed| floors(&scout, &mut Rng::with_seed(seed)));
        let places: Vec<_> =
            places.filter(|place| place.1 > 2.0 * walk.metre).map(|place| (place.0, appeal(place.0))).collect();
        let best = places.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self { start: best.0, ..walk })
    }

    /// The cameras of `frames` frames, `rate` to the second, at `speed` metres a second. The visitor sets out in a
    /// direction that follows from `seed`, steers round what is in the way, and looks about.
    pub fn path(&self, seed: u64, speed: f64, frames: usize, rate: f64) -> Vec<Camera> {
        let mut rng = Rng::with_seed(seed);
        let mut feet = self.start;
        let mut yaw = 137.5 * seed as f64;
        let phase = uniform(&mut rng, 0.0, 100.0);
        let mut eye = feet.y;
        let mut turning = 0.0;
        let mut pace = 0.0;
        let ease = |value: &mut f64, wanted: f64, seconds: f64| {
            *value += (wanted - *value) * (1.0 / (rate * seconds)).min(1.0)
        };
        let frame = |frame: usize| {
            let time = frame as f64 / rate + phase;
            let whim = 25.0 * (0.45 * time).sin() + 0.3 * turning;
            let merit = |turn: f64| self.room(feet, yaw + turn) - (turn - whim).abs() / 250.0;
            let turn = TURNS.map(|turn| (turn, merit(turn))).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            ease(&mut turning, turn.map_or(0.0, |turn| turn.0 * (0.6 + 0.3 * speed)).clamp(-100.0, 100.0), 0.3);
            yaw += turning / rate;
            let room = self.room(feet, yaw) * FORESIGHT;
            ease(&mut pace, speed.min((room - 1.0).max(0.0) * 2.0), 0.25);
            let next = self.floor(feet + heading(yaw, 0.0) * (pace / rate * self.metre), STEP);
            feet = next.filter(|_| room > 0.4).unwrap_or(feet);
            ease(&mut eye, feet.y, 0.2);
            let position = feet.with_y(eye + EYE * self.metre);
            let gaze = heading(yaw + 20.0 * (0.9 * time).sin(), -4.0 + 5.0 * (0.6 * time).sin());
            Camera::looking_at(position, position + gaze * 5.0 * self.metre, 60.0)
        };
        (0..frames).map(frame).collect()
    }

    /// The share of [`FORESIGHT`] that can be walked along `yaw`.
    fn room(&self, feet: DVec3, yaw: f64) -> f64 {
        let way = heading(yaw, 0.0);
        let mut at = feet;
        let stride = |_: &u32| {
            let is_free =
                |height: f64| self.rays.cast(at + DVec3::Y * height * self.metre, way, 0.75 * self.metre).is_none();
            let next = self.floor(at + way * 0.5 * self.metre, STEP).filter(|_| is_free(STEP) && is_free(EYE));
            next.inspect(|&next| at = next).is_some()
        };
        (0..(FORESIGHT * 2.0) as u32).take_while(stride).count() as f64 / (FORESIGHT * 2.0)
    }

    /// The floor within `reach` metres above or below a point.
    fn floor(&self, near: DVec3, reach: f64) -> Option<DVec3> {
        let from = near + DVec3::Y * reach * self.metre;
        Some(from - DVec3::Y * self.rays.cast(from, DVec3::NEG_Y, 2.0 * reach * self.metre)?.distance)
    }
}
