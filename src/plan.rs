//! The stages of a search, whoever draws its tiles.

use glam::DVec3;

use crate::gate::{self, Gate};
use crate::inference::Scores;
use crate::renderer::Statistics;
use crate::scene::{Camera, RayQuery, Warning};
use crate::search::{
    self, Answer, Candidate, Explore, Goal, Orbit, PanoTree, PanoTreeSettings, Proposal, Random, Strategy, Survey,
};
use crate::{Error, Findings, Found, Mode, StrategyKind, ViewCounts};

/// Tiles drawn for each view of the budget before a search whose tiles are nearly all rejected gives up.
pub const MOST_TILES_PER_VIEW: usize = 8;
/// A strategy gets at least this many rounds of answers to steer by, however large a batch could be.
pub const FEWEST_ROUNDS: usize = 6;

/// Gets views drawn and scored: by our renderer, or by an engine's.
pub trait Eyes {
    /// The statistics of small tiles, for as many of the first cameras as it cares to look at.
    fn glance(&mut self, cameras: &[Camera]) -> Result<Vec<Statistics>, Error>;

    /// Runs `strategy` until the budget is spent.
    fn run(&mut self, strategy: &mut dyn Strategy, gate: Gate) -> Result<Outcome, Error>;

    /// Points that outline the subject.
    fn outline(&self) -> Result<Vec<DVec3>, Error>;
}

/// A view that the scorer saw.
pub struct Scored {
    pub view: Found,
    embedding: Vec<f32>,
    is_blank: bool,
}

/// What one strategy came to.
#[derive(Default)]
pub struct Outcome {
    pub scored: Vec<Scored>,
    pub best: f32,
    pub rendered: usize,
    /// Why it ended before the budget did.
    pub cut_short: Option<Cause>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Time,
    Silence,
}

impl Outcome {
    /// Keeps the `scores` of a batch's `admitted` tiles, and tells the strategy of every tile.
    pub fn take(
        &mut self,
        strategy: &mut dyn Strategy,
        proposals: &[Proposal],
        statistics: &[Statistics],
        admitted: &[u32],
        scores: &Scores,
    ) {
        let mut answers = vec![Answer::Rejected; proposals.len()];
        for (row, (&tile, &score)) in admitted.iter().zip(&scores.scores).enumerate() {
            let embedding = scores.embeddings[row * scores.dimension..][..scores.dimension].to_vec();
            let (camera, statistics) = (proposals[tile as usize].camera, statistics[tile as usize]);
            let view = Found { camera, score, exposure: statistics.exposure };
            self.scored.push(Scored { view, embedding, is_blank: gate::is_blank(&statistics) });
            (answers[tile as usize], self.best) = (Answer::Scored(score), self.best.max(score));
        }
        proposals.iter().zip(answers).for_each(|(proposal, answer)| strategy.tell(proposal.id, answer));
    }
}

/// One search.
pub struct Plan<'a> {
    pub rays: &'a dyn RayQuery,
    pub mode: Mode,
    pub strategy: StrategyKind,
    pub goal: Goal,
    /// The scorer's description.
    pub scorer: String,
    /// Those that are known before it starts.
    pub warnings: Vec<Warning>,
}

impl Plan<'_> {
    pub fn follow(self, eyes: &mut dyn Eyes) -> Result<Findings, Error> {
        let Self { rays, mode, strategy, goal, scorer, mut warnings } = self;
        let (bounds, mut small) = (goal.bounds(rays), 0);
        let first = match (strategy, mode) {
            (StrategyKind::Default, Mode::Object) => Outcome::default(),
            (StrategyKind::Default, Mode::World) => {
                let mut survey = tracing::info_span!("survey").in_scope(|| Survey::new(rays, goal));
                let statistics = eyes.glance(&survey.cameras())?;
                survey.weigh(statistics.iter().map(gate::appeal));
                small = statistics.len();
                eyes.run(&mut Explore::from(survey), Gate::Hopeless)?
            }
            (StrategyKind::PanoTree, _) => {
                eyes.run(&mut PanoTree::new(bounds, PanoTreeSettings::default()), Gate::Open)?
            }
            (StrategyKind::Random, _) => eyes.run(&mut Random::new(bounds, goal.seed), Gate::Open)?,
        };
        let (mut rendered, mut framed) = (small + first.rendered, None);
        let outcome = match first.scored.is_empty() {
            false => first,
            true => {
                let message = "no usable view was found in the world, so it is shown whole";
                warnings.extend((mode == Mode::World).then(|| Warning::new("no-inside-view", message)));
                let points = framed.insert(eyes.outline()?).clone();
                let outcome = eyes.run(&mut Orbit::new(rays, points, goal), Gate::Blank)?;
                rendered += outcome.rendered;
                outcome
            }
        };

        let views = choose(rays, &outcome, goal, framed.is_none());
        let counts = ViewCounts { rendered, small, scored: outcome.scored.len() };
        if views.is_empty() {
            return Err(Error::Blank);
        }
        if let Some(cause) = outcome.cut_short {
            let (code, what) = match cause {
                Cause::Time => ("time-limit", "the time limit"),
                Cause::Silence => ("no-answers", "a lack of answers"),
            };
            warnings.push(Warning::new(
                code,
                format!("{what} stopped the search after {} of {} views", counts.scored, goal.budget),
            ));
        }
        if views.len() < goal.count {
            let message =
                format!("only {} of {} shots were found; a larger budget may find more", views.len(), goal.count);
            warnings.push(Warning::new("few-shots", message));
        }
        let scored = outcome.scored.iter().map(|scored| scored.view).collect();
        Ok(Findings { views, scored, counts, scorer, warnings, goal, framed })
    }
}

fn choose(rays: &dyn RayQuery, outcome: &Outcome, goal: Goal, world: bool) -> Vec<Found> {
    let _span = tracing::info_span!("select").entered();
    let shown: Vec<_> = outcome.scored.iter().filter(|scored| !scored.is_blank).collect();
    let candidates: Vec<_> = (shown.iter())
        .map(|scored| Candidate { camera: scored.view.camera, score: scored.view.score, embedding: &scored.embedding })
        .collect();
    let picks = search::select(rays, &candidates, goal, world);
    let mut views: Vec<Found> = picks.into_iter().map(|pick| shown[pick].view).collect();
    views.sort_by(|a, b| b.score.total_cmp(&a.score));
    views
}
