//! Finds thousands of plausible cameras in a world with rays alone, so that no tile is spent inside a wall.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::sampling::{heading, log_uniform, low_point_in, point_in, uniform};
use crate::scout::{Prospect, Scout};
use crate::{Goal, frame};

/// Cameras tried for each view of the budget, and the fewest and most in all.
const TRIES: (usize, usize, usize) = (24, 1200, 24_000);
/// Cameras kept for each view of the budget.
const KEPT: usize = 4;
/// Floors that a vertical ray passes through, at most.
const STOREYS: usize = 12;

/// The cameras that [`crate::Explore`] chooses among: where a visitor could stand, from the air, and from outside.
pub struct Survey<'a> {
    pub(crate) scout: Scout<'a>,
    pub(crate) pool: Vec<Prospect>,
    /// Scored before any others: the author's own with level horizons, and views of the whole from every side.
    pub(crate) openers: Vec<Prospect>,
}

impl<'a> Survey<'a> {
    /// Surveys the world behind `rays`, which takes under a second.
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        let scout = Scout::of_world(rays, goal);
        let mut rng = Rng::with_seed(goal.seed);
        let tries = tries(goal);
        let outline = scout.outline(&mut rng);
        let mut pool = judge(&scout, tries * 2 / 3, &mut rng, |rng| match rng.u32(..20) {
            0 if !outline.is_empty() => Some(overview(&scout, &outline, rng)),
            1..6 if !outline.is_empty() => Some(aerial(&scout, &outline, rng)),
            // A region may hold no floor.
            6..10 if goal.region.is_some() => Some(floating(&scout, rng)),
            draw if !rays.spawn_points().is_empty() && (draw >= 15 || draw >= 9 && rays.is_blind()) => {
                spawned(&scout, rng)
            }
            _ if rays.is_blind() => Some(level(low_point_in(rng, scout.bounds), &scout, rng)),
            _ => standing(&scout, rng),
        });
        // In a sparse world few random places see anything, so the rest of the tries go near those that do.
        let best = &pool[..pool.len().div_ceil(4)];
        let nearby = judge(&scout, tries / 3, &mut rng, |rng| scout.step(rng.choice(best)?, 2.5, rng));
        pool.extend(nearby);
        pool.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        // A thing that is asked for may be where the rays see little to like.
        let kept = goal.budget.saturating_mul(KEPT);
        let plenty = pool.len() / if goal.close_ups { 2 } else { 6 };
        pool.truncate(plenty.max(kept));
        rng.shuffle(&mut pool);
        pool.truncate(kept);

        let upright = |camera: &Camera| scout.prospect(Camera { up: DVec3::Y, ..*camera });
        let authored = rays.cameras().iter().take(256).filter_map(upright).take(goal.budget.div_ceil(8));
        let sides = if outline.is_empty() || goal.close_ups { 0 } else { (goal.budget / 25).min(32) };
        let side = |index: usize| {
            let forward = heading(150.0 + 360.0 * index as f64 / sides as f64, [-16.0, -28.0][index % 2]);
            scout.prospect(frame(&outline, forward, 38.0, goal.aspect, 0.92))
        };
        let outside = (0..sides).filter_map(side).filter(|prospect| prospect.promise > 0.3);
        Self { scout, pool, openers: authored.chain(outside).collect() }
    }

    /// The cameras, for a quick look at each.
    pub fn cameras(&self) -> Vec<Camera> {
        self.openers.iter().chain(&self.pool).map(|prospect| prospect.camera).collect()
    }

    /// Takes the result of that look: for each camera in turn, from 0 for hopeless to 1 for worth scoring soon.
    pub fn weigh(&mut self, appeals: impl IntoIterator<Item = f64>) {
        self.openers
            .iter_mut()
            .chain(&mut self.pool)
            .zip(appeals)
            .for_each(|(prospect, appeal)| prospect.appeal = appeal);
        [&mut self.openers, &mut self.pool].into_iter().for_each(|list| list.retain(|prospect| prospect.appeal > 0.0));
    }
}

/// How many cameras a survey tries.
pub(crate) fn tries(goal: Goal) -> usize {
    goal.budget.saturating_mul(TRIES.0).clamp(TRIES.1, TRIES.2)
}

