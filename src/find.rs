//! Searches a scene for its best views.

use std::time::Instant;

use glam::DVec3;

use crate::feed::Feed;
use crate::gate::{self, Gate};
use crate::pipeline::{FEWEST_ROUNDS, Pipeline};
use crate::scene::{Camera, Warning};
use crate::search::{self, Candidate, Explore, Goal, Orbit, PanoTree, PanoTreeSettings, Random, Strategy};
use crate::{Error, Mode, Progress, Scorer, ViewCounts, Viewfinder};

/// Vertices that an object is framed by. More would not move the camera by a pixel.
const FRAMING_POINTS: usize = 60_000;

/// How cameras are proposed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StrategyKind {
    /// A batched tree search for a world, and an orbit for an object.
    #[default]
    Default,
    /// PanoTree's search, exactly.
    PanoTree,
    /// Uniform random cameras.
    Random,
}

/// What to search for, and how hard.
#[derive(Clone, Debug)]
pub struct SearchOptions {
    /// How many different views to find.
    pub count: usize,
    /// What the views should show, in place of the default prompts.
    pub prompts: Vec<String>,
    /// What they should not show, as well as the defaults.
    pub avoid: Vec<String>,
    /// How many views the scorer sees. By default 210 for a world and 32 for an object; on CUDA, 4,200 and 256.
    pub budget: Option<usize>,
    /// The same seed on the same machine finds the same views.
    pub seed: u64,
    /// How cameras are proposed.
    pub strategy: StrategyKind,
}

impl SearchOptions {
    /// The largest `count`.
    pub const MOST_SHOTS: usize = 99;
    /// The largest `budget`. Each scored view keeps its embedding, about 3 KB.
    pub const LARGEST_BUDGET: usize = 200_000;

    pub(crate) fn check(&self) -> Result<(), Error> {
        let limits =
            [("count", self.count, Self::MOST_SHOTS), ("budget", self.budget.unwrap_or(1), Self::LARGEST_BUDGET)];
        match limits.into_iter().find(|&(_, value, most)| !(1..=most).contains(&value)) {
            Some((name, _, most)) => Err(Error::Usage(format!("the {name} must be from 1 to {most}"))),
            None => Ok(()),
        }
    }
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            count: 6,
            prompts: Vec::new(),
            avoid: Vec::new(),
            budget: None,
            seed: 0,
            strategy: StrategyKind::Default,
        }
    }
}

/// One chosen view.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// Its camera, for the aspect that was searched.
    pub camera: Camera,
    /// From 0 to 1.
    pub score: f32,
    /// The exposure, in stops, at which it was scored.
    pub exposure: f32,
}

/// The result of a search.
#[derive(Clone, Debug)]
pub struct Findings {
    /// At least one view, the highest score first.
    pub views: Vec<Found>,
    /// The work that it took.
    pub counts: ViewCounts,
    /// The model, back end and precision.
    pub scorer: String,
    /// What the user should know about this search.
    pub warnings: Vec<Warning>,
    aspect: f64,
    /// The points that every view frames whole, if it was an orbit.
    framed: Option<Vec<DVec3>>,
}

impl Findings {
    /// `view`'s camera for a picture of another `aspect`. An object is framed afresh. A world keeps its eye and
    /// direction, and a narrower picture gets a wider lens, so that it shows about as much.
    pub fn camera_for(&self, view: &Found, aspect: f64) -> Camera {
        match &self.framed {
            _ if aspect == self.aspect => view.camera,
            Some(points) => Orbit::reframe(points, &view.camera, aspect),
            None => {
                let half_height = view.camera.half_extent(1.0).y * (self.aspect / aspect).sqrt().max(1.0);
                Camera { fov: (half_height.atan().to_degrees() * 2.0).min(90.0), ..view.camera }
            }
        }
    }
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
        options.check()?;
        scorer.set_prompts(&self.mode.prompts(&options.prompts, &options.avoid))?;
        let (mut warnings, description) = (scorer.warnings.clone(), scorer.describe());
        let budget = options.budget.unwrap_or(match (self.mode, scorer.is_cuda()) {
            (Mode::World, false) => 210,
            (Mode::Object, false) => 32,
            (Mode::World, true) => 4200,
            (Mode::Object, true) => 256,
        });
        let goal = Goal { aspect, count: options.count, budget, seed: options.seed };
        let mut feed = Feed::new(self, scorer, budget.div_ceil(FEWEST_ROUNDS))?;
        warnings.extend(feed.warning.take());
        let mut pipeline = Pipeline { viewfinder: self, feed, goal, deadline };

        let bounds = self.scene.subject();
        let first: Option<(Box<dyn Strategy>, Gate)> = match (options.strategy, self.mode) {
            (StrategyKind::Default, Mode::World) => Some((Box::new(Explore::new(self.scene, goal)), Gate::Hopeless)),
            (StrategyKind::Default, Mode::Object) => None,
            (StrategyKind::PanoTree, _) => {
                Some((Box::new(PanoTree::new(bounds, PanoTreeSettings::default())), Gate::Open))
            }
            (StrategyKind::Random, _) => Some((Box::new(Random::new(bounds, options.seed)), Gate::Open)),
        };
        let first = first.map(|(mut strategy, gate)| pipeline.run(&mut *strategy, gate, progress)).transpose()?;
        let (outcome, framed) = match first {
            Some(outcome) if !outcome.scored.is_empty() => (outcome, None),
            first => {
                if first.is_some() {
                    warnings.push(Warning::new(
                        "no-inside-view",
                        "no usable view was found in the world, so it is shown whole",
                    ));
                }
                let points = self.scene.subject_points(FRAMING_POINTS);
                let mut outcome = pipeline.run(&mut Orbit::new(points.clone(), goal), Gate::Blank, progress)?;
                outcome.rendered += first.map_or(0, |first| first.rendered);
                (outcome, Some(points))
            }
        };

        let shown: Vec<_> = outcome.scored.iter().filter(|view| !gate::is_blank(&view.statistics)).collect();
        let candidates: Vec<_> = shown
            .iter()
            .map(|view| Candidate { camera: view.camera, score: view.score, embedding: &view.embedding })
            .collect();
        let picks = search::select(self.scene, &candidates, aspect, options.count, framed.is_none());
        let found = |pick: usize| Found {
            camera: shown[pick].camera,
            score: shown[pick].score,
            exposure: shown[pick].statistics.exposure,
        };
        let mut views: Vec<Found> = picks.into_iter().map(found).collect();
        views.sort_by(|a, b| b.score.total_cmp(&a.score));

        let counts = ViewCounts { rendered: outcome.rendered, scored: outcome.scored.len() };
        if views.is_empty() {
            return Err(Error::Blank);
        }
        if outcome.timed_out {
            warnings.push(Warning::new(
                "time-limit",
                format!("the time limit stopped the search after {} of {budget} views", counts.scored),
            ));
        }
        if views.len() < options.count {
            let message =
                format!("only {} of {} shots were found; a larger budget may find more", views.len(), options.count);
            warnings.push(Warning::new("few-shots", message));
        }
        Ok(Findings { views, counts, scorer: description, warnings, aspect, framed })
    }
}
