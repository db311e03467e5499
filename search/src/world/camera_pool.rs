//! Finds thousands of plausible cameras in a world with rays alone, so that no tile is spent inside a wall.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use super::headroom::with_headroom;
use super::sample::CameraSample;
use super::{generators, moves};
use crate::context::{SearchContext, pool_tries};
use crate::parameters::WORLD_FILL;
use crate::parameters::pool::*;
use crate::sampling::heading;
use crate::{Goal, frame};

/// The cameras that [`crate::Explore`] chooses among: where a visitor could stand, from the air, and from outside.
pub struct CameraPool<'a> {
    pub(super) context: SearchContext<'a>,
    pub(super) samples: Vec<CameraSample>,
    /// Scored before any others: the author's own with level horizons, and views of the whole from every side.
    pub(super) initial: Vec<CameraSample>,
}

impl<'a> CameraPool<'a> {
    /// Samples the world behind `rays`, which takes under a second.
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        let context = SearchContext::for_world(rays, goal);
        let mut rng = Rng::with_seed(goal.seed);
        let outline = context.outline(&mut rng);

        let global_tries = pool_tries(goal) * (LOCAL_TRY_ONE_IN - 1) / LOCAL_TRY_ONE_IN;
        let mut samples = sample(&context, global_tries, &mut rng, |rng| generators::any(&context, &outline, rng));

        let best = &samples[..samples.len().div_ceil(LOCAL_START_ONE_IN)];
        let near_best = |rng: &mut Rng| moves::jitter(&context, rng.choice(best)?, LOCAL_JITTER_SCALE, rng);
        let local = sample(&context, pool_tries(goal) / LOCAL_TRY_ONE_IN, &mut rng, near_best);
        samples.extend(local);
        sort_by_prior(&mut samples);

        let kept = goal.budget.saturating_mul(KEPT_PER_VIEW);
        let eligible = samples.len() / if goal.close_ups { CLOSE_UP_KEPT_ONE_IN } else { KEPT_ONE_IN };
        samples.truncate(eligible.max(kept));
        rng.shuffle(&mut samples);
        samples.truncate(kept);

        let initial = [authored(&context, rays.cameras()), ring(&context, &outline)].concat();
        Self { context, samples, initial }
    }

    /// The cameras, to draw a small tile of each.
    pub fn cameras(&self) -> Vec<Camera> {
        self.initial.iter().chain(&self.samples).map(|sample| sample.camera).collect()
    }

    /// Takes a prior for each of those in turn, from 0, which drops it, to 1 for one that is worth scoring soon.
    pub fn set_tile_priors(&mut self, priors: impl IntoIterator<Item = f64>) {
        for (sample, prior) in self.initial.iter_mut().chain(&mut self.samples).zip(priors) {
            sample.tile_prior = prior;
        }
        self.initial.retain(|sample| sample.tile_prior > 0.0);
        self.samples.retain(|sample| sample.tile_prior > 0.0);
    }

    /// Where no small tiles can be drawn, the edges that rays find stand in for their detail. No camera is dropped.
    pub fn estimate_tile_priors(&mut self) {
        if self.context.rays.has_bounds_only() {
            return;
        }
        for sample in &mut self.samples {
            sample.tile_prior = (sample.edge_density / FULL_EDGE_DENSITY).clamp(MIN_ESTIMATED_PRIOR, 1.0);
        }
    }
}

/// The valid ones among `tries` cameras from `generate`, the best first.
fn sample(
    context: &SearchContext,
    tries: usize,
    rng: &mut Rng,
    generate: impl Fn(&mut Rng) -> Option<Camera> + Sync,
) -> Vec<CameraSample> {
    let rngs: Vec<Rng> = (0..tries).map(|_| rng.fork()).collect();
    let valid = rngs
        .into_par_iter()
        .filter_map(|mut rng| CameraSample::new(context, with_headroom(context, generate(&mut rng)?)));
    let mut samples: Vec<CameraSample> = valid.collect();
    sort_by_prior(&mut samples);
    samples
}

fn sort_by_prior(samples: &mut [CameraSample]) {
    samples.sort_by(|a, b| b.ray_prior.total_cmp(&a.ray_prior));
}

/// The valid ones among a file's own `cameras`, with level horizons.
fn authored(context: &SearchContext, cameras: &[Camera]) -> Vec<CameraSample> {
    let upright = |camera: &Camera| CameraSample::new(context, Camera { up: DVec3::Y, ..*camera });
    let max_count = context.goal.budget.div_ceil(AUTHORED_ONE_IN);
    cameras.iter().take(MAX_AUTHORED).filter_map(upright).take(max_count).collect()
}

/// Views of the whole `outline`, evenly spaced round it.
fn ring(context: &SearchContext, outline: &[DVec3]) -> Vec<CameraSample> {
    let goal = context.goal;
    if outline.is_empty() || goal.close_ups {
        return Vec::new();
    }

    let count = (goal.budget / RING_ONE_IN).min(MAX_RING_VIEWS);
    let view = |index: usize| {
        let yaw = RING_FIRST_YAW + 360.0 * index as f64 / count as f64;
        let forward = heading(yaw, RING_PITCHES[index % RING_PITCHES.len()]);
        CameraSample::new(context, frame(outline, forward, RING_FOV, goal.aspect, WORLD_FILL))
    };
    (0..count).filter_map(view).filter(|sample| sample.ray_prior > RING_MIN_PRIOR).collect()
}
