//! Finds thousands of plausible cameras in a world with rays alone, so that no tile is spent inside a wall.

use belvedere_scene::{Bounds, Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::sampling::{fibonacci, heading, log_uniform, nudge, point_in, uniform, yaw_and_pitch};
use crate::{Goal, Sight, frame};

/// Cameras tried for each view of the budget, and the fewest and most in all.
const TRIES: (usize, usize, usize) = (24, 1500, 24_000);
/// Floors that a vertical ray passes through, at most.
const STOREYS: usize = 12;
/// Lenses outside this range of degrees distort or flatten.
const LENSES: (f64, f64) = (35.0, 70.0);

/// A camera and the rays' opinion of it.
#[derive(Clone, Copy)]
pub struct Prospect {
    pub camera: Camera,
    pub promise: f64,
    /// The median distance to what it sees.
    pub distance: f64,
}

pub struct Scout<'a> {
    pub rays: &'a dyn RayQuery,
    pub bounds: Bounds,
    pub aspect: f64,
}

impl Scout<'_> {
    /// Valid cameras, the most promising first. It is empty only if rays hit nothing.
    pub fn pool(&self, goal: &Goal) -> Vec<Prospect> {
        let tries = goal.budget.saturating_mul(TRIES.0).clamp(TRIES.1, TRIES.2);
        let mut rng = Rng::with_seed(goal.seed);
        let outline = self.outline(&mut rng);
        let mut pool = self.judge(tries * 2 / 3, &mut rng, |rng| match rng.u32(..20) {
            _ if outline.is_empty() => None,
            0 => Some(self.overview(&outline, rng)),
            1..6 => Some(self.aerial(&outline, rng)),
            _ => self.standing(rng),
        });
        // In a sparse world few random places see anything, so the rest of the tries go near those that do.
        let best = &pool[..pool.len().div_ceil(4)];
        let nearby = self.judge(tries / 3, &mut rng, |rng| self.step(rng.choice(best)?, 2.5, rng));
        pool.extend(nearby);
        pool.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        pool.truncate((pool.len() / 3).max(goal.budget.saturating_mul(3)));
        pool
    }

    /// The valid ones among `tries` cameras from `propose`, the most promising first.
    fn judge(&self, tries: usize, rng: &mut Rng, propose: impl Fn(&mut Rng) -> Option<Camera> + Sync) -> Vec<Prospect> {
        let generators: Vec<Rng> = (0..tries).map(|_| rng.fork()).collect();
        let judged = generators.into_par_iter().filter_map(|mut rng| self.prospect(&self.look(propose(&mut rng)?)));
        let mut prospects: Vec<Prospect> = judged.collect();
        prospects.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        prospects
    }

    pub fn look(&self, camera: Camera) -> Sight {
        Sight::new(self.rays, camera, self.aspect)
    }

    pub fn prospect(&self, sight: &Sight) -> Option<Prospect> {
        // The target goes onto what is seen, so that a viewer can orbit about it.
        let camera = Camera { target: sight.camera.position + sight.camera.forward() * sight.distance, ..sight.camera };
        sight.is_valid().then(|| Prospect {
            camera,
            promise: sight.promise(self.bounds.radius()),
            distance: sight.distance,
        })
    }

    /// Points of the subject's outer surface.
    fn outline(&self, rng: &mut Rng) -> Vec<DVec3> {
        const RAYS: usize = 3000;
        let inside = self.bounds.grown(self.bounds.radius() * 1e-3);
        let shoot = |i| {
            let direction = fibonacci(i, RAYS);
            let origin = point_in(rng, self.bounds) - direction * self.bounds.radius() * 2.1;
            self.rays.cast(origin, direction, f64::INFINITY).map(|hit| origin + direction * hit.distance)
        };
        (0..RAYS).filter_map(shoot).filter(|&point| inside.contains(point)).collect()
    }

    /// The whole subject from outside, as for a diorama or a building.
    fn overview(&self, outline: &[DVec3], rng: &mut Rng) -> Camera {
        let forward = heading(uniform(rng, 0.0, 360.0), -uniform(rng, 8.0, 38.0));
        frame(outline, forward, uniform(rng, 35.0, 45.0), self.aspect, uniform(rng, 0.9, 1.3))
    }

    /// Part of the subject from above and to one side.
    fn aerial(&self, outline: &[DVec3], rng: &mut Rng) -> Camera {
        let target = outline[rng.usize(..outline.len())];
        let back = heading(uniform(rng, 0.0, 360.0), uniform(rng, 5.0, 38.0));
        Camera::looking_at(
            target + back * self.bounds.radius() * log_uniform(rng, 0.12, 1.2),
            target,
            uniform(rng, 42.0, 55.0),
        )
    }

    /// From above some floor. Scenes come at any scale, so the eye's height is a share of the ceiling's or, in the
    /// open, anything from a person's in a landscape to a person's in a yard.
    fn standing(&self, rng: &mut Rng) -> Option<Camera> {
        let radius = self.bounds.radius();
        let mut from = point_in(rng, self.bounds).with_y(self.bounds.max.y + radius * 0.01);
        let (mut floors, mut open) = (Vec::new(), true);
        for _ in 0..STOREYS {
            let Some(hit) = self.rays.cast(from, DVec3::NEG_Y, f64::INFINITY) else { break };
            from.y -= hit.distance;
            if hit.normal.y > 0.8 && (open || hit.distance > radius * 0.01) {
                floors.push((from, if open { f64::INFINITY } else { hit.distance }));
            }
            (from.y, open) = (from.y - radius * 1e-5, false);
        }
        let (floor, headroom) = rng.choice(floors)?;
        let (height, pitch) = match headroom < radius {
            true => (headroom * uniform(rng, 0.25, 0.7), uniform(rng, -18.0, 3.0)),
            false => {
                let share = rng.f64();
                (radius * 0.006 * 50f64.powf(share), uniform(rng, -8.0, 6.0) - 22.0 * share * share)
            }
        };
        let position = floor + DVec3::Y * height;
        let ahead = heading(uniform(rng, 0.0, 360.0), pitch) * radius;
        Some(Camera::looking_at(position, position + ahead, uniform(rng, 48.0, 62.0)))
    }

    /// A camera near `from` in position, direction and lens, unless a wall lies between. `reach` scales the step.
    pub fn step(&self, from: &Prospect, reach: f64, rng: &mut Rng) -> Option<Camera> {
        let Camera { position, target, fov, .. } = from.camera;
        let offset = DVec3::new(nudge(rng, 0.3), nudge(rng, 0.1), nudge(rng, 0.3)) * from.distance * reach;
        if self.rays.cast(position, offset.try_normalize()?, offset.length() * 1.3).is_some() {
            return None;
        }
        let position = position + offset;
        let (yaw, pitch) = yaw_and_pitch((target - position).try_normalize()?);
        let ahead = heading(yaw + nudge(rng, 16.0 * reach), (pitch + nudge(rng, 7.0)).clamp(-42.0, 15.0));
        Some(Camera::looking_at(
            position,
            position + ahead * from.distance,
            (fov + nudge(rng, 7.0)).clamp(LENSES.0, LENSES.1),
        ))
    }
}
