//! Picks good views that differ from one another.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use belvedere_scene::{Camera, RayQuery};
use ordered_float::OrderedFloat;
use rayon::prelude::*;

use crate::orbit::suitability;
use crate::scout::Scout;
use crate::{Goal, Sight};

/// Views considered for each one wanted, from the top of the scores.
const SHORTLIST: usize = 40;
/// Likeness under this costs nothing, and from the second value on, a view is a near-duplicate.
const LIKENESS: (f64, f64) = (0.2, 0.62);
/// The same two marks for the cosine between embeddings, which also catches places that were built alike.
const COSINE: (f64, f64) = (0.9, 0.985);
/// The share of its merit that a view loses just short of being a near-duplicate.
const PENALTY: f64 = 0.5;

/// After the first pick, the gain in merit of a view of the whole world. The scorer prefers detail; a set needs one.
const OVERVIEW: f64 = 1.25;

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

/// The worth of a world's view: the scorer's opinion, tempered by the rays'.
pub(crate) fn merit(score: f32, promise: f64) -> f64 {
    f64::from(score) * promise.powf(0.3)
}

/// The indices of as many candidates as the goal asks for, or of all if there are fewer, in the order in which they were picked.
///
/// Each pick is the best after a penalty for resembling those before it. Near-duplicates come only once nothing else is
/// left. In a `world`, views that cannot be shots come after even those.
pub fn select(rays: &dyn RayQuery, candidates: &[Candidate], goal: Goal, world: bool) -> Vec<usize> {
    contenders(rays, candidates, goal, world, 1)
}

/// The picks of [`select`] and their runners-up: the best `rivals` candidates for each pick, each listed once. They are
/// the ones to score again, if the scores so far are rough.
pub fn contenders(rays: &dyn RayQuery, candidates: &[Candidate], goal: Goal, world: bool, rivals: usize) -> Vec<usize> {
    let scout = if world { Scout::of_world(rays, goal) } else { Scout::new(rays, goal) };
    let look = |index: usize| (index, scout.look(candidates[index].camera));
    let sights: Vec<(usize, Sight)> = shortlist(candidates, goal.count).into_par_iter().map(look).collect();
    pick(&scout, candidates, sights.iter().map(|(index, sight)| (*index, sight)), world, rivals)
}

/// The candidates that are worth a look with rays, the highest score first.
pub(crate) fn shortlist(candidates: &[Candidate], count: usize) -> Vec<usize> {
    let mut ranked: Vec<usize> = (0..candidates.len()).collect();
    ranked.sort_by(|&a, &b| candidates[b].score.total_cmp(&candidates[a].score));
    // A long search spends thousands of views on refining a few, so the best alone would hold too few places.
    let best = count.saturating_mul(SHORTLIST);
    let stride = candidates.len().div_ceil(count.max(1).saturating_mul(SHORTLIST * 2));
    let kept = ranked.into_iter().enumerate().filter(|&(rank, _)| rank < best || rank % stride == 0);
    kept.map(|(_, index)| index).collect()
}

struct Entry<'a> {
    index: usize,
    sight: &'a Sight,
    merit: f64,
    is_valid: bool,
    /// From 0 for unlike every pick to 1 for a near-duplicate of one, and beyond.
    resemblance: f64,
    /// How many of the picks that takes in.
    compared: usize,
}

impl Entry<'_> {
    /// Takes in the next `pick`.
    fn compare(&mut self, pick: &Entry, candidates: &[Candidate], world: bool) {
        let ours = &candidates[self.index];
        let theirs = &candidates[pick.index];
        // Shots are listed by score. A view that outscores the first pick lost to it for a fault that rays found, and
        // must not take its place at the top.
        if self.compared == 0 && ours.score > theirs.score {
            self.resemblance = 3.0;
        }
        self.resemblance = self.resemblance.max(resemblance([ours, theirs], [self.sight, pick.sight], world));
        self.compared += 1;
    }

    fn worth(&self, wants_overview: bool) -> f64 {
        let gain = if wants_overview && self.sight.is_overview() { OVERVIEW } else { 1.0 };
        let worth = if self.resemblance < 1.0 {
            self.merit * gain * (1.0 - PENALTY * self.resemblance)
        } else {
            -self.resemblance
        };
        if self.is_valid { worth } else { worth - 100.0 }
    }
}

/// [`contenders`] among the `shortlisted` candidates, each with its index and what it sees.
pub(crate) fn pick<'a>(
    scout: &Scout,
    candidates: &[Candidate],
    shortlisted: impl Iterator<Item = (usize, &'a Sight)>,
    world: bool,
    rivals: usize,
) -> Vec<usize> {
    let entry = |(index, sight): (usize, &'a Sight)| {
        let score = candidates[index].score;
        let merit = match world {
            true => scout.promise(sight).map(|promise| merit(score, promise)),
            false => Some(f64::from(score) * suitability(scout, sight)),
        };
        Entry {
            index,
            sight,
            merit: merit.unwrap_or(score.into()),
            is_valid: merit.is_some(),
            resemblance: 0.0,
            compared: 0,
        }
    };
    let mut entries: Vec<Entry> = shortlisted.map(entry).collect();
    let (mut picks, mut chosen): (Vec<Entry>, Vec<usize>) = Default::default();
    while picks.len() < scout.goal.count && !entries.is_empty() {
        let has_overview = !world || scout.goal.close_ups || picks.iter().any(|pick| pick.sight.is_overview());
        let wants_overview = !has_overview && !picks.is_empty();
        // A comparison can only lower an entry's worth, so only those that rise to the top need be compared.
        // Of equals, the one with the higher score wins.
        let rank = |(at, entry): (usize, &Entry)| (OrderedFloat(entry.worth(wants_overview)), Reverse(at));
        let mut ranking: BinaryHeap<_> = entries.iter().enumerate().map(rank).collect();
        let mut best = Vec::new();
        while let Some((_, Reverse(at))) = ranking.pop().filter(|_| best.len() < rivals.max(1)) {
            match picks.get(entries[at].compared) {
                None => best.push(at),
                Some(pick) => {
                    entries[at].compare(pick, candidates, world);
                    ranking.push(rank((at, &entries[at])));
                }
            }
        }
        for &at in &best {
            if !chosen.contains(&entries[at].index) {
                chosen.push(entries[at].index);
            }
        }
        picks.push(entries.remove(best[0]));
    }
    chosen
}

fn resemblance([a, b]: [&Candidate; 2], sights: [&Sight; 2], world: bool) -> f64 {
    let between = |value: f64, (from, to): (f64, f64)| (value - from) / (to - from);
    if !world {
        // All views of an object show the same thing, so only the angle between them counts.
        return between(a.camera.forward().angle_between(b.camera.forward()).to_degrees(), (70.0, 28.0));
    }
    let cosine: f32 = a.embedding.iter().zip(b.embedding).map(|(a, b)| a * b).sum();
    between(sights[0].likeness(sights[1]), LIKENESS).max(between(cosine.into(), COSINE))
}
