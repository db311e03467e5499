//! Chooses which shots a fly-through visits, and in what order.

use super::leg::Leg;
use crate::parameters::fly_through::tour::*;

/// The leg from each shot to each other, where there is one.
pub type Legs = Vec<Vec<Option<Leg>>>;

/// Shots that are flown through with no cut. One that is alone is shown by a drift.
pub type Take = Vec<usize>;

/// The takes that start on the first shot and show the most in no more than this many `seconds` at an easy pace. It
/// cuts only between shots that have no leg.
pub fn best_tour(legs: &Legs, seconds: f64) -> Vec<Take> {
    let mut best = (f64::NEG_INFINITY, vec![vec![0]]);
    extend(legs, seconds, &mut vec![0], &mut best);
    best.1
}

/// Tries every `order` that starts as given.
fn extend(legs: &Legs, seconds: f64, order: &mut Vec<usize>, best: &mut (f64, Vec<Take>)) {
    let takes = Vec::from_iter(order.chunk_by(|&from, &to| legs[from][to].is_some()).map(Vec::from));
    let duration: f64 = takes.iter().map(|take| seconds_of(legs, take)).sum();
    if duration <= seconds {
        let shown: f64 = order.iter().map(|&rank| RANK_DECAY.powi(rank as i32)).sum();
        let poor: f64 = takes.iter().flat_map(|take| legs_of(legs, take)).map(|leg| leg.poor_share).sum();
        let worth = shown - POOR_COST * poor - CUT_COST * (takes.len() - 1) as f64 - SECOND_COST * duration;
        if worth > best.0 {
            *best = (worth, takes);
        }
    }
    // A leg may take the place of a drift, and be shorter than it.
    if duration - DRIFT_SECONDS > seconds {
        return;
    }
    for next in 0..legs.len() {
        if !order.contains(&next) {
            order.push(next);
            extend(legs, seconds, order, best);
            order.pop();
        }
    }
}

pub fn legs_of<'a>(legs: &'a Legs, take: &'a [usize]) -> impl Iterator<Item = &'a Leg> {
    take.windows(2).filter_map(|pair| legs[pair[0]][pair[1]].as_ref())
}

pub fn seconds_of(legs: &Legs, take: &[usize]) -> f64 {
    if take.len() == 1 { DRIFT_SECONDS } else { legs_of(legs, take).map(Leg::seconds).sum() }
}
