//! Searches a scene for its best views.

use std::time::Instant;

use glam::DVec3;

use crate::feed::Feed;
use crate::gate::{self, Gate};
use crate::pipeline::{FEWEST_ROUNDS, Outcome, Pipeline};
use crate::scene::{Bounds, Camera, Warning};
use crate::scorer::Engine;
use crate::search::{self, Candidate, Explore, Goal, Orbit, PanoTree, PanoTreeSettings, Random, Survey};
use crate::{Error, Mode, Progress, Scorer, SearchOptions, StrategyKind, ViewCounts, Viewfinder};

/// Vertices that an object is framed by. More would not move the camera by a pixel.
const FRAMING_POINTS: usize = 60_000;

/// A scored view.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// Its camera.
    pub camera: Camera,
    /// From 0 to 1.
    pub score: f32,
    /// The exposure, in stops, that the meter chose for it.
    pub exposure: f32,
}

/// The result of a search.
#[derive(Clone, Debug)]
pub struct Findings {
    /// The chosen views: at least one, the highest score first.
    pub views: Vec<Found>,
    /// Every view that the scorer saw, in order.
    pub scored: Vec<Found>,
    /// The work that it took.
    pub counts: ViewCounts,
    /// The model, back end and precision.
    pub scorer: String,
    /// What the user should know about this search.
    pub warnings: Vec<Warning>,
    goal: Goal,
    /// The points that every view frames whole, if it was an orbit.
    framed: Option<Vec<DVec3>>,
}

impl Viewfinder<'_> {
    /// Finds the best views for pictures whose width over their height is `aspect`. At the `deadline` it returns the
    /// best so far, once it has scored anything.
    pub fn find(
        &self,
        scorer: &mut Scorer,
        options: &SearchOptions,
        aspect: f64,
        deadline: Option<Instant>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Findings, Error> {
        let _span = tracing::info_span!("search").entered();
        options.check()?;
        scorer.set_prompts(&self.mode.prompts(&options.prompts))?;
        let (mut warnings, description) = (scorer.warnings.clone(), scorer.describe());
        let goal = self.goal(scorer, options, aspect);
        let mut feed = Feed::new(self, scorer, goal.budget.div_ceil(FEWEST_ROUNDS))?;
        warnings.extend(feed.warning.take());
        let mut pipeline = Pipeline { viewfinder: self, feed, goal, deadline };

        let (bounds, mut small) = (goal.bounds(self.scene), 0);
        let first = match (options.strategy, self.mode) {
            (StrategyKind::Default, Mode::Object) => Outcome::default(),
            (StrategyKind::Default, Mode::World) => {
                let mut survey = tracing::info_span!("survey").in_scope(|| Survey::new(self.scene, goal));
                // The geometry scorer's own tiles are as small.
                if !matches!(pipeline.feed.scorer.engine, Engine::Geometry) {
                    let statistics = self.glance(&survey.cameras(), aspect, deadline)?;
                    survey.weigh(statistics.iter().map(gate::appeal));
                    small = statistics.len();
                }
                pipeline.run(&mut Explore::from(survey), Gate::Hopeless, progress)?
            }
            (StrategyKind::PanoTree, _) => {
                pipeline.run(&mut PanoTree::new(bounds, PanoTreeSettings::default()), Gate::Open, progress)?
            }
            (StrategyKind::Random, _) => pipeline.run(&mut Random::new(bounds, options.seed), Gate::Open, progress)?,
        };
        let (mut rendered, mut framed) = (small + first.rendered, None);
        let outcome = match first.scored.is_empty() {
            false => first,
            true => {
                let message = "no usable view was found in the world, so it is shown whole";
                warnings.extend((self.mode == Mode::World).then(|| Warning::new("no-inside-view", message)));
                let points = framed.insert(self.framing_points(goal.region)?).clone();
                let outcome = pipeline.run(&mut Orbit::new(self.scene, points, goal), Gate::Blank, progress)?;
                rendered += outcome.rendered;
                outcome
            }
        };

        let views = self.choose(&outcome, goal, framed.is_none());
        let counts = ViewCounts { rendered, small, scored: outcome.scored.len() };
        if views.is_empty() {
            return Err(Error::Blank);
        }
        if outcome.timed_out {
            let message = format!("the time limit stopped the search after {} of {} views", counts.scored, goal.budget);
            warnings.push(Warning::new("time-limit", message));
        }
        if views.len() < options.count {
            let message =
                format!("only {} of {} shots were found; a larger budget may find more", views.len(), options.count);
            warnings.push(Warning::new("few-shots", message));
        }
        let scored = outcome.scored.iter().map(|scored| scored.view).collect();
        Ok(Findings { views, scored, counts, scorer: description, warnings, goal, framed })
    }

    /// The chosen views, each composed and metered for a picture of another `aspect`.
    pub fn reframe(&self, findings: &Findings, aspect: f64) -> Result<Vec<Found>, Error> {
        if aspect == findings.goal.aspect {
            return Ok(findings.views.clone());
        }
        let camera = |view: &Found| match &findings.framed {
            Some(points) => Orbit::reframe(points, &view.camera, aspect),
            None => search::reframe(self.scene, findings.goal, view.camera, aspect),
        };
        self.meter(findings.views.iter().map(|view| Found { camera: camera(view), ..*view }).collect(), aspect)
    }

    /// `views` with the exposures that suit them at `aspect`.
    pub(crate) fn meter(&self, views: Vec<Found>, aspect: f64) -> Result<Vec<Found>, Error> {
        let cameras: Vec<Camera> = views.iter().map(|view| view.camera).collect();
        let tiles = if cameras.is_empty() { Vec::new() } else { self.glance(&cameras, aspect, None)? };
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
        let (goal, (scored, counts, warnings)) = (self.goal(scorer, options, aspect), Default::default());
        Ok(Findings { views, scored, counts, scorer: scorer.describe(), warnings, goal, framed })
    }

    fn goal(&self, scorer: &Scorer, options: &SearchOptions, aspect: f64) -> Goal {
        let is_geometry = matches!(scorer.engine, Engine::Geometry);
        let usual = match (self.mode, &scorer.engine) {
            (Mode::World, Engine::Cpu(_)) => 210,
            (Mode::World, Engine::Cuda(_)) => 4200,
            (Mode::World, Engine::Geometry) => 48 + 16 * options.count,
            (Mode::Object, Engine::Cuda(_)) => 256,
            (Mode::Object, _) => 32,
        };
        Goal {
            aspect,
            count: options.count,
            budget: options.budget.unwrap_or(usual),
            seed: options.seed,
            region: options.region,
            close_ups: !options.prompts.wanted.is_empty(),
            faces_forward: is_geometry || self.scene.authored().faces_forward,
        }
    }

    fn framing_points(&self, region: Option<Bounds>) -> Result<Vec<DVec3>, Error> {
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

    fn choose(&self, outcome: &Outcome, goal: Goal, world: bool) -> Vec<Found> {
        let _span = tracing::info_span!("select").entered();
        let shown: Vec<_> = outcome.scored.iter().filter(|scored| !scored.is_blank).collect();
        let candidates: Vec<_> = (shown.iter())
            .map(|scored| Candidate {
                camera: scored.view.camera,
                score: scored.view.score,
                embedding: &scored.embedding,
            })
            .collect();
        let picks = search::select(self.scene, &candidates, goal, world);
        let mut views: Vec<Found> = picks.into_iter().map(|pick| shown[pick].view).collect();
        views.sort_by(|a, b| b.score.total_cmp(&a.score));
        views
    }
}
