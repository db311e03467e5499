//! Searches an uploaded scene for its best views.

use std::time::Instant;

use super::checks::Checks;
use super::evaluator::{MIN_ROUNDS, StrategyRun};
use super::local_evaluator::{LocalEvaluator, SearchControl};
use super::search::{PreparedPool, Search};
use crate::scoring::backend::{ScorerKind, ScorerTraits};
use crate::scoring::hand_off::HandOff;
use crate::search::Goal;
use crate::tiles::filter;
use crate::tiles::pipeline::TilePipeline;
use crate::{Error, Mode, Progress, Scorer, SearchOptions, SearchResult, StrategyKind, Viewfinder};

/// What one search is asked.
#[derive(Clone, Copy)]
pub struct SearchRequest<'a> {
    pub options: &'a SearchOptions,
    pub aspect: f64,
    pub deadline: Option<Instant>,
}

impl<'a> SearchRequest<'a> {
    fn control(self, goal: Goal, progress: &'a mut dyn FnMut(Progress)) -> SearchControl<'a> {
        SearchControl { budget: goal.budget, stop: &self.options.stop, deadline: self.deadline, progress }
    }
}

impl<'a> Viewfinder<'a> {
    /// Finds the best views for pictures whose width over their height is `aspect`. At the `deadline` it returns the
    /// best so far, once it has scored anything.
    pub fn find(
        &self,
        scorer: &Scorer,
        options: &SearchOptions,
        aspect: f64,
        deadline: Option<Instant>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<SearchResult, Error> {
        options.check()?;
        let request = SearchRequest { options, aspect, deadline };
        let hand_off = HandOff::new(scorer, &self.mode.prompts(&options.prompts))?;
        let pool = self.prepare_pool(scorer.traits(), request, progress, &|| true)?;
        self.search(hand_off, pool, request, progress)
    }

    /// The part of a search that needs no scorer, and so can be done while one loads: rays, then small tiles for as
    /// long as the search `is_wanted`. Only a world has it.
    pub(crate) fn prepare_pool(
        &self,
        scorer: ScorerTraits,
        request: SearchRequest,
        progress: &mut dyn FnMut(Progress),
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Option<PreparedPool<'a>>, Error> {
        let SearchRequest { options, aspect, .. } = request;
        if !self.scene.subject().radius().is_normal() {
            return Err(Error::Usage("no instance of the scene is visible; show or add one".into()));
        }
        if (self.mode, options.strategy) != (Mode::World, StrategyKind::Default) || !options.views.is_empty() {
            return Ok(None);
        }
        let goal = self.goal(scorer, options, aspect);
        let mut pool = PreparedPool::new(self.scene, goal);
        if self.scene.splat_count() > 0 {
            pool.filter = filter::TileFilter::RejectPoorOrSmeared;
        }
        // The geometry scorer's own tiles are as small.
        if scorer.kind != ScorerKind::Geometry {
            let mut control = request.control(goal, progress);
            let goes_on = || Ok(!control.checkpoint(&StrategyRun::default())? && is_wanted());
            let statistics =
                self.tile_statistics_while(&pool.cameras.cameras(), aspect, options.most_tiles, goes_on)?;
            pool.cameras.set_tile_priors(statistics.iter().map(|tile| filter::tile_prior(tile, pool.filter)));
            pool.small_tiles = statistics.len();
        }
        Ok(Some(pool))
    }

    /// The rest of the search.
    pub(crate) fn search(
        &self,
        hand_off: HandOff,
        pool: Option<PreparedPool>,
        request: SearchRequest,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<SearchResult, Error> {
        let _span = tracing::info_span!("search").entered();
        let scorer = hand_off.scorer;
        let options = request.options;
        let goal = self.goal(scorer.traits(), options, request.aspect);
        let max_count = goal.budget.div_ceil(MIN_ROUNDS).min(options.most_tiles.unwrap_or(usize::MAX));
        let mut pipeline = TilePipeline::scoring(self, hand_off, max_count)?;
        let mut warnings = scorer.search_warnings(&self.mode.prompts(&options.prompts))?;
        warnings.extend(pipeline.warning.take());
        let search = Search {
            rays: self.scene,
            mode: self.mode,
            options,
            goal,
            pool,
            scorer: scorer.describe_search(),
            checks: Checks::new(scorer, &options.prompts, self.mode)?,
            warnings,
        };
        let approximates = scorer.approximates();
        let control = request.control(goal, progress);
        let mut result = search.run(&mut LocalEvaluator { viewfinder: self, pipeline, goal, approximates, control })?;
        result.views = self.metered_for_pictures(result.views, request.aspect)?;
        Ok(result)
    }

    /// `views`, which an earlier search with these `options` found for `aspect`, as if they had just been found.
    #[cfg(feature = "batch")]
    pub(crate) fn result_from_views(
        &self,
        scorer: &Scorer,
        options: &SearchOptions,
        views: Vec<crate::ScoredView>,
        aspect: f64,
    ) -> Result<SearchResult, Error> {
        let framed = (self.mode == Mode::Object || !options.views.is_empty())
            .then(|| self.framing_points(options.region))
            .transpose()?;
        let goal = self.goal(scorer.traits(), options, aspect);

        Ok(SearchResult {
            views: self.metered_for_pictures(views, aspect)?,
            scored: Vec::new(),
            counts: crate::ViewCounts::default(),
            scorer: scorer.describe(),
            warnings: Vec::new(),
            goal,
            framed,
            framing: options.framing().unwrap_or(crate::search::Framing::USUAL),
            lens_shifts: None,
        })
    }

    fn goal(&self, scorer: ScorerTraits, options: &SearchOptions, aspect: f64) -> Goal {
        options.goal(self.mode, scorer, aspect, self.front)
    }
}