/// The valid ones among `tries` cameras from `propose`, the most promising first.
fn judge(
    scout: &Scout,
    tries: usize,
    rng: &mut Rng,
    propose: impl Fn(&mut Rng) -> Option<Camera> + Sync,
) -> Vec<Prospect> {
    let generators: Vec<Rng> = (0..tries).map(|_| rng.fork()).collect();
    let judged = generators.into_par_iter().filter_map(|mut rng| scout.prospect(propose(&mut rng)?));
    let mut prospects: Vec<Prospect> = judged.collect();
    prospects.sort_by(|a, b| b.promise.total_cmp(&a.promise));
    prospects
}

/// The whole subject from outside, as for a diorama or a building.
fn overview(scout: &Scout, outline: &[DVec3], rng: &mut Rng) -> Camera {
    let forward = heading(uniform(rng, 0.0, 360.0), -uniform(rng, 8.0, 38.0));
    frame(outline, forward, uniform(rng, 35.0, 45.0), scout.goal.aspect, uniform(rng, 0.85, 1.2))
}

/// Part of the subject from above and to one side.
fn aerial(scout: &Scout, outline: &[DVec3], rng: &mut Rng) -> Camera {
    let target = outline[rng.usize(..outline.len())];
    let back = heading(uniform(rng, 0.0, 360.0), uniform(rng, 5.0, 38.0)) * scout.bounds.radius();
    Camera::looking_at(target + back * log_uniform(rng, 0.12, 1.2), target, uniform(rng, 42.0, 55.0))
}

/// From anywhere in the region, as far as that reaches round the subject.
fn floating(scout: &Scout, rng: &mut Rng) -> Camera {
    let around = scout.bounds.grown(scout.bounds.radius() * 2.0);
    let radius = scout.bounds.radius();
    let position = point_in(rng, around.intersection(scout.goal.region.unwrap_or(around)));
    let ahead = heading(uniform(rng, 0.0, 360.0), uniform(rng, -40.0, 5.0));
    Camera::looking_at(position, position + ahead * radius, uniform(rng, 48.0, 62.0))
}

/// From one of the places that the author knows to be free, or a short walk from it.
fn spawned(scout: &Scout, rng: &mut Rng) -> Option<Camera> {
    let start = *rng.choice(scout.rays.spawn_points())?;
    let way = heading(uniform(rng, 0.0, 360.0), uniform(rng, 0.0, 12.0));
    let length = scout.bounds.radius() * log_uniform(rng, 0.005, 0.25);
    scout.rays.cast(start, way, length * 1.3).is_none().then(|| level(start + way * length, scout, rng))
}

/// A nearly level view from `position`.
fn level(position: DVec3, scout: &Scout, rng: &mut Rng) -> Camera {
    let ahead = heading(uniform(rng, 0.0, 360.0), uniform(rng, -20.0, 3.0)) * scout.bounds.radius() * 0.4;
    Camera::looking_at(position, position + ahead, uniform(rng, 48.0, 62.0))
}

/// The floors under a random place, each with its headroom.
pub(crate) fn floors(scout: &Scout, rng: &mut Rng) -> Vec<(DVec3, f64)> {
    let rays = scout.rays;
    let radius = scout.bounds.radius();
    let area = if scout.goal.region.is_some() { scout.bounds } else { rays.playable() };
    let mut from = point_in(rng, area).with_y(rays.subject().max.y + radius * 0.01);
    let mut floors = Vec::new();
    let mut open = true;
    for _ in 0..STOREYS {
        let Some(hit) = rays.cast(from, DVec3::NEG_Y, f64::INFINITY) else { break };
        from.y -= hit.distance;
        if hit.normal.y > 0.8 && (open || hit.distance > radius * 0.01) {
            floors.push((from, if open { f64::INFINITY } else { hit.distance }));
        }
        from.y = from.y - radius * 1e-5;
        open = false;
    }
    floors
}

/// From above some floor. Scenes come at any scale, so the eye's height is a share of the ceiling's or, in the open,
/// anything from a person's in a landscape to a person's in a yard.
fn standing(scout: &Scout, rng: &mut Rng) -> Option<Camera> {
    let radius = scout.bounds.radius();
    let floors = floors(scout, rng);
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
