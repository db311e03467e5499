//! Searches a scene for its best views.

use std::time::Instant;

use glam::DVec3;

use crate::feed::Feed;
use crate::pipeline::Pipeline;
use crate::plan::{FEWEST_ROUNDS, Plan};
use crate::renderer::Pictures;
use crate::scene::{Bounds, Camera};
use crate::search::Goal;
use crate::{Error, Findings, Found, Mode, Progress, Scorer, SearchOptions, Size, Stop, Viewfinder};

/// Vertices that an object is framed by. More would not move the camera by a pixel.
const FRAMING_POINTS: usize = 60_000;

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
        if !self.scene.subject().radius().is_normal() {
            return Err(Error::Usage("no instance of the scene is visible; show or add one".into()));
        }
        scorer.set_prompts(&self.mode.prompts(&options.prompts))?;
        let (goal, warnings) = (self.goal(scorer, options, aspect), scorer.warnings.clone());
        let mut plan = Plan {
            rays: self.scene,
            mode: self.mode,
            strategy: options.strategy,
            goal,
            scorer: scorer.describe(),
            warnings,
        };
        let most = goal.budget.div_ceil(FEWEST_ROUNDS).min(options.most_tiles.unwrap_or(usize::MAX));
        let mut feed = Feed::new(self, scorer, most)?;
        plan.warnings.extend(feed.warning.take());
        plan.follow(&mut Pipeline { viewfinder: self, feed, goal, options, deadline, progress })
    }

    /// A final picture of each view, as rows of sRGB RGBA8 from the top.
    pub fn photograph(
        &self,
        views: &[Found],
        size: Size,
        stop: &Stop,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Vec<u8>>, Error> {
        let mut pictures = Pictures::new(&self.renderer, self.scene, size.pixels())?;
        let render = |(view, done): (&Found, u64)| {
            progress(Progress::Rendering { done, total: views.len() as u64 });
            stop.check()?;
            Ok(pictures.render(self.scene, &view.camera, view.exposure)?)
        };
        views.iter().zip(0..).map(render).collect()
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
        let (goal, (scored, counts, warnings)) = (self.goal(scorer, options, aspect), Default::default());
        Ok(Findings { views, scored, counts, scorer: scorer.describe(), warnings, goal, framed })
    }

    fn goal(&self, scorer: &Scorer, options: &SearchOptions, aspect: f64) -> Goal {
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
