//! The stages of a search, whoever draws its tiles.

use super::checks::Checks;
use super::evaluator::{EvaluatedView, Evaluator, StrategyRun};
use super::given_views::GivenViews;
use crate::scene::{Camera, RayQuery, Warning};
use crate::search::{
    self, CameraPool, Candidate, Explore, Framing, Goal, Orbit, PanoTree, PanoTreeSettings, Pick, Random,
};
use crate::tiles::filter::TileFilter;
use crate::{Error, Mode, Progress, ScoredView, SearchOptions, SearchResult, StrategyKind, ViewCounts, warning_code};

/// The candidates for each shot that are scored again. In trials, the exact best was always among the approximate top
/// ten.
const RESCORED_PER_SHOT: usize = 10;

/// A world's pool of cameras, with any priors from small tiles.
pub struct PreparedPool<'a> {
    pub cameras: CameraPool<'a>,
    pub small_tiles: usize,
    /// Which of their tiles are dropped unscored.
    pub filter: TileFilter,
}

impl<'a> PreparedPool<'a> {
    /// By rays alone.
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        Self {
            cameras: tracing::info_span!("survey").in_scope(|| CameraPool::new(rays, goal)),
            small_tiles: 0,
            filter: TileFilter::RejectPoor,
        }
    }

    /// For an engine that draws the views itself, and so no small tiles.
    fn without_small_tiles(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        let mut pool = Self::new(rays, goal);
        pool.cameras.estimate_tile_priors();
        pool
    }
}

/// One search.
pub struct Search<'a> {
    pub rays: &'a dyn RayQuery,
    pub mode: Mode,
    pub options: &'a SearchOptions,
    pub goal: Goal,
    /// If that has been made already.
    pub pool: Option<PreparedPool<'a>>,
    /// The scorer's description.
    pub scorer: String,
    pub checks: Checks,
    /// Those that are known before it starts.
    pub warnings: Vec<Warning>,
}

impl Search<'_> {
    pub fn run(self, evaluator: &mut dyn Evaluator) -> Result<SearchResult, Error> {
        let Self { rays, mode, options, goal, pool, scorer, checks, mut warnings } = self;

        let bounds = goal.bounds(rays);
        let mut small = 0;
        let mut outcome = match (options.strategy, mode) {
            _ if !options.views.is_empty() => StrategyRun::default(),
            (StrategyKind::Default, Mode::Object) => StrategyRun::default(),
            (StrategyKind::Default, Mode::World) => {
                let pool = pool.unwrap_or_else(|| PreparedPool::without_small_tiles(rays, goal));
                small = pool.small_tiles;
                evaluator.run(&mut Explore::from(pool.cameras), pool.filter)?
            }
            (StrategyKind::PanoTree, _) => {
                evaluator.run(&mut PanoTree::new(bounds, PanoTreeSettings::default()), TileFilter::AcceptAll)?
            }
            (StrategyKind::Random, _) => evaluator.run(&mut Random::new(bounds, goal.seed), TileFilter::AcceptAll)?,
        };
        let mut rendered = small + outcome.rendered;

        // An object is orbited, and so is a world in which nothing was found.
        let mut framed = None;
        let mut given = GivenViews::default();
        if outcome.scored.is_empty() {
            if mode == Mode::World && options.views.is_empty() {
                warnings.push(Warning::new(
                    warning_code::NO_INSIDE_VIEW,
                    "no usable view was found in the world, so it is shown whole",
                ));
            }
            let points = evaluator.outline()?;
            given = GivenViews::score(evaluator, &points, options, goal)?;
            if given.views.len() < goal.count {
                outcome = evaluator.run(&mut Orbit::new(rays, points.clone(), goal), TileFilter::RejectBlank)?;
            }
            rendered += given.views.len() + outcome.rendered;
            framed = Some(points);
        }

        let mut found = select_shots(rays, evaluator, &mut outcome.scored, goal, framed.is_none())?;
        found.retain(|view| !given.has_one_like(&view.camera));
        if let Some((points, framing)) = framed.as_ref().zip(options.framing()) {
            let reframe = |camera: Camera| framing.camera(points, camera.forward(), camera.fov, goal.aspect);
            found.iter_mut().for_each(|view| view.camera = reframe(view.camera));
        }
        let views = Vec::from_iter(given.views.iter().copied().chain(found).take(goal.count));
        let Some(first) = views.first() else { return Err(Error::Blank) };
        let counts = ViewCounts { rendered, small, scored: given.views.len() + outcome.scored.len() };
        // The best view that was scored need not be among the shots, and its score may have been approximate.
        evaluator.report(Progress::Searching {
            done: counts.scored.min(goal.budget) as u64,
            total: goal.budget as u64,
            best: first.score,
        });

        warnings.extend(given.warnings);
        if given.views.len() < goal.count {
            warnings.extend(checks.warnings(&outcome, &views, goal, framed.is_none() && goal.is_ranking_fitted(rays)));
        }
        let scored = given.views.into_iter().chain(outcome.scored.iter().map(|scored| scored.view)).collect();
        let framing = options.framing().unwrap_or(Framing::USUAL);
        Ok(SearchResult { views, scored, counts, scorer, warnings, goal, framed, framing, lens_shifts: None })
    }
}

/// The shots among the `scored` views, with their ratings as scores, the highest first. The top candidates'
/// approximate scores are first replaced by exact ones.
fn select_shots(
    rays: &dyn RayQuery,
    evaluator: &mut dyn Evaluator,
    scored: &mut [EvaluatedView],
    goal: Goal,
    is_world: bool,
) -> Result<Vec<ScoredView>, Error> {
    let _span = tracing::info_span!("select").entered();
    let mut eligible: Vec<usize> = (0..scored.len()).filter(|&view| !scored[view].is_blank).collect();

    if evaluator.approximates() {
        let top =
            search::select_with_runners_up(rays, &candidates(scored, &eligible), goal, is_world, RESCORED_PER_SHOT);
        eligible = top.into_iter().map(|index| eligible[index]).collect();
        let cameras: Vec<Camera> = eligible.iter().map(|&view| scored[view].view.camera).collect();
        let exact = evaluator.score_exactly(&cameras)?;
        for (row, &view) in eligible.iter().enumerate() {
            scored[view].view.score = exact.scores[row];
            scored[view].embedding = exact.embedding(row).to_vec();
        }
    }

    let picks = search::pick_shots(rays, &candidates(scored, &eligible), goal, is_world);
    let view = |Pick { index, rating, .. }| ScoredView { score: rating as f32, ..scored[eligible[index]].view };
    Ok(picks.into_iter().map(view).collect())
}

fn candidates<'a>(scored: &'a [EvaluatedView], indices: &[usize]) -> Vec<Candidate<'a>> {
    let candidate = |EvaluatedView { view, embedding, .. }: &'a EvaluatedView| Candidate {
        camera: view.camera,
        score: view.score,
        embedding,
    };
    indices.iter().map(|&view| candidate(&scored[view])).collect()
}
