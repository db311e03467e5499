//! The main loop of a search that an engine draws, whose answers come when they come.

use std::collections::HashMap;
use std::sync::mpsc::Receiver;

use glam::DVec3;

use super::messages::{FromEngine, ToEngine};
use super::ray_proxy::RayProxy;
use super::receiver::{Received, ReceivedTiles, TileReceiver};
use crate::job::task::Outbox;
use crate::renderer::Statistics;
use crate::scoring::hand_off::HandOff;
use crate::search::{CastLandmarks, Goal, Orbit, Proposal, Strategy};
use crate::search_loop::checks::Checks;
use crate::search_loop::evaluator::{EarlyEnd, Evaluator, MAX_TILES_PER_VIEW, MIN_ROUNDS, StrategyRun};
use crate::search_loop::search::Search;
use crate::tiles::filter::{self, TileFilter};
use crate::{Error, Exchange, Mode, Progress, Scorer, SearchOptions, SearchResult, Stage};

/// Timeouts in a row that end a search.
const MAX_TIMEOUTS: u32 = 3;

/// No small tiles are drawn, since an engine's small picture costs about as much as a large one. Every score is
/// exact, since the engine would have to draw the top candidates again.
pub fn search(
    scorer: &Scorer,
    replies: Receiver<FromEngine>,
    exchange: Option<Exchange>,
    stage: &Stage,
    options: &SearchOptions,
    outbox: &Outbox<ToEngine>,
) -> Result<SearchResult, Error> {
    let mut proxy = RayProxy { stage, landmarks: CastLandmarks::default(), outbox, stop: &options.stop };
    let mode = stage.mode.unwrap_or_else(|| Mode::of(&proxy));
    if stage.has_physics && mode == Mode::World {
        proxy.landmarks = CastLandmarks::new(&proxy);
    }
    let receiver = TileReceiver::new(HandOff::new(scorer, &mode.prompts(&options.prompts))?, replies, exchange)?;
    let goal = options.goal(mode, scorer.traits(), stage.aspect, None);
    let description = scorer.describe();
    let warnings = scorer.search_warnings(&mode.prompts(&options.prompts))?;
    let checks = Checks::new(scorer, &options.prompts, mode)?;
    let search = Search { rays: &proxy, mode, options, goal, pool: None, scorer: description, checks, warnings };
    let batch = scorer.batch_size().min(goal.budget.div_ceil(MIN_ROUNDS));
    let result = search.run(&mut EngineEvaluator { receiver, proxy: &proxy, goal, batch, asked: 0, has_answer: false });
    result.map_err(|error| if matches!(error, Error::Blank) { Error::Undrawn } else { error })
}

struct EngineEvaluator<'a, 'b> {
    receiver: TileReceiver<'b>,
    proxy: &'a RayProxy<'a>,
    goal: Goal,
    /// Cameras asked for at a time.
    batch: usize,
    /// The last id that was given out. They count from 1, across strategies.
    asked: u64,
    has_answer: bool,
}

