//! What the stages of a search need of whoever draws and scores its views.

use glam::DVec3;

use crate::inference::Scores;
use crate::renderer::Statistics;
use crate::scene::Camera;
use crate::search::{Answer, Proposal, Strategy};
use crate::tiles::filter::{self, TileFilter};
use crate::{Error, Progress, ScoredView};

/// Tiles drawn for each view of the budget before a search whose tiles are nearly all rejected gives up.
pub const MAX_TILES_PER_VIEW: usize = 8;
/// A strategy gets at least this many rounds of answers to steer by, however large a batch could be.
pub const MIN_ROUNDS: usize = 6;
/// Gets views drawn and scored: by our renderer, or by an engine's.
pub trait Evaluator {
    /// Runs `strategy` until the budget is spent.
    fn run(&mut self, strategy: &mut dyn Strategy, filter: TileFilter) -> Result<StrategyRun, Error>;

    /// Whether that gives approximate scores, so that the top candidates must be scored again.
    fn approximates(&self) -> bool {
        false
    }

    /// The exact scores of those candidates.
    fn score_exactly(&mut self, _cameras: &[Camera]) -> Result<Scores, Error> {
        unreachable!("only an evaluator that approximates is asked")
    }

    /// Tells the search's caller.
    fn report(&mut self, progress: Progress<'static>);

    /// Points that outline the subject.
    fn outline(&self) -> Result<Vec<DVec3>, Error>;
}

/// A view that the scorer saw.
pub struct EvaluatedView {
    pub view: ScoredView,
    pub embedding: Vec<f32>,
    pub is_blank: bool,
}

/// The views that one strategy had scored.
#[derive(Default)]
pub struct StrategyRun {
    pub scored: Vec<EvaluatedView>,
    pub best: f32,
    pub rendered: usize,
    /// Why it ended before the budget did.
    pub cut_short: Option<EarlyEnd>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EarlyEnd {
    TimeLimit,
    NoAnswers,
}

impl StrategyRun {
    /// Keeps the `scores` of a batch's `admitted` tiles, and tells the strategy of every tile.
    pub fn record(
        &mut self,
        strategy: &mut dyn Strategy,
        proposals: &[Proposal],
        statistics: &[Statistics],
        admitted: &[u32],
        scores: &Scores,
    ) {
        let mut answers = vec![Answer::Rejected; proposals.len()];
        for (row, (&tile, &score)) in admitted.iter().zip(&scores.scores).enumerate() {
            let embedding = scores.embedding(row).to_vec();
            let camera = proposals[tile as usize].camera;
            let statistics = statistics[tile as usize];
            let view = ScoredView { camera, score, exposure: statistics.exposure };
            self.scored.push(EvaluatedView { view, embedding, is_blank: filter::is_blank(&statistics) });
            answers[tile as usize] = Answer::Scored(score);
            self.best = self.best.max(score);
        }
        proposals.iter().zip(answers).for_each(|(proposal, answer)| strategy.tell(proposal.id, answer));
    }
}
