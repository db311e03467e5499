//! The default strategy for worlds: rays find valid cameras, a tree search scores them, and the leaders are refined.

use std::collections::HashMap;

use belvedere_scene::RayQuery;
use fastrand::Rng;
use rayon::prelude::*;

use crate::bandit::Bandit;
use crate::scout::{Prospect, Scout};
use crate::select::{self, merit};
use crate::{Answer, Candidate, Goal, Proposal, Sight, Strategy, Survey};

/// The share of the budget that the tree search gets before refining starts.
const EXPLORING: f64 = 0.62;
/// Steps tried by rays for each one that is proposed.
const STEPS: usize = 6;
/// What the shortlisted views see is kept from one ask to the next, for up to this many. Each takes 4 KB.
const KEPT_SIGHTS: usize = 16_384;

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
    /// By trial.
    sights: HashMap<usize, Sight>,
    rejected: usize,
}

impl<'a> Explore<'a> {
    /// Surveys the world behind `rays`. To weigh that survey first, use [`Explore::from`].
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        Survey::new(rays, goal).into()
    }

    /// The best views so far that differ from one another.
    fn leaders(&mut self) -> Vec<Prospect> {
        let candidate = |(id, trial): (usize, &Trial)| {
            Some((id, Candidate { camera: trial.prospect.camera, score: trial.answer?.score()?, embedding: &[] }))
        };
        let (ids, candidates): (Vec<usize>, Vec<Candidate>) =
            self.trials.iter().enumerate().filter_map(candidate).unzip();
        let scout = Scout { goal: Goal { count: self.scout.goal.count + 2, ..self.scout.goal }, ..self.scout };
        let shortlist = select::shortlist(&candidates, scout.goal.count);

        let unseen = shortlist.par_iter().filter(|&&index| !self.sights.contains_key(&ids[index]));
        let fresh: Vec<_> = unseen.map(|&index| (ids[index], scout.look(candidates[index].camera))).collect();
        self.sights.extend(fresh);
        let shortlisted = shortlist.iter().map(|&index| (index, &self.sights[&ids[index]]));
        let picks = select::pick(&scout, &candidates, shortlisted, true, 1);
        if self.sights.len() > KEPT_SIGHTS {
            self.sights.clear();
        }
        picks.into_iter().map(|index| self.trials[ids[index]].prospect).collect()
    }

    /// Up to `most` steps away from the leaders, more of them from the better ones.
    fn refinements(&mut self, most: usize) -> Vec<Prospect> {
        let goal = self.scout.goal;
        let leaders = self.leaders();
        let scored = self.trials.iter().filter_map(|trial| trial.answer?.score()).count();
        let spent = scored as f64 / goal.budget as f64;
        if leaders.is_empty() {
            return Vec::new();
        }
        let draw = |_| {
            let rank = (self.rng.f64().powf(1.8) * leaders.len() as f64) as usize;
            (leaders[rank], self.rng.fork())
        };
        let starts: Vec<(Prospect, Rng)> = (0..most).map(draw).collect();
        let scout = &self.scout;
        // Steps shorten as the budget runs out.
        let reach = (1.9 - 1.4 * spent).clamp(0.5, 1.0);
        let approaches = if goal.close_ups { 0.45 } else { 0.12 };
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
        let bandit = Bandit::new(pool);
        let rng = Rng::with_seed(!scout.goal.seed);
        Self { scout, openers, bandit, rng, trials: Vec::new(), sights: HashMap::new(), rejected: 0 }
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