impl Evaluator for EngineEvaluator<'_, '_> {
    fn run(&mut self, strategy: &mut dyn Strategy, filter: TileFilter) -> Result<StrategyRun, Error> {
        let RayProxy { outbox, stop, .. } = self.proxy;
        let budget = self.goal.budget;
        let mut outcome = StrategyRun::default();
        let mut open = HashMap::new();
        let mut timeouts = 0;
        // An answer is no longer waited for once a later one has come, though it is still welcome.
        let mut passed = self.asked;
        let mut is_drained = false;
        outbox.report(Progress::Searching { done: 0, total: budget as u64, best: 0.0 });
        loop {
            stop.check()?;
            let left = budget - outcome.scored.len();
            let due = (self.asked - passed) as usize;
            if left == 0 {
                return Ok(outcome);
            }

            if timeouts == MAX_TIMEOUTS || is_drained {
                if outcome.scored.is_empty() && (is_drained || !self.has_answer) {
                    return Err(Error::Usage(
                        "the search ended before any picture could be scored; answer what it asks for".into(),
                    ));
                }
                return Ok(StrategyRun {
                    cut_short: Some(if is_drained { EarlyEnd::TimeLimit } else { EarlyEnd::NoAnswers }),
                    ..outcome
                });
            }

            if due <= self.batch && due < left && !stop.is_requested() {
                let max_count =
                    self.batch.min(left - due).min((budget * MAX_TILES_PER_VIEW).saturating_sub(outcome.rendered));
                let mut proposals = strategy.ask(max_count);
                if proposals.is_empty() && due == 0 {
                    strategy.abandon();
                    proposals = strategy.ask(max_count);
                }
                if !proposals.is_empty() {
                    outcome.rendered += proposals.len();
                    let number = |proposal: Proposal| {
                        self.asked += 1;
                        open.insert(self.asked, proposal);
                        Proposal { id: self.asked, ..proposal }
                    };
                    outbox.send(ToEngine::Cameras(proposals.into_iter().map(number).collect()));
                    continue;
                } else if due == 0 && (open.is_empty() || timeouts > 0) {
                    return Ok(outcome);
                }
            }

            let received = loop {
                let is_ending = stop.is_requested();
                match self.receiver.receive(self.batch, stop)? {
                    Received::Nothing if !is_ending => {}
                    received => break received,
                }
            };
            match received {
                // A search that is told to finish still scores what has been told.
                Received::Nothing => is_drained = true,
                Received::Timeout => {
                    passed = self.asked;
                    timeouts += 1;
                }
                Received::Tiles(received_tiles) => {
                    let proposals: Vec<_> = received_tiles.ids.iter().map(|id| open.remove(id)).collect();
                    let answered = received_tiles.ids.iter().zip(&proposals).filter(|(_, proposal)| proposal.is_some());
                    if let Some(latest) = answered.map(|(&id, _)| id).max() {
                        passed = passed.max(latest);
                        timeouts = 0;
                        self.has_answer = true;
                    }
                    self.score(&received_tiles, &proposals, filter, strategy, &mut outcome)?;
                    received_tiles.batch.inspect(|&batch| outbox.send(ToEngine::Read(batch)));
                    outbox.report(Progress::Searching {
                        done: outcome.scored.len() as u64,
                        total: budget as u64,
                        best: outcome.best,
                    });
                }
            }
        }
    }

    fn report(&mut self, progress: Progress<'static>) {
        self.proxy.outbox.report(progress);
    }

    fn outline(&self) -> Result<Vec<DVec3>, Error> {
        Ok(Orbit::outline(self.proxy, self.goal))
    }
}

impl EngineEvaluator<'_, '_> {
    /// Scores the tiles that answer `proposals` and pass the filter, as far as the budget goes.
    fn score(
        &mut self,
        received_tiles: &ReceivedTiles,
        proposals: &[Option<Proposal>],
        filter: TileFilter,
        strategy: &mut dyn Strategy,
        outcome: &mut StrategyRun,
    ) -> Result<(), Error> {
        let unseen = Statistics { coverage: 1.0, ..Statistics::default() };
        let known: Vec<(u32, Proposal)> =
            (0..).zip(proposals).filter_map(|(tile, proposal)| Some((tile, (*proposal)?))).collect();
        let statistics: Vec<_> = known
            .iter()
            .map(|&(tile, _)| received_tiles.statistics.as_ref().map_or(unseen, |all| all[tile as usize]))
            .collect();
        let passes =
            |tile: &Statistics| received_tiles.statistics.is_none() || filter.accepts(tile) && !filter::is_blank(tile);
        let admitted = (0..known.len() as u32).filter(|&index| passes(&statistics[index as usize]));
        let admitted: Vec<u32> = admitted.take(self.goal.budget - outcome.scored.len()).collect();
        let scores = self
            .receiver
            .score(received_tiles, &Vec::from_iter(admitted.iter().map(|&index| known[index as usize].0)))?;
        outcome.record(strategy, &Vec::from_iter(known.iter().map(|known| known.1)), &statistics, &admitted, &scores);
        Ok(())
    }
}
