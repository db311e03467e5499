//! A strategy as the client of the pipeline, for a search that our own renderer draws.

use std::collections::VecDeque;
use std::time::Instant;

use glam::DVec3;

use crate::gate::Gate;
use crate::inference::{Arithmetic, Scores};
use crate::pipeline::{Answers, Client, Pipeline};
use crate::plan::{Cause, Eyes, MAX_TILES_PER_VIEW, Outcome};
use crate::renderer::Statistics;
use crate::scene::Camera;
use crate::search::{Goal, Proposal, Strategy};
use crate::{Error, Progress, Stop, Viewfinder};

/// Where a search meets its caller.
pub struct Pace<'a> {
    pub budget: usize,
    pub stop: &'a Stop,
    pub deadline: Option<Instant>,
    pub progress: &'a mut dyn FnMut(Progress),
}

impl Pace<'_> {
    /// Reports progress, and says whether time is up.
    pub fn pause(&mut self, outcome: &Outcome) -> Result<bool, Error> {
        let done = outcome.scored.len() as u64;
        let total = self.budget as u64;
        (self.progress)(Progress::Searching { done, total, best: outcome.best });
        self.stop.check()?;
        Ok(self.stop.is_requested() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline))
    }
}

pub struct SearchLoop<'a, 'b> {
    pub viewfinder: &'a Viewfinder<'a>,
    pub pipeline: Pipeline<'a>,
    pub goal: Goal,
    /// Whether the search's arithmetic is rougher than the exact one.
    pub approximates: bool,
    pub pace: Pace<'b>,
}

impl Eyes for SearchLoop<'_, '_> {
    fn run(&mut self, strategy: &mut dyn Strategy, gate: Gate) -> Result<Outcome, Error> {
        let mut run = Run { strategy, gate, pace: &mut self.pace, asked: VecDeque::new(), outcome: Outcome::default() };
        run.pause()?;
        self.pipeline.arithmetic = Arithmetic::Fast;
        self.pipeline.run(self.goal.aspect, &mut run)?;
        Ok(run.outcome)
    }

    fn approximates(&self) -> bool {
        self.approximates
    }

    fn score_exactly(&mut self, cameras: &[Camera]) -> Result<Scores, Error> {
        let mut all = Scores::default();
        self.pipeline.arithmetic = Arithmetic::Exact;
        self.pipeline.run_all(cameras, self.goal.aspect, |Answers { scores, .. }| {
            all.scores.extend(scores.scores);
            all.embeddings.extend(scores.embeddings);
            all.dimension = scores.dimension;
            self.pace.stop.check()
        })?;
        Ok(all)
    }

    fn report(&mut self, progress: Progress<'static>) {
        (self.pace.progress)(progress);
    }

    fn outline(&self) -> Result<Vec<DVec3>, Error> {
        self.viewfinder.framing_points(self.goal.region)
    }
}

/// One strategy, until its budget is spent.
struct Run<'a, 'b> {
    strategy: &'a mut dyn Strategy,
    gate: Gate,
    pace: &'a mut Pace<'b>,
    /// The batches in flight.
    asked: VecDeque<Vec<Proposal>>,
    outcome: Outcome,
}

impl Run<'_, '_> {
    /// A search is cut short only once it has scored something.
    fn pause(&mut self) -> Result<(), Error> {
        let is_late = self.pace.pause(&self.outcome)?;
        self.outcome.cut_short =
            (is_late && (1..self.pace.budget).contains(&self.outcome.scored.len())).then_some(Cause::Time);
        Ok(())
    }
}

impl Client for Run<'_, '_> {
    fn ask(&mut self, most: usize, due: usize) -> Result<Vec<Camera>, Error> {
        let budget = self.pace.budget;
        let outcome = &mut self.outcome;
        let wanted = most.min(budget - outcome.scored.len() - due);
        if wanted == 0 || outcome.cut_short.is_some() || outcome.rendered >= budget * MAX_TILES_PER_VIEW {
            return Ok(Vec::new());
        }
        let proposals = tracing::info_span!("ask").in_scope(|| self.strategy.ask(wanted));
        let cameras: Vec<Camera> = proposals.iter().map(|proposal| proposal.camera).collect();
        outcome.rendered += cameras.len();
        self.asked.extend((!cameras.is_empty()).then_some(proposals));
        Ok(cameras)
    }

    fn admit(&mut self, statistics: &[Statistics]) -> Vec<u32> {
        let admits = |&tile: &u32| self.outcome.cut_short.is_none() && self.gate.admits(&statistics[tile as usize]);
        (0..statistics.len() as u32).filter(admits).collect()
    }

    fn tell(&mut self, Answers { statistics, admitted, scores, .. }: Answers) -> Result<(), Error> {
        let proposals = self.asked.pop_front().expect("each batch was asked for");
        self.outcome.take(self.strategy, &proposals, statistics, admitted, &scores);
        self.pause()
    }
}
