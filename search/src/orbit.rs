//! The search for a single object: walk round it, then look closer at the best sides.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::sampling::{heading, nudge, yaw_and_pitch};
use crate::scout::Scout;
use crate::{Answer, Goal, Proposal, Sight, Strategy, frame};

/// A long lens, as in product photography.
const FOV: f64 = 30.0;
/// The share of the picture that the object spans.
const FILL: f64 = 0.86;
/// The share of the budget that the first walk takes.
const WALK: f64 = 0.7;
/// The first walk's pitches, in turn. Most objects look best from a little above; flat ones need a steeper view.
const PITCHES: [f64; 8] = [16.0, 22.0, 12.0, 38.0, 18.0, 10.0, 26.0, 55.0];

/// Where a camera stands, seen from the object, and what is known of its view.
struct Stop {
    yaw: f64,
    pitch: f64,
    suitability: f64,
    answer: Option<Answer>,
}

/// How well a view suits an object, from 0 to 1, by the habits of product photography that the scorer lacks.
pub(crate) fn suitability(scout: &Scout, sight: &Sight) -> f64 {
    let (yaw, pitch) = yaw_and_pitch(-sight.camera.forward());
    let size = scout.bounds.size();
    // The scorer likes to look down on everything, but only flat things are photographed that way.
    let flatness = (1.0 - size.y / size.x.min(size.z).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    let height = 1.0 - 0.012 * (pitch - 22.0 - 35.0 * flatness).max(-pitch).clamp(0.0, 50.0);
    // Most files face +Z, as glTF asks, and that settles what the scorer is unsure of.
    let turned = ((yaw.abs() - 32.0) / 110.0).clamp(0.0, 1.0);
    let front = if scout.goal.faces_forward { 1.0 - 0.9 * turned.sqrt() } else { 1.0 - 0.15 * turned };
    // A view that is nearly all one face hides the shape, and one from the edge hides everything.
    let solid = 1.0 - 0.5 * (sight.flat / sight.coverage.max(0.01) - 0.7).max(0.0);
    let frame = sight.camera.half_extent(scout.goal.aspect) * sight.camera.position.distance(sight.camera.target);
    let outline = (sight.coverage + 0.02) * frame.element_product() / scout.bounds.radius().powi(2);
    // Rays miss the glass of a window or a picture, so its box must say when it is seen from the edge.
    let faces = DVec3::new(size.y * size.z, size.x * size.z, size.x * size.y);
    let facing = (faces.dot(sight.camera.forward().abs()) / (0.75 * faces.length())).min(1.0).sqrt();
    height * front * solid * facing * (outline / 0.3).min(1.0).powf(0.25)
}

/// The default strategy for objects. Every camera shows the whole object, upright and filling the frame.
pub struct Orbit<'a> {
    scout: Scout<'a>,
    points: Vec<DVec3>,
    rng: Rng,
    stops: Vec<Stop>,
}

impl<'a> Orbit<'a> {
    /// A search round the object whose vertices, or enough of them to outline it, are `points`.
    pub fn new(rays: &'a dyn RayQuery, points: Vec<DVec3>, goal: Goal) -> Self {
        Self { scout: Scout::new(rays, goal), points, rng: Rng::with_seed(goal.seed), stops: Vec::new() }
    }

    /// Points that outline an object whose vertices are not at hand.
    pub fn outline(rays: &dyn RayQuery, goal: Goal) -> Vec<DVec3> {
        let points = Scout::new(rays, goal).outline(&mut Rng::with_seed(0));
        if points.len() < 8 { goal.bounds(rays).corners().into() } else { points }
    }

    /// `camera`'s view of the object `points`, framed for another aspect.
    pub fn reframe(points: &[DVec3], camera: &Camera, aspect: f64) -> Camera {
        frame(points, camera.forward(), camera.fov, aspect, FILL)
    }

    /// The yaw and pitch of the stop with this `index`.
    fn next_stop(&mut self, index: usize) -> (f64, f64) {
        let Scout { rays, goal, .. } = self.scout;
        if let Some(authored) = rays.cameras().get(index.wrapping_sub(1)).filter(|_| index <= goal.budget / 8) {
            let (yaw, pitch) = yaw_and_pitch(-authored.forward());
            return (yaw, pitch.clamp(0.0, 70.0));
        }
        let walk = (goal.budget as f64 * WALK).ceil() as usize;
        let merit = |stop: &Stop| Some(f64::from(stop.answer?.score()?) * stop.suitability);
        let mut scored: Vec<_> = self.stops.iter().filter_map(|stop| Some((merit(stop)?, stop))).collect();
        if index < walk || scored.is_empty() {
            // Golden-angle steps leave no large gap after any number of stops. The first is the three-quarter view
            // of a model that faces +Z, as glTF asks.
            let yaw = -30.0 + 137.508 * index as f64 + if index > 0 { nudge(&mut self.rng, 4.0) } else { 0.0 };
            return (yaw, PITCHES[index % PITCHES.len()]);
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let leader = scored[(self.rng.f64().powi(2) * scored.len().min(3) as f64) as usize].1;
        (leader.yaw + nudge(&mut self.rng, 28.0), (leader.pitch + nudge(&mut self.rng, 14.0)).clamp(6.0, 70.0))
    }
}

impl Strategy for Orbit<'_> {
    fn ask(&mut self, most: usize) -> Vec<Proposal> {
        let ids = self.stops.len()..self.stops.len() + most;
        let angles: Vec<(f64, f64)> = ids.clone().map(|index| self.next_stop(index)).collect();
        let visit = |(yaw, pitch): (f64, f64)| {
            let look = |way: DVec3| self.scout.look(frame(&self.points, way, FOV, self.scout.goal.aspect, FILL));
            let mut sight = look(-heading(yaw, pitch));
            // From behind, a one-sided sheet shows nothing, and it may face down.
            if sight.coverage == 0.0 {
                sight = Some(look(heading(yaw, pitch))).filter(|opposite| opposite.coverage > 0.0).unwrap_or(sight);
            }
            let camera = sight.camera;
            let suitability = suitability(&self.scout, &sight);
            let (yaw, pitch) = yaw_and_pitch(-camera.forward());
            (Stop { yaw, pitch, suitability, answer: None }, camera)
        };
        let (stops, cameras): (Vec<Stop>, Vec<Camera>) = angles.into_par_iter().map(visit).unzip();
        self.stops.extend(stops);
        ids.zip(cameras).map(|(id, camera)| Proposal { id: id as u64, camera }).collect()
    }

    fn tell(&mut self, id: u64, answer: Answer) {
        if let Some(stop) = self.stops.get_mut(id as usize) {
            stop.answer.get_or_insert(answer);
        }
    }
}
