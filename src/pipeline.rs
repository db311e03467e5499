//! The main loop: propose, render, score, tell.

use std::collections::VecDeque;
use std::time::Instant;

use glam::DVec3;
use tracing::info_span;

use crate::feed::Feed;
use crate::gate::Gate;
use crate::plan::{Cause, Eyes, MOST_TILES_PER_VIEW, Outcome};
use crate::renderer::Statistics;
use crate::scene::Camera;
use crate::scorer::Engine;
use crate::search::{Goal, Strategy};
use crate::{Error, Progress, SearchOptions, Viewfinder};

pub struct Pipeline<'a> {
    pub viewfinder: &'a Viewfinder<'a>,
    pub feed: Feed<'a>,
    pub goal: Goal,
    pub options: &'a SearchOptions,
    pub deadline: Option<Instant>,
    pub progress: &'a mut dyn FnMut(Progress),
}

impl Pipeline<'_> {
    /// Reports progress, and says whether time is up.
    fn pause(&mut self, outcome: &Outcome) -> Result<bool, Error> {
        let (done, total) = (outcome.scored.len() as u64, self.goal.budget as u64);
        (self.progress)(Progress::Searching { done, total, best: outcome.best });
        self.options.stop.check()?;
        Ok(self.options.stop.is_requested() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline))
    }
}

impl Eyes for Pipeline<'_> {
    fn glance(&mut self, cameras: &[Camera]) -> Result<Vec<Statistics>, Error> {
        // The geometry scorer's own tiles are as small.
        if matches!(self.feed.scorer.engine, Engine::Geometry) {
            return Ok(Vec::new());
        }
        let (viewfinder, aspect, most) = (self.viewfinder, self.goal.aspect, self.options.most_tiles);
        viewfinder.glance(cameras, aspect, most, || Ok(!self.pause(&Outcome::default())?))
    }

    /// While one batch is scored the next is being drawn, and the order of asks and tells is fixed, so timing never
    /// changes the result.
    fn run(&mut self, strategy: &mut dyn Strategy, gate: Gate) -> Result<Outcome, Error> {
        let (mut outcome, mut in_flight, mut due, goal) = (Outcome::default(), VecDeque::new(), 0, self.goal);
        loop {
            let left = goal.budget - outcome.scored.len();
            let timed_out = self.pause(&outcome)? && left > 0 && left < goal.budget;
            outcome.cut_short = timed_out.then_some(Cause::Time);

            let feed = &mut self.feed;
            while feed.ring.has_free_slot()
                && due < left
                && !timed_out
                && outcome.rendered < goal.budget * MOST_TILES_PER_VIEW
            {
                let proposals = info_span!("ask").in_scope(|| strategy.ask(feed.capacity().min(left - due)));
                if proposals.is_empty() {
                    break;
                }
                let cameras: Vec<Camera> = proposals.iter().map(|proposal| proposal.camera).collect();
                (due, outcome.rendered) = (due + cameras.len(), outcome.rendered + cameras.len());
                in_flight.push_back((feed.ring.submit(self.viewfinder.scene, &cameras, goal.aspect, &[])?, proposals));
            }

            let Some((batch, proposals)) = in_flight.pop_front() else { return Ok(outcome) };
            due -= proposals.len();
            let statistics = feed.statistics(&batch)?;
            let admitted = |&tile: &u32| !timed_out && gate.admits(&statistics[tile as usize]);
            let admitted: Vec<u32> = (0..batch.tiles()).filter(admitted).collect();
            let scores = feed.score(&batch, &admitted)?;
            feed.release(batch)?;
            outcome.take(strategy, &proposals, &statistics, &admitted, &scores);
        }
    }

    fn outline(&self) -> Result<Vec<DVec3>, Error> {
        self.viewfinder.framing_points(self.goal.region)
    }
}
