//! Picks good views that differ from one another: greedy selection with a penalty for redundancy.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use belvedere_scene::{Camera, RayQuery};
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use crate::context::SearchContext;
use crate::parameters::selection::*;
use crate::priors::{object_prior, world_prior, world_utility};
use crate::{Goal, ViewProbe};

/// A scored view.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    /// Its camera.
    pub camera: Camera,
    /// Its score, from 0 to 1.
    pub score: f32,
    /// Any unit vector that describes the picture, or nothing.
    pub embedding: &'a [f32],
}

/// A candidate that was picked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    /// Its place among the candidates.
    pub index: usize,
    /// Its score, tempered by its composition. From 0 to 1.
    pub rating: f64,
    /// Whether it can be a shot, and shows something that the picks before it do not.
    pub is_distinct: bool,
}

/// The picks of [`select`] that are worth a picture, the highest rating first. There is one if there is any candidate,
/// and there may be fewer than the goal asks for.
pub fn pick_shots(rays: &dyn RayQuery, candidates: &[Candidate], goal: Goal, is_world: bool) -> Vec<Pick> {
    let mut picks = probe_and_pick(rays, candidates, goal, is_world, 1);
    let first = picks.first().copied();
    picks.retain(|&pick| pick.is_distinct || Some(pick) == first);
    picks.sort_by(|a, b| b.rating.total_cmp(&a.rating));
    picks
}

/// The indices of as many candidates as the goal asks for, or of all if there are fewer, in the order in which they
/// were picked.
///
/// Each pick is the best after a penalty for resembling those before it. Near-duplicates come only once nothing else is
/// left. In a world, views that cannot be shots come after even those.
pub fn select(rays: &dyn RayQuery, candidates: &[Candidate], goal: Goal, is_world: bool) -> Vec<usize> {
    select_with_runners_up(rays, candidates, goal, is_world, 1)
}

/// The picks of [`select`] and their runners-up: the best `per_pick` candidates for each pick, each listed once. They
/// are the ones to score again, if the scores so far are approximate.
pub fn select_with_runners_up(
    rays: &dyn RayQuery,
    candidates: &[Candidate],
    goal: Goal,
    is_world: bool,
    per_pick: usize,
) -> Vec<usize> {
    probe_and_pick(rays, candidates, goal, is_world, per_pick).into_iter().map(|pick| pick.index).collect()
}

fn probe_and_pick(
    rays: &dyn RayQuery,
    candidates: &[Candidate],
    goal: Goal,
    is_world: bool,
    per_pick: usize,
) -> Vec<Pick> {
    let context = if is_world { SearchContext::for_world(rays, goal) } else { SearchContext::new(rays, goal) };
    let probe = |index: usize| (index, context.probe(candidates[index].camera));
    let probes: Vec<(usize, ViewProbe)> = shortlist(candidates, goal.count).into_par_iter().map(probe).collect();
    pick(&context, candidates, probes.iter().map(|(index, probe)| (*index, probe)), is_world, per_pick)
}

/// The candidates that are worth probing, the highest score first.
pub(crate) fn shortlist(candidates: &[Candidate], count: usize) -> Vec<usize> {
    let mut ranked: Vec<usize> = (0..candidates.len()).collect();
    ranked.sort_by(|&a, &b| candidates[b].score.total_cmp(&candidates[a].score));
    // A long search spends thousands of views on refining a few, so the best alone would hold too few places.
    let best = count.saturating_mul(TOP_PER_SHOT);
    let stride = candidates.len().div_ceil(count.max(1).saturating_mul(SPREAD_PER_SHOT));
    let kept = ranked.into_iter().enumerate().filter(|&(rank, _)| rank < best || rank % stride == 0);
    kept.map(|(_, index)| index).collect()
}

/// A candidate on the shortlist.
struct Entry<'a> {
    index: usize,
    probe: &'a ViewProbe,
    utility: f64,
    is_valid: bool,
    /// From 0 for unlike every pick to 1 for a near-duplicate of one, and beyond.
    redundancy: f64,
    /// How many of the picks that takes in.
    compared: usize,
}

