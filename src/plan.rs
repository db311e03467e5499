//! The stages of a search, whoever draws its tiles.

use glam::DVec3;

use crate::gate::{self, Gate};
use crate::inference::Scores;
use crate::renderer::Statistics;
use crate::scene::{Camera, RayQuery, Warning};
use crate::search::{
    self, Answer, CameraPool, Candidate, Explore, Goal, Orbit, PanoTree, PanoTreeSettings, Proposal, Random, Strategy,
};
use crate::{Error, Findings, Found, Mode, Progress, StrategyKind, ViewCounts};

/// Tiles drawn for each view of the budget before a search whose tiles are nearly all rejected gives up.
pub const MAX_TILES_PER_VIEW: usize = 8;
/// A strategy gets at least this many rounds of answers to steer by, however large a batch could be.
pub const MIN_ROUNDS: usize = 6;
/// The best candidates for each shot that are scored again. In trials, the exact best was always among the rough ten.
const RIVALS: usize = 10;

/// Gets views drawn and scored: by our renderer, or by an engine's.
pub trait Eyes {
    /// Runs `strategy` until the budget is spent.
    fn run(&mut self, strategy: &mut dyn Strategy, gate: Gate) -> Result<Outcome, Error>;

    /// Whether that gives rough scores, so that the leaders must be scored again.
    fn approximates(&self) -> bool {
        false
    }

    /// The exact scores of those leaders.
    fn score_exactly(&mut self, _cameras: &[Camera]) -> Result<Scores, Error> {
        unreachable!("only eyes that approximate are asked")
    }

    /// Tells the search's caller.
    fn report(&mut self, progress: Progress<'static>);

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
            let embedding = scores.embedding(row).to_vec();
            let camera = proposals[tile as usize].camera;
            let statistics = statistics[tile as usize];
            let view = Found { camera, score, exposure: statistics.exposure };
            self.scored.push(Scored { view, embedding, is_blank: gate::is_blank(&statistics) });
            answers[tile as usize] = Answer::Scored(score);
            self.best = self.best.max(score);
        }
        proposals.iter().zip(answers).for_each(|(proposal, answer)| strategy.tell(proposal.id, answer));
    }
}

/// A world's survey, once any small tiles have weighed it.
pub struct Surveyed<'a> {
    pub survey: CameraPool<'a>,
    pub small_tiles: usize,
}

impl<'a> Surveyed<'a> {
    /// By rays alone.
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        Self { survey: tracing::info_span!("survey").in_scope(|| CameraPool::new(rays, goal)), small_tiles: 0 }
    }
}

/// One search.
pub struct Plan<'a> {
    pub rays: &'a dyn RayQuery,
    pub mode: Mode,
    pub strategy: StrategyKind,
    pub goal: Goal,
    /// If that has been made already.
    pub surveyed: Option<Surveyed<'a>>,
    /// The scorer's description.
    pub scorer: String,
    /// Those that are known before it starts.
    pub warnings: Vec<Warning>,
}

impl Plan<'_> {
    pub fn follow(self, eyes: &mut dyn Eyes) -> Result<Findings, Error> {
        let Self { rays, mode, strategy, goal, surveyed, scorer, mut warnings } = self;
        let bounds = goal.bounds(rays);
        let mut small = 0;
        let first = match (strategy, mode) {
            (StrategyKind::Default, Mode::Object) => Outcome::default(),
            (StrategyKind::Default, Mode::World) => {
                let Surveyed { survey, small_tiles } = surveyed.unwrap_or_else(|| Surveyed::new(rays, goal));
                small = small_tiles;
                eyes.run(&mut Explore::from(survey), Gate::Hopeless)?
            }
            (StrategyKind::PanoTree, _) => {
                eyes.run(&mut PanoTree::new(bounds, PanoTreeSettings::default()), Gate::Open)?
            }
            (StrategyKind::Random, _) => eyes.run(&mut Random::new(bounds, goal.seed), Gate::Open)?,
        };
        let mut rendered = small + first.rendered;
        let mut framed = None;
        let mut outcome = match first.scored.is_empty() {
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

        let views = choose(rays, eyes, &mut outcome.scored, goal, framed.is_none())?;
        let counts = ViewCounts { rendered, small, scored: outcome.scored.len() };
        if views.is_empty() {
            return Err(Error::Blank);
        }
        // The best view that was scored need not be among the shots, and its score may have been a rough one.
        eyes.report(Progress::Searching {
            done: counts.scored as u64,
            total: goal.budget as u64,
            best: views[0].score,
        });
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

/// The shots among the `scored` views, the highest score first. Rough scores of the leaders are first replaced by exact ones.
fn choose(
    rays: &dyn RayQuery,
    eyes: &mut dyn Eyes,
    scored: &mut [Scored],
    goal: Goal,
    world: bool,
) -> Result<Vec<Found>, Error> {
    let _span = tracing::info_span!("select").entered();
    let mut running: Vec<usize> = (0..scored.len()).filter(|&view| !scored[view].is_blank).collect();
    if eyes.approximates() {
        let leaders = search::select_with_runners_up(rays, &candidates(scored, &running), goal, world, RIVALS);
        running = leaders.into_iter().map(|leader| running[leader]).collect();
        let exact = eyes.score_exactly(&Vec::from_iter(running.iter().map(|&view| scored[view].view.camera)))?;
        for (row, &view) in running.iter().enumerate() {
            scored[view].view.score = exact.scores[row];
            scored[view].embedding = exact.embedding(row).to_vec();
        }
    }
    let picks = search::select(rays, &candidates(scored, &running), goal, world);
    let mut views: Vec<Found> = picks.into_iter().map(|pick| scored[running[pick]].view).collect();
    views.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(views)
}

fn candidates<'a>(scored: &'a [Scored], running: &[usize]) -> Vec<Candidate<'a>> {
    let candidate =
        |Scored { view, embedding, .. }: &'a Scored| Candidate { camera: view.camera, score: view.score, embedding };
    running.iter().map(|&view| candidate(&scored[view])).collect()
}
