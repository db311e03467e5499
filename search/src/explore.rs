//! The default strategy for worlds: rays find valid cameras, a tree search scores them, and the leaders are refined.

use belvedere_scene::RayQuery;
use fastrand::Rng;
use rayon::prelude::*;

use crate::bandit::Bandit;
use crate::pool::{Prospect, Scout};
use crate::select::merit;
use crate::{Answer, Candidate, Goal, Proposal, Strategy, select};

/// The share of the budget that the tree search gets before refining starts.
const EXPLORING: f64 = 0.62;
/// Steps tried by rays for each one that is proposed.
const STEPS: usize = 6;

struct Trial {
    prospect: Prospect,
    /// Its cell in the tree, unless it is a refinement.
    cell: Option<usize>,
    answer: Option<Answer>,
}

/// A batched tree search that skips cameras inside geometry. It never waits for an answer.
pub struct Explore<'a> {
    scout: Scout<'a>,
    goal: Goal,
    bandit: Bandit,
    rng: Rng,
    trials: Vec<Trial>,
    rejected: usize,
}

impl<'a> Explore<'a> {
    /// Surveys the world behind `rays`, which takes about a second.
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        let scout = Scout { rays, bounds: rays.subject(), aspect: goal.aspect };
        let bandit = Bandit::new(scout.pool(&goal));
        Self { scout, goal, bandit, rng: Rng::with_seed(!goal.seed), trials: Vec::new(), rejected: 0 }
    }

    /// Up to `most` steps away from the best views that differ from one another, more of them from the better ones.
    fn refinements(&mut self, most: usize) -> Vec<Prospect> {
        let scored: Vec<(Prospect, f32)> =
            self.trials.iter().filter_map(|trial| Some((trial.prospect, trial.answer?.score()?))).collect();
        let candidates: Vec<_> = scored
            .iter()
            .map(|&(prospect, score)| Candidate { camera: prospect.camera, score, embedding: &[] })
            .collect();
        let leaders = select(self.scout.rays, &candidates, self.goal.aspect, self.goal.count + 2, true);
        if leaders.is_empty() {
            return Vec::new();
        }
        let draw = |_| {
            let rank = (self.rng.f64().powf(1.4) * leaders.len() as f64) as usize;
            (scored[leaders[rank]].0, self.rng.fork())
        };
        let starts: Vec<(Prospect, Rng)> = (0..most).map(draw).collect();
        let scout = &self.scout;
        let refine = |(leader, mut rng): (Prospect, Rng)| {
            let steps = (0..STEPS).filter_map(|_| scout.prospect(&scout.look(scout.step(&leader, 1.0, &mut rng)?)));
            let mut steps = steps.peekable();
            let first = steps.peek().copied();
            steps.find(|step| step.promise >= 0.9 * leader.promise).or(first)
        };
        starts.into_par_iter().filter_map(refine).collect()
    }
}

impl Strategy for Explore<'_> {
    fn ask(&mut self, most: usize) -> Vec<Proposal> {
        let first = self.trials.len();
        let exploring = ((self.goal.budget as f64 * EXPLORING).ceil() as usize + self.rejected).saturating_sub(first);
        let explore = |search: &mut Self, count: usize| {
            let proposals = std::iter::from_fn(|| search.bandit.propose()).take(count);
            search.trials.extend(proposals.map(|(prospect, cell)| Trial { prospect, cell: Some(cell), answer: None }));
        };
        explore(self, exploring.min(most));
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
