//! The main loop of a search that our own renderer draws: a strategy as the client of the tile pipeline.

use std::collections::VecDeque;
use std::time::Instant;

use glam::DVec3;

use super::evaluator::{EarlyEnd, Evaluator, MAX_TILES_PER_VIEW, StrategyRun};
use crate::inference::{Arithmetic, Scores};
use crate::renderer::Statistics;
use crate::scene::Camera;
use crate::search::{Goal, Proposal, Strategy};
use crate::tiles::filter::TileFilter;
use crate::tiles::pipeline::{BatchResult, TileClient, TilePipeline};
use crate::{Error, Progress, Stop, Viewfinder};

/// The caller's hold on a search: its limits, and where its progress goes.
pub struct SearchControl<'a> {
    pub budget: usize,
    pub stop: &'a Stop,
    pub deadline: Option<Instant>,
    pub progress: &'a mut dyn FnMut(Progress),
}

impl SearchControl<'_> {
    /// Reports progress, and says whether time is up.
    pub fn checkpoint(&mut self, outcome: &StrategyRun) -> Result<bool, Error> {
        let done = outcome.scored.len() as u64;
        let total = self.budget as u64;
        (self.progress)(Progress::Searching { done, total, best: outcome.best });
        self.stop.check()?;
        Ok(self.stop.is_requested() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline))
    }
}

/// Draws with our own renderer.
pub struct LocalEvaluator<'a, 'b> {
    pub viewfinder: &'a Viewfinder<'a>,
    pub pipeline: TilePipeline<'a>,
    pub goal: Goal,
    /// Whether the search's arithmetic is approximate.
    pub approximates: bool,
    pub control: SearchControl<'b>,
}

impl Evaluator for LocalEvaluator<'_, '_> {
    fn run(&mut self, strategy: &mut dyn Strategy, filter: TileFilter) -> Result<StrategyRun, Error> {
        let mut client = StrategyClient {
            strategy,
            filter,
            control: &mut self.control,
            asked: VecDeque::new(),
            outcome: StrategyRun::default(),
        };
        client.checkpoint()?;
        self.pipeline.arithmetic = Arithmetic::Approximate;
        self.pipeline.run(self.goal.aspect, &mut client)?;
        Ok(client.outcome)
    }

    fn approximates(&self) -> bool {
        self.approximates
    }

    fn score_exactly(&mut self, cameras: &[Camera]) -> Result<Scores, Error> {
        let mut all = Scores::default();
        self.pipeline.arithmetic = Arithmetic::Exact;
        self.pipeline.run_all(cameras, self.goal.aspect, |BatchResult { scores, .. }| {
            all.scores.extend(scores.scores);
            all.embeddings.extend(scores.embeddings);
            all.dimension = scores.dimension;
            self.control.stop.check()
        })?;
        Ok(all)
    }

    fn report(&mut self, progress: Progress<'static>) {
        (self.control.progress)(progress);
    }

    fn outline(&self) -> Result<Vec<DVec3>, Error> {
        self.viewfinder.framing_points(self.goal.region)
    }
}

/// One strategy, until its budget is spent.
struct StrategyClient<'a, 'b> {
    strategy: &'a mut dyn Strategy,
    filter: TileFilter,
    control: &'a mut SearchControl<'b>,
    /// The batches in flight.
    asked: VecDeque<Vec<Proposal>>,
    outcome: StrategyRun,
}

impl StrategyClient<'_, '_> {
    /// A search is cut short only once it has scored something.
    fn checkpoint(&mut self) -> Result<(), Error> {
        let is_late = self.control.checkpoint(&self.outcome)?;
        self.outcome.cut_short =
            (is_late && (1..self.control.budget).contains(&self.outcome.scored.len())).then_some(EarlyEnd::TimeLimit);
        Ok(())
    }
}

impl TileClient for StrategyClient<'_, '_> {
    fn ask(&mut self, max_count: usize, due: usize) -> Result<Vec<Camera>, Error> {
        let budget = self.control.budget;
        let outcome = &mut self.outcome;
        let wanted = max_count.min(budget - outcome.scored.len() - due);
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
        let accepts = |&tile: &u32| self.outcome.cut_short.is_none() && self.filter.accepts(&statistics[tile as usize]);
        (0..statistics.len() as u32).filter(accepts).collect()
    }

    fn tell(&mut self, BatchResult { statistics, admitted, scores, .. }: BatchResult) -> Result<(), Error> {
        let proposals = self.asked.pop_front().expect("each batch was asked for");
        self.outcome.record(self.strategy, &proposals, statistics, admitted, &scores);
        self.checkpoint()
    }
}
