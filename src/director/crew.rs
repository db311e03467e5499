//! The director's worker: the main loop for answers that come when they come.

use std::collections::HashMap;
use std::sync::mpsc::Receiver;

use glam::DVec3;
use image::RgbaImage;

use super::inbox::{Arrival, Delivery, Inbox};
use super::rays::{Fan, Relay};
use super::{Exchange, Stage};
use crate::gate::{self, Gate};
use crate::hand_off::HandOff;
use crate::plan::{Cause, Eyes, MAX_TILES_PER_VIEW, MIN_ROUNDS, Outcome, Plan};
use crate::renderer::Statistics;
use crate::search::{Goal, Orbit, Proposal, Strategy};
use crate::task::Line;
use crate::{Error, Findings, Mode, Progress, Scorer, SearchOptions};

/// Silences in a row that end a search.
const SILENCES: u32 = 3;

/// From the worker to the thread that steps.
pub enum Call {
    Cameras(Vec<Proposal>),
    Rays(Fan),
    /// This exported batch has been read.
    Read(u64),
}

/// From the engine to the worker.
pub enum Reply {
    Picture(u64, Option<RgbaImage>),
    Batch(u64, Vec<u64>),
    /// Nothing has come for as long as the stage's patience.
    Silence,
}

/// No small tiles weigh the survey, since an engine's small picture costs about as much as a large one. Every score is
/// exact, since the engine would have to draw the leaders again.
pub fn search(
    scorer: &Scorer,
    (replies, exchange): (Receiver<Reply>, Option<Exchange>),
    stage: &Stage,
    options: &SearchOptions,
    line: &Line<Call>,
) -> Result<Findings, Error> {
    let relay = Relay { stage, line, stop: &options.stop };
    let mode = stage.mode.unwrap_or_else(|| Mode::of(&relay));
    let inbox = Inbox::new(HandOff::new(scorer, &mode.prompts(&options.prompts))?, replies, exchange)?;
    let goal = options.goal(mode, scorer.kind(), stage.aspect, false);
    let description = scorer.describe();
    let warnings = scorer.search_warnings(&mode.prompts(&options.prompts))?;
    let plan =
        Plan { rays: &relay, mode, strategy: options.strategy, goal, surveyed: None, scorer: description, warnings };
    let batch = scorer.batch_size().min(goal.budget.div_ceil(MIN_ROUNDS));
    let findings = plan.follow(&mut Crew { inbox, relay: &relay, goal, batch, asked: 0, has_heard: false });
    findings.map_err(|error| if matches!(error, Error::Blank) { Error::Undrawn } else { error })
}

struct Crew<'a, 'b> {
    inbox: Inbox<'b>,
    relay: &'a Relay<'a>,
    goal: Goal,
    /// Cameras asked for at a time.
    batch: usize,
    /// The last id that was given out. They count from 1, across strategies.
    asked: u64,
    has_heard: bool,
}

impl Eyes for Crew<'_, '_> {
    fn run(&mut self, strategy: &mut dyn Strategy, gate: Gate) -> Result<Outcome, Error> {
        let Relay { line, stop, .. } = self.relay;
        let budget = self.goal.budget;
        let mut outcome = Outcome::default();
        let mut open = HashMap::new();
        let mut silences = 0;
        // An answer is no longer waited for once a later one has come, though it is still welcome.
        let mut passed = self.asked;
        let mut is_drained = false;
        line.report(Progress::Searching { done: 0, total: budget as u64, best: 0.0 });
        loop {
            stop.check()?;
            let left = budget - outcome.scored.len();
            let due = (self.asked - passed) as usize;
            if left == 0 {
                return Ok(outcome);
            }
            if silences == SILENCES || is_drained {
                if outcome.scored.is_empty() && (is_drained || !self.has_heard) {
                    return Err(Error::Usage(
                        "the search ended before any picture could be scored; answer what it asks for".into(),
                    ));
                }
                return Ok(Outcome {
                    cut_short: Some(if is_drained { Cause::Time } else { Cause::Silence }),
                    ..outcome
                });
            }

            if due <= self.batch && due < left && !stop.is_requested() {
                let most =
                    self.batch.min(left - due).min((budget * MAX_TILES_PER_VIEW).saturating_sub(outcome.rendered));
                let mut proposals = strategy.ask(most);
                if proposals.is_empty() && due == 0 {
                    strategy.abandon();
                    proposals = strategy.ask(most);
                }
                if !proposals.is_empty() {
                    outcome.rendered += proposals.len();
                    let number = |proposal: Proposal| {
                        self.asked += 1;
                        open.insert(self.asked, proposal);
                        Proposal { id: self.asked, ..proposal }
                    };
                    line.send(Call::Cameras(proposals.into_iter().map(number).collect()));
                    continue;
                } else if due == 0 && (open.is_empty() || silences > 0) {
                    return Ok(outcome);
                }
            }

            let arrival = loop {
                let is_ending = stop.is_requested();
                match self.inbox.receive(self.batch, stop)? {
                    Arrival::Nothing if !is_ending => {}
                    arrival => break arrival,
                }
            };
            match arrival {
                // A search that is told to finish still scores what has been told.
                Arrival::Nothing => is_drained = true,
                Arrival::Silence => (passed, silences) = (self.asked, silences + 1),
                Arrival::Tiles(delivery) => {
                    let proposals: Vec<_> = delivery.ids.iter().map(|id| open.remove(id)).collect();
                    if let Some((&latest, _)) = delivery
                        .ids
                        .iter()
                        .zip(&proposals)
                        .filter(|(_, known)| known.is_some())
                        .max_by_key(|(id, _)| **id)
                    {
                        passed = passed.max(latest);
                        silences = 0;
                        self.has_heard = true;
                    }
                    self.judge(&delivery, &proposals, gate, strategy, &mut outcome)?;
                    delivery.batch.inspect(|&batch| line.send(Call::Read(batch)));
                    line.report(Progress::Searching {
                        done: outcome.scored.len() as u64,
                        total: budget as u64,
                        best: outcome.best,
                    });
                }
            }
        }
    }

    fn report(&mut self, progress: Progress<'static>) {
        self.relay.line.report(progress);
    }

    fn outline(&self) -> Result<Vec<DVec3>, Error> {
        Ok(Orbit::outline(self.relay, self.goal))
    }
}

impl Crew<'_, '_> {
    /// Scores the tiles that answer `proposals` and pass the gate, as far as the budget goes.
    fn judge(
        &mut self,
        delivery: &Delivery,
        proposals: &[Option<Proposal>],
        gate: Gate,
        strategy: &mut dyn Strategy,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let unseen = Statistics { coverage: 1.0, ..Statistics::default() };
        let known: Vec<(u32, Proposal)> =
            (0..).zip(proposals).filter_map(|(tile, proposal)| Some((tile, (*proposal)?))).collect();
        let statistics: Vec<_> = known
            .iter()
            .map(|&(tile, _)| delivery.statistics.as_ref().map_or(unseen, |all| all[tile as usize]))
            .collect();
        let passes = |tile: &Statistics| delivery.statistics.is_none() || gate.admits(tile) && !gate::is_blank(tile);
        let admitted = (0..known.len() as u32).filter(|&index| passes(&statistics[index as usize]));
        let admitted: Vec<u32> = admitted.take(self.goal.budget - outcome.scored.len()).collect();
        let scores =
            self.inbox.score(delivery, &Vec::from_iter(admitted.iter().map(|&index| known[index as usize].0)))?;
        outcome.take(strategy, &Vec::from_iter(known.iter().map(|known| known.1)), &statistics, &admitted, &scores);
        Ok(())
    }
}
