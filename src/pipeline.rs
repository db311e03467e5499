//! The main loop: propose, render, score, tell.

use std::collections::VecDeque;
use std::time::Instant;

use tracing::info_span;

use crate::feed::Feed;
use crate::gate::{self, Gate};
use crate::scene::Camera;
use crate::search::{Answer, Goal, Strategy};
use crate::{Error, Found, Progress, Viewfinder};

/// Tiles drawn for each view of the budget before a search whose tiles are nearly all rejected gives up.
const MOST_TILES_PER_VIEW: usize = 8;
/// A strategy gets at least this many rounds of answers to steer by, however large a batch could be.
pub const FEWEST_ROUNDS: usize = 6;

/// A view that the scorer saw.
pub struct Scored {
    pub view: Found,
    pub embedding: Vec<f32>,
    pub is_blank: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub scored: Vec<Scored>,
    pub rendered: usize,
    pub timed_out: bool,
}

pub struct Pipeline<'a> {
    pub viewfinder: &'a Viewfinder<'a>,
    pub feed: Feed<'a>,
    pub goal: Goal,
    pub deadline: Option<Instant>,
}

impl Pipeline<'_> {
    /// Runs `strategy` until the budget is spent. While one batch is scored the next is being drawn, and the order
    /// of asks and tells is fixed, so timing never changes the result.
    pub fn run(
        &mut self,
        strategy: &mut dyn Strategy,
        gate: Gate,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, Error> {
        let Self { viewfinder, feed, goal, deadline } = self;
        let (mut outcome, mut in_flight, mut due, mut best) = (Outcome::default(), VecDeque::new(), 0, 0.0_f32);
        loop {
            progress(Progress::Searching { done: outcome.scored.len() as u64, total: goal.budget as u64, best });
            let left = goal.budget - outcome.scored.len();
            outcome.timed_out =
                left > 0 && left < goal.budget && deadline.is_some_and(|deadline| Instant::now() >= deadline);

            while feed.ring.has_free_slot()
                && due < left
                && !outcome.timed_out
                && outcome.rendered < goal.budget * MOST_TILES_PER_VIEW
            {
                let proposals = info_span!("ask").in_scope(|| strategy.ask(feed.capacity().min(left - due)));
                if proposals.is_empty() {
                    break;
                }
                let cameras: Vec<Camera> = proposals.iter().map(|proposal| proposal.camera).collect();
                (due, outcome.rendered) = (due + cameras.len(), outcome.rendered + cameras.len());
                in_flight.push_back((feed.ring.submit(viewfinder.scene, &cameras, goal.aspect, &[])?, proposals));
            }

            let Some((batch, proposals)) = in_flight.pop_front() else { return Ok(outcome) };
            due -= proposals.len();
            let statistics = feed.statistics(&batch)?;
            let admitted = |&tile: &u32| !outcome.timed_out && gate.admits(&statistics[tile as usize]);
            let admitted: Vec<u32> = (0..batch.tiles()).filter(admitted).collect();
            let scores = feed.score(&batch, &admitted)?;
            feed.release(batch)?;

            let mut answers = vec![Answer::Rejected; proposals.len()];
            for (row, (&tile, &score)) in admitted.iter().zip(&scores.scores).enumerate() {
                let embedding = scores.embeddings[row * scores.dimension..][..scores.dimension].to_vec();
                let (camera, statistics) = (proposals[tile as usize].camera, statistics[tile as usize]);
                let view = Found { camera, score, exposure: statistics.exposure };
                outcome.scored.push(Scored { view, embedding, is_blank: gate::is_blank(&statistics) });
                (answers[tile as usize], best) = (Answer::Scored(score), best.max(score));
            }
            proposals.iter().zip(answers).for_each(|(proposal, answer)| strategy.tell(proposal.id, answer));
        }
    }
}