impl Entry<'_> {
    /// Takes in the next `pick`.
    fn compare(&mut self, pick: &Entry, candidates: &[Candidate], is_world: bool) {
        let ours = &candidates[self.index];
        let theirs = &candidates[pick.index];
        self.redundancy = self.redundancy.max(redundancy([ours, theirs], [self.probe, pick.probe], is_world));
        self.compared += 1;
    }

    /// Its utility, given the picks that it has been compared with.
    fn marginal_utility(&self, wants_overview: bool) -> f64 {
        let gain = if wants_overview && self.probe.is_overview() { OVERVIEW_GAIN } else { 1.0 };
        let utility = if self.redundancy < 1.0 {
            self.utility * gain * (1.0 - REDUNDANCY_PENALTY * self.redundancy)
        } else {
            -self.redundancy
        };
        if self.is_valid { utility } else { utility - INVALID_PENALTY }
    }
}

/// [`select_with_runners_up`] among the `shortlisted` candidates, each with its index and its probe.
pub(crate) fn pick<'a>(
    context: &SearchContext,
    candidates: &[Candidate],
    shortlisted: impl Iterator<Item = (usize, &'a ViewProbe)>,
    is_world: bool,
    per_pick: usize,
) -> Vec<Pick> {
    let entry = |(index, probe): (usize, &'a ViewProbe)| {
        let score = candidates[index].score;
        let utility = match is_world {
            true => world_prior(context, probe).map(|prior| world_utility(context, score, prior)),
            false => Some(f64::from(score) * object_prior(context, probe)),
        };
        Entry {
            index,
            probe,
            utility: utility.unwrap_or(score.into()),
            is_valid: utility.is_some(),
            redundancy: 0.0,
            compared: 0,
        }
    };
    let mut entries: Vec<Entry> = shortlisted.map(entry).collect();

    let mut picks: Vec<Entry> = Vec::new();
    let mut chosen: Vec<Pick> = Vec::new();
    while picks.len() < context.goal.count && !entries.is_empty() {
        let has_overview = !is_world || context.goal.close_ups || picks.iter().any(|pick| pick.probe.is_overview());
        let wants_overview = !has_overview && !picks.is_empty();

        // A comparison can only lower an entry's marginal utility, so only those that rise to the top need be compared.
        // Of equals, the one with the higher score wins.
        let rank = |(at, entry): (usize, &Entry)| (OrderedFloat(entry.marginal_utility(wants_overview)), Reverse(at));
        let mut ranking: BinaryHeap<_> = entries.iter().enumerate().map(rank).collect();
        let mut best = Vec::new();
        while let Some((_, Reverse(at))) = ranking.pop().filter(|_| best.len() < per_pick.max(1)) {
            match picks.get(entries[at].compared) {
                None => best.push(at),
                Some(pick) => {
                    entries[at].compare(pick, candidates, is_world);
                    ranking.push(rank((at, &entries[at])));
                }
            }
        }

        for &at in &best {
            let Entry { index, utility, is_valid, redundancy, .. } = entries[at];
            if chosen.iter().all(|pick| pick.index != index) {
                chosen.push(Pick { index, rating: utility, is_distinct: is_valid && redundancy < 1.0 });
            }
        }
        picks.push(entries.remove(best[0]));
    }
    chosen
}

fn redundancy([a, b]: [&Candidate; 2], probes: [&ViewProbe; 2], is_world: bool) -> f64 {
    let cosine: f32 = a.embedding.iter().zip(b.embedding).map(|(a, b)| a * b).sum();
    if !is_world {
        // All views of an object show the same thing, so the angle between them counts, unless it is a vase.
        let angle = a.camera.forward().angle_between(b.camera.forward()).to_degrees();
        return VIEW_ANGLE.at(angle).max(OBJECT_EMBEDDING_COSINE.at(cosine.into()));
    }
    OVERLAP.at(probes[0].similarity(probes[1])).max(EMBEDDING_COSINE.at(cosine.into()))
}
