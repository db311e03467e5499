//! The strategy itself: which cameras of a world are proposed next.

use std::collections::HashMap;

use belvedere_scene::RayQuery;
use fastrand::Rng;
use rayon::prelude::*;

use super::headroom::with_headroom;
use super::moves;
use super::sample::CameraSample;
use super::tree_search::TreeSearch;
use crate::context::SearchContext;
use crate::parameters::refinement::*;
use crate::parameters::tree_search::BUDGET_SHARE;
use crate::priors::world_utility;
use crate::sampling::clamp;
use crate::{Answer, CameraPool, Candidate, Goal, Proposal, Strategy, ViewProbe, select};

/// The probes of shortlisted views are kept from one ask to the next, for up to this many. Each takes 4 KB.
const MAX_CACHED_PROBES: usize = 16_384;

/// A camera that has been proposed.
struct Trial {
    sample: CameraSample,
    /// Its cell, if the tree search proposed it.
    cell: Option<usize>,
    answer: Option<Answer>,
}

impl Trial {
    fn new(sample: CameraSample) -> Self {
        Self { sample, cell: None, answer: None }
    }

    fn score(&self) -> Option<f32> {
        self.answer?.score()
    }
}

/// A batched tree search that skips cameras inside geometry. It never waits for an answer.
pub struct Explore<'a> {
    context: SearchContext<'a>,
    initial: Vec<CameraSample>,
    tree: TreeSearch,
    rng: Rng,
    /// By id.
    trials: Vec<Trial>,
    /// By id.
    probes: HashMap<usize, ViewProbe>,
    rejected: usize,
}

impl<'a> Explore<'a> {
    /// Samples a pool of cameras in the world behind `rays`. To give those priors first, use [`Explore::from`].
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        CameraPool::new(rays, goal).into()
    }

    /// Adds the tree's proposals until there are `end` trials, or its pool is used up.
    fn search_tree(&mut self, end: usize) {
        while self.trials.len() < end
            && let Some((sample, cell)) = self.tree.propose()
        {
            self.trials.push(Trial { cell: Some(cell), ..Trial::new(sample) });
        }
    }

    /// The best views so far that differ from one another.
    fn best_views(&mut self) -> Vec<CameraSample> {
        let candidate = |(id, trial): (usize, &Trial)| {
            Some((id, Candidate { camera: trial.sample.camera, score: trial.score()?, embedding: &[] }))
        };
        let (ids, candidates): (Vec<usize>, Vec<Candidate>) =
            self.trials.iter().enumerate().filter_map(candidate).unzip();
        let mut context = self.context;
        context.goal.count += EXTRA_VIEWS;
        let shortlist = select::shortlist(&candidates, context.goal.count);

        let unprobed = shortlist.par_iter().filter(|&&index| !self.probes.contains_key(&ids[index]));
        let probes: Vec<_> = unprobed.map(|&index| (ids[index], context.probe(candidates[index].camera))).collect();
        self.probes.extend(probes);

        let shortlisted = shortlist.iter().map(|&index| (index, &self.probes[&ids[index]]));
        let picks = select::pick(&context, &candidates, shortlisted, true, 1);
        if self.probes.len() > MAX_CACHED_PROBES {
            self.probes.clear();
        }
        picks.into_iter().map(|pick| self.trials[ids[pick.index]].sample).collect()
    }

    /// Up to `max_count` moves from the best views, more of them from the better ones.
    fn refinements(&mut self, max_count: usize) -> Vec<CameraSample> {
        let best = self.best_views();
        if best.is_empty() {
            return Vec::new();
        }
        let draw_start = |_| {
            let rank = (self.rng.f64().powf(RANK_EXPONENT) * best.len() as f64) as usize;
            (best[rank], self.rng.fork())
        };
        let starts: Vec<(CameraSample, Rng)> = (0..max_count).map(draw_start).collect();

        let scored = self.trials.iter().filter_map(Trial::score).count();
        let spent = scored as f64 / self.context.goal.budget as f64;
        let scale = clamp(SCALE_INTERCEPT - SCALE_SLOPE * spent, SCALE);
        let context = &self.context;
        starts.into_par_iter().filter_map(|(start, mut rng)| refine(context, &start, scale, &mut rng)).collect()
    }
}

/// A valid camera near `start`, if one is found.
fn refine(context: &SearchContext, start: &CameraSample, scale: f64, rng: &mut Rng) -> Option<CameraSample> {
    let approach_chance = if context.goal.close_ups { CLOSE_UP_APPROACH_CHANCE } else { APPROACH_CHANCE };
    let kind = rng.f64();
    let attempt = |index: usize| match index < ATTEMPTS / 2 {
        true if kind < approach_chance => moves::approach(context, start, rng),
        true if kind >= 1.0 - RETREAT_CHANCE => moves::retreat(context, start, rng),
        _ => moves::jitter(context, start, scale, rng),
    };

    let mut valid = (0..ATTEMPTS)
        .filter_map(attempt)
        .filter_map(|camera| CameraSample::new(context, with_headroom(context, camera)))
        .peekable();
    let first = valid.peek().copied();
    valid.find(|sample| sample.ray_prior >= ACCEPTED_PRIOR * start.ray_prior).or(first)
}

impl<'a> From<CameraPool<'a>> for Explore<'a> {
    fn from(CameraPool { context, samples, initial }: CameraPool<'a>) -> Self {
        Self {
            context,
            initial,
            tree: TreeSearch::new(samples),
            rng: Rng::with_seed(!context.goal.seed),
            trials: Vec::new(),
            probes: HashMap::new(),
            rejected: 0,
        }
    }
}

impl Strategy for Explore<'_> {
    fn ask(&mut self, max_count: usize) -> Vec<Proposal> {
        let first = self.trials.len();
        let end = first + max_count;

        let initial = self.initial.drain(..max_count.min(self.initial.len()));
        self.trials.extend(initial.map(Trial::new));

        let tree_budget = (self.context.goal.budget as f64 * BUDGET_SHARE).ceil() as usize + self.rejected;
        self.search_tree(end.min(tree_budget));

        if self.trials.len() < end {
            let refinements = self.refinements(end - self.trials.len());
            self.trials.extend(refinements.into_iter().map(Trial::new));
        }
        // With no answer yet there is nothing to refine.
        self.search_tree(end);

        (first..self.trials.len()).map(|id| Proposal { id: id as u64, camera: self.trials[id].sample.camera }).collect()
    }

    fn tell(&mut self, id: u64, answer: Answer) {
        let Some(trial @ Trial { answer: None, .. }) = self.trials.get_mut(id as usize) else { return };
        trial.answer = Some(answer);
        self.rejected += usize::from(answer.score().is_none());
        if let Some(cell) = trial.cell {
            let utility = |score| world_utility(&self.context, score, trial.sample.ray_prior);
            self.tree.reward(cell, answer.score().map_or(0.0, utility));
        }
    }
}
