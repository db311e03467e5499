//! Picks good views that differ from one another.

use belvedere_scene::{Camera, RayQuery};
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
    let (scout, count) = (Scout::new(rays, goal), goal.count);
    let mut shortlist: Vec<usize> = (0..candidates.len()).collect();
    shortlist.sort_by(|&a, &b| candidates[b].score.total_cmp(&candidates[a].score));
    // A long search spends thousands of views on refining a few, so the best alone would hold too few places.
    let (best, stride) =
        (count.saturating_mul(SHORTLIST), candidates.len().div_ceil(count.max(1).saturating_mul(SHORTLIST * 2)));
    let shortlist = shortlist.into_iter().enumerate().filter(|&(rank, _)| rank < best || rank % stride == 0);

    struct Entry {
        index: usize,
        sight: Sight,
        merit: f64,
        is_valid: bool,
        /// From 0 for unlike every pick to 1 for a near-duplicate of one, and beyond.
        resemblance: f64,
    }
    let entry = |(_, index): (usize, usize)| {
        let Candidate { camera, score, .. } = candidates[index];
        let sight = scout.look(camera);
        let merit = match world {
            true => scout.promise(&sight).map(|promise| merit(score, promise)),
            false => Some(f64::from(score) * suitability(&scout, &sight)),
        };
        Entry { index, sight, merit: merit.unwrap_or(score.into()), is_valid: merit.is_some(), resemblance: 0.0 }
    };
    let mut entries: Vec<Entry> = shortlist.collect::<Vec<_>>().into_par_iter().map(entry).collect();

    let worth = |entry: &Entry, wants_overview: bool| {
        let gain = if wants_overview && entry.sight.is_overview() { OVERVIEW } else { 1.0 };
        let worth = if entry.resemblance < 1.0 {
            entry.merit * gain * (1.0 - PENALTY * entry.resemblance)
        } else {
            -entry.resemblance
        };
        if entry.is_valid { worth } else { worth - 100.0 }
    };
    let (mut picks, mut has_overview) = (Vec::new(), !world || goal.close_ups);
    while picks.len() < count {
        let worth = |entry| worth(entry, !has_overview && !picks.is_empty());
        // Reversed, so that of equals the one with the higher score wins.
        let Some(best) = (0..entries.len()).rev().max_by(|&a, &b| worth(&entries[a]).total_cmp(&worth(&entries[b])))
        else {
            break;
        };
        let pick = entries.remove(best);
        has_overview |= pick.sight.is_overview();
        let between = |value: f64, (from, to): (f64, f64)| (value - from) / (to - from);
        for entry in &mut entries {
            // Shots are listed by score. A view that outscores the first pick lost to it for a fault that rays found,
            // and must not take its place at the top.
            if picks.is_empty() && candidates[entry.index].score > candidates[pick.index].score {
                entry.resemblance = 3.0;
            }
            let cosine: f32 = candidates[entry.index]
                .embedding
                .iter()
                .zip(candidates[pick.index].embedding)
                .map(|(a, b)| a * b)
                .sum();
            let alike = match world {
                true => between(entry.sight.likeness(&pick.sight), LIKENESS).max(between(cosine.into(), COSINE)),
                // All views of an object show the same thing, so only the angle between them counts.
                false => between(
                    entry.sight.camera.forward().angle_between(pick.sight.camera.forward()).to_degrees(),
                    (70.0, 28.0),
                ),
            };
            entry.resemblance = entry.resemblance.max(alike);
        }
        picks.push(pick.index);
    }
    picks
}
