//! A visitor who wanders through a world on foot, for benchmarks that need a moving camera.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::Goal;
use crate::context::SearchContext;
use crate::sampling::{heading, uniform};
use crate::world::floors;

// No shot depends on these numbers. Lengths are in metres, angles in degrees and times in seconds.

/// A world with a larger radius than this, in its own units, is taken to be in centimetres.
const CENTIMETRE_RADIUS: f64 = 1500.0;
/// The metre is then changed as need be to keep the radius within these.
const MIN_RADIUS: f64 = 8.0;
const MAX_RADIUS: f64 = 600.0;

const EYE_HEIGHT: f64 = 1.6;
const MIN_HEADROOM: f64 = 2.0;
const MAX_STEP_HEIGHT: f64 = 0.6;
/// How far ahead the visitor plans, in strides of this length, each of which needs this much free space ahead.
const LOOKAHEAD: f64 = 6.0;
const STRIDE: f64 = 0.5;
const STRIDE_CLEARANCE: f64 = 0.75;

/// Random columns of the world in which a start is looked for.
const START_TRIES: u64 = 1500;
/// The directions that a start is judged in, and what each is worth with no view and with no free way.
const START_YAWS: [f64; 6] = [0.0, 60.0, 120.0, 180.0, 240.0, 300.0];
const NO_VIEW_WORTH: f64 = 0.02;
const NO_WAY_WORTH: f64 = 0.1;
/// The first direction turns by this with each seed.
const SEED_YAW: f64 = 137.5;

/// The turns that are weighed.
const TURNS: [f64; 10] = [0.0, 20.0, -20.0, 45.0, -45.0, 80.0, -80.0, 125.0, -125.0, 180.0];
/// A turn this far from the preferred one costs as much as the whole lookahead.
const TURN_COST_ANGLE: f64 = 250.0;
/// The preferred turn wanders, and keeps this share of the present rate of turning.
const WANDER: Sway = Sway { amplitude: 25.0, frequency: 0.45 };
const TURN_INERTIA: f64 = 0.3;
/// The share of a turn that is made in a second: at rest, and more for each metre a second.
const TURN_GAIN: f64 = 0.6;
const TURN_GAIN_PER_SPEED: f64 = 0.3;
const MAX_TURN_RATE: f64 = 100.0;

/// The visitor aims to halt this far from an obstacle, at this speed for each metre before that, and never goes nearer
/// than this.
const HALT_DISTANCE: f64 = 1.0;
const BRAKING: f64 = 2.0;
const MIN_DISTANCE: f64 = 0.4;
/// The time constants of smoothing.
const TURN_SMOOTHING: f64 = 0.3;
const SPEED_SMOOTHING: f64 = 0.25;
const HEIGHT_SMOOTHING: f64 = 0.2;

const FOV: f64 = 60.0;
const GAZE_PITCH: f64 = -4.0;
const GAZE_YAW_SWAY: Sway = Sway { amplitude: 20.0, frequency: 0.9 };
const GAZE_PITCH_SWAY: Sway = Sway { amplitude: 5.0, frequency: 0.6 };
const GAZE_DISTANCE: f64 = 5.0;

/// A sine wave, with its frequency in radians a second.
struct Sway {
    amplitude: f64,
    frequency: f64,
}

