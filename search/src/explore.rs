//! The default strategy for worlds: rays find valid cameras, a tree search scores them, and the leaders are refined.

use belvedere_scene::RayQuery;
use fastrand::Rng;
use rayon::prelude::*;

use crate::bandit::Bandit;
use crate::scout::{Prospect, Scout};
use crate::select::merit;
use crate::{Answer, Candidate, Goal, Proposal, Strategy, Survey, select};

/// The share of the budget that the tree search gets before refining starts.
const EXPLORING: f64 = 0.62;
/// Steps tried by rays for each one that is proposed.
const STEPS: usize = 6;

struct Trial {
    prospect: Prospect,
    /// Its cell in the tree, unless it is a refinement or an opener.
    cell: Option<usize>,
    answer: Option<Answer>,
}

/// A batched tree search that skips cameras inside geometry. It never waits for an answer.
pub struct Explore<'a> {
    scout: Scout<'a>,
    openers: Vec<Prospect>,
    bandit: Bandit,
    rng: Rng,
    trials: Vec<Trial>,
    rejected: usize,
}

impl<'a> Explore<'a> {
    /// Surveys the world behind `rays`. To weigh that survey first, use [`Explore::from`].
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        Survey::new(rays, goal).into()
    }

    /// Up to `most` steps away from the best views that differ from one another, more of them from the better ones.
    fn refinements(&mut self, most: usize) -> Vec<Prospect> {
        let scored: Vec<(Prospect, f32)> =
            self.trials.iter().filter_map(|trial| Some((trial.prospect, trial.answer?.score()?))).collect();
        let candidates: Vec<_> = scored
            .iter()
            .map(|&(prospect, score)| Candidate { camera: prospect.camera, score, embedding: &[] })
            .collect();
        let (goal, spent) = (self.scout.goal, scored.len() as f64 / self.scout.goal.budget as f64);
        let leaders = select(self.scout.rays, &candidates, Goal { count: goal.count + 2, ..goal }, true);
        if leaders.is_empty() {
            return Vec::new();
        }
        let draw = |_| {
            let rank = (self.rng.f64().powf(1.8) * leaders.len() as f64) as usize;
            (scored[leaders[rank]].0, self.rng.fork())
        };
        let starts: Vec<(Prospect, Rng)> = (0..most).map(draw).collect();
        let scout = &self.scout;
        // Steps shorten as the budget runs out.
        let (reach, approaches) = ((1.9 - 1.4 * spent).clamp(0.5, 1.0), if goal.close_ups { 0.45 } else { 0.12 });
        let refine = |(leader, mut rng): (Prospect, Rng)| {
            let kind = rng.f64();
            let step = |attempt: usize| match kind {
                _ if attempt < STEPS / 2 && kind < approaches => scout.approach(&leader, &mut rng),
                0.85.. if attempt < STEPS / 2 => scout.retreat(&leader, &mut rng),
                _ => scout.step(&leader, reach, &mut rng),
            };
            let steps = (0..STEPS).filter_map(step).filter_map(|camera| scout.prospect(camera));
            let mut steps = steps.peekable();
            let first = steps.peek().copied();
            steps.find(|step| step.promise >= 0.9 * leader.promise).or(first)
        };
        starts.into_par_iter().filter_map(refine).collect()
    }
}

impl<'a> From<Survey<'a>> for Explore<'a> {
    fn from(Survey { scout, pool, openers }: Survey<'a>) -> Self {
        let (bandit, rng) = (Bandit::new(pool), Rng::with_seed(!scout.goal.seed));
        Self { scout, openers, bandit, rng, trials: Vec::new(), rejected: 0 }
    }
}

impl Strategy for Explore<'_> {
    fn ask(&mut self, most: usize) -> Vec<Proposal> {
        let first = self.trials.len();
        let openers = self.openers.drain(..most.min(self.openers.len()));
        self.trials.extend(openers.map(|prospect| Trial { prospect, cell: None, answer: None }));
        let exploring = (self.scout.goal.budget as f64 * EXPLORING).ceil() as usize + self.rejected;
        let explore = |search: &mut Self, count: usize| {
            let proposals = std::iter::from_fn(|| search.bandit.propose()).take(count);
            search.trials.extend(proposals.map(|(prospect, cell)| Trial { prospect, cell: Some(cell), answer: None }));
        };
        explore(self, exploring.min(first + most).saturating_sub(self.trials.len()));
        if self.trials.len() < first + most {
            let refinements = self.refinements(first + most - self.trials.len());
            self.trials.extend(refinements.into_iter().map(|prospect| Trial { prospect, cell: None, answer: None }));
        }
        // With no answer yet there is nothing to refine.
        explore(self, first + most - self.trials.len());
        (first..self.trials.len())
            .map(|id| Proposal { id: id as u64, camera: self.trials[id].prospect.camera })
            .collect()
    }

    fn tell(&mut self, id: u64, answer: Answer) {
        let Some(trial @ Trial { answer: None, .. }) = self.trials.get_mut(id as usize) else { return };
        trial.answer = Some(answer);
        self.rejected += usize::from(answer.score().is_none());
        if let Some(cell) = trial.cell {
            self.bandit.reward(cell, answer.score().map_or(0.0, |score| merit(score, trial.prospect.promise)));
        }
    }
}
