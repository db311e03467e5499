//! Searches a scene for its best views.

use std::time::Instant;

use glam::DVec3;

use crate::hand_off::HandOff;
use crate::pipeline::Pipeline;
use crate::plan::{MIN_ROUNDS, Outcome, Plan, Surveyed};
use crate::scene::{Bounds, Camera};
use crate::scorer::ScorerKind;
use crate::search::Goal;
use crate::search_loop::{Pace, SearchLoop};
use crate::{Error, Findings, Found, Mode, Progress, Scorer, SearchOptions, StrategyKind, Viewfinder, gate};

/// Vertices that an object is framed by. More would not move the camera by a pixel.
const FRAMING_POINTS: usize = 60_000;

/// What one search is asked.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub options: &'a SearchOptions,
    pub aspect: f64,
    pub deadline: Option<Instant>,
}

impl<'a> Request<'a> {
    fn pace(self, goal: Goal, progress: &'a mut dyn FnMut(Progress)) -> Pace<'a> {
        Pace { budget: goal.budget, stop: &self.options.stop, deadline: self.deadline, progress }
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
    ) -> Result<Findings, Error> {
        options.check()?;
        let request = Request { options, aspect, deadline };
        let hand_off = HandOff::new(scorer, &self.mode.prompts(&options.prompts))?;
        let surveyed = self.survey(scorer.kind(), request, progress, &|| true)?;
        self.search(hand_off, surveyed, request, progress)
    }

    /// The part of a search that needs no scorer, and so can be done while one loads: rays, then small tiles for as long as
    /// the search `is_wanted`. Only a world has it.
    pub(crate) fn survey(
        &self,
        scorer: ScorerKind,
        request: Request,
        progress: &mut dyn FnMut(Progress),
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Option<Surveyed<'a>>, Error> {
        let Request { options, aspect, .. } = request;
        if !self.scene.subject().radius().is_normal() {
            return Err(Error::Usage("no instance of the scene is visible; show or add one".into()));
        }
        if (self.mode, options.strategy) != (Mode::World, StrategyKind::Default) {
            return Ok(None);
        }
        let goal = self.goal(scorer, options, aspect);
        let mut surveyed = Surveyed::new(self.scene, goal);
        // The geometry scorer's own tiles are as small.
        if scorer != ScorerKind::Geometry {
            let mut pace = request.pace(goal, progress);
            let goes_on = || Ok(!pace.pause(&Outcome::default())? && is_wanted());
            let statistics = self.glance(&surveyed.survey.cameras(), aspect, options.most_tiles, goes_on)?;
            surveyed.survey.set_tile_priors(statistics.iter().map(gate::appeal));
            surveyed.small_tiles = statistics.len();
        }
        Ok(Some(surveyed))
    }

    /// The rest of the search.
    pub(crate) fn search(
        &self,
        hand_off: HandOff,
        surveyed: Option<Surveyed>,
        request: Request,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Findings, Error> {
        let _span = tracing::info_span!("search").entered();
        let scorer = hand_off.scorer;
        let options = request.options;
        let goal = self.goal(scorer.kind(), options, request.aspect);
        let most = goal.budget.div_ceil(MIN_ROUNDS).min(options.most_tiles.unwrap_or(usize::MAX));
        let mut pipeline = Pipeline::scoring(self, hand_off, most)?;
        let mut warnings = scorer.search_warnings(&self.mode.prompts(&options.prompts))?;
        warnings.extend(pipeline.warning.take());
        let plan = Plan {
            rays: self.scene,
            mode: self.mode,
            strategy: options.strategy,
            goal,
            surveyed,
            scorer: scorer.describe_search(),
            warnings,
        };
        let approximates = scorer.approximates();
        let pace = request.pace(goal, progress);
        plan.follow(&mut SearchLoop { viewfinder: self, pipeline, goal, approximates, pace })
    }

    /// The chosen views, each composed and metered for a picture of another `aspect`.
    pub fn reframe(&self, findings: &Findings, aspect: f64) -> Result<Vec<Found>, Error> {
        if aspect == findings.goal.aspect {
            return Ok(findings.views.clone());
        }
        self.meter(findings.recomposed(self.scene, aspect), aspect)
    }

    /// `views` with the exposures that suit them at `aspect`.
    pub(crate) fn meter(&self, views: Vec<Found>, aspect: f64) -> Result<Vec<Found>, Error> {
        let cameras: Vec<Camera> = views.iter().map(|view| view.camera).collect();
        let tiles = if cameras.is_empty() { Vec::new() } else { self.glance(&cameras, aspect, None, || Ok(true))? };
        Ok(views.into_iter().zip(tiles).map(|(view, tile)| Found { exposure: tile.exposure, ..view }).collect())
    }

    /// `views`, which an earlier search with these `options` found for `aspect`, as if they had just been found.
    pub(crate) fn recall(
        &self,
        scorer: &Scorer,
        options: &SearchOptions,
        views: Vec<Found>,
        aspect: f64,
    ) -> Result<Findings, Error> {
        let framed = (self.mode == Mode::Object).then(|| self.framing_points(options.region)).transpose()?;
        let goal = self.goal(scorer.kind(), options, aspect);
        let (scored, counts, warnings) = Default::default();
        Ok(Findings { views, scored, counts, scorer: scorer.describe(), warnings, goal, framed })
    }

    fn goal(&self, scorer: ScorerKind, options: &SearchOptions, aspect: f64) -> Goal {
        options.goal(self.mode, scorer, aspect, self.scene.authored().faces_forward)
    }

    pub(crate) fn framing_points(&self, region: Option<Bounds>) -> Result<Vec<DVec3>, Error> {
        let mut points = self.scene.subject_points(FRAMING_POINTS);
        points.retain(|&point| region.is_none_or(|region| region.contains(point)));
        if region.is_some() && !Bounds::of(points.iter().copied()).radius().is_normal() {
            let Bounds { min, max } = self.scene.subject();
            return Err(Error::Usage(format!(
                "the region has nothing to show; the scene lies from {min:.3} to {max:.3}"
            )));
        }
        Ok(points)
    }
}