impl Sway {
    fn at(&self, time: f64) -> f64 {
        self.amplitude * (self.frequency * time).sin()
    }
}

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
        let context = SearchContext::new(rays, Goal::DEFAULT);
        let radius = rays.subject().radius();
        let metre: f64 = if radius > CENTIMETRE_RADIUS { 100.0 } else { 1.0 };
        let walk = Self { rays, metre: metre.clamp(radius / MAX_RADIUS, radius / MIN_RADIUS), start: DVec3::ZERO };

        let worth = |feet: DVec3| {
            let eye = feet + DVec3::Y * EYE_HEIGHT * walk.metre;
            let toward = |yaw: f64| {
                let probe = context.probe(Camera::looking_at(eye, eye + heading(yaw, GAZE_PITCH) * radius, FOV));
                let view = if probe.is_valid() {
                    probe.edge_density * probe.coverage * (1.0 - probe.void).powi(4)
                } else {
                    0.0
                };
                (NO_VIEW_WORTH + view) * (NO_WAY_WORTH + walk.free_share(feet, yaw))
            };
            // A product, so that the place is in the middle of things.
            START_YAWS.map(toward).iter().product::<f64>()
        };

        let floors = (0..START_TRIES).into_par_iter().flat_map_iter(|seed| floors(&context, &mut Rng::with_seed(seed)));
        let roomy = floors.filter(|floor| floor.headroom > MIN_HEADROOM * walk.metre);
        let places: Vec<_> = roomy.map(|floor| (floor.point, worth(floor.point))).collect();
        let (start, _) = places.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Self { start, ..walk })
    }

    /// The cameras of `frames` frames, `rate` to the second, at `speed` metres a second. The visitor sets out in a
    /// direction that follows from `seed`, steers round what is in the way, and looks about.
    pub fn path(&self, seed: u64, speed: f64, frames: usize, rate: f64) -> Vec<Camera> {
        let phase = uniform(&mut Rng::with_seed(seed), 0.0..100.0);
        let smooth = |value: &mut f64, wanted: f64, seconds: f64| {
            *value += (wanted - *value) * (1.0 / (rate * seconds)).min(1.0)
        };

        let mut feet = self.start;
        let mut smooth_height = feet.y;
        let mut yaw = SEED_YAW * seed as f64;
        let mut turn_rate = 0.0;
        let mut pace = 0.0;
        let frame = |frame: usize| {
            let time = frame as f64 / rate + phase;

            let preferred = WANDER.at(time) + TURN_INERTIA * turn_rate;
            let worth = |turn: f64| self.free_share(feet, yaw + turn) - (turn - preferred).abs() / TURN_COST_ANGLE;
            let best = TURNS.map(|turn| (turn, worth(turn))).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            let wanted_rate = best.map_or(0.0, |(turn, _)| turn * (TURN_GAIN + TURN_GAIN_PER_SPEED * speed));
            smooth(&mut turn_rate, wanted_rate.clamp(-MAX_TURN_RATE, MAX_TURN_RATE), TURN_SMOOTHING);
            yaw += turn_rate / rate;

            let free = self.free_share(feet, yaw) * LOOKAHEAD;
            smooth(&mut pace, speed.min((free - HALT_DISTANCE).max(0.0) * BRAKING), SPEED_SMOOTHING);
            let next = self.floor(feet + heading(yaw, 0.0) * (pace / rate * self.metre));
            feet = next.filter(|_| free > MIN_DISTANCE).unwrap_or(feet);
            smooth(&mut smooth_height, feet.y, HEIGHT_SMOOTHING);

            let position = feet.with_y(smooth_height + EYE_HEIGHT * self.metre);
            let gaze = heading(yaw + GAZE_YAW_SWAY.at(time), GAZE_PITCH + GAZE_PITCH_SWAY.at(time));
            Camera::looking_at(position, position + gaze * GAZE_DISTANCE * self.metre, FOV)
        };
        (0..frames).map(frame).collect()
    }

    /// The share of the lookahead that can be walked along `yaw`.
    fn free_share(&self, feet: DVec3, yaw: f64) -> f64 {
        let direction = heading(yaw, 0.0);
        let mut at = feet;
        let stride = |_: &u32| {
            let is_free = |height: f64| {
                self.rays.cast(at + DVec3::Y * height * self.metre, direction, STRIDE_CLEARANCE * self.metre).is_none()
            };
            let next = self.floor(at + direction * STRIDE * self.metre);
            let next = next.filter(|_| is_free(MAX_STEP_HEIGHT) && is_free(EYE_HEIGHT));
            next.inspect(|&next| at = next).is_some()
        };
        let strides = LOOKAHEAD / STRIDE;
        (0..strides as u32).take_while(stride).count() as f64 / strides
    }

    /// The floor within one step above or below a point.
    fn floor(&self, near: DVec3) -> Option<DVec3> {
        let from = near + DVec3::Y * MAX_STEP_HEIGHT * self.metre;
        Some(from - DVec3::Y * self.rays.cast(from, DVec3::NEG_Y, 2.0 * MAX_STEP_HEIGHT * self.metre)?.distance)
    }
}
