//! The views of an object that the user gives by their angles. They are only scored.

use glam::DVec3;

use super::evaluator::Evaluator;
use crate::scene::{Camera, Warning};
use crate::search::{Answer, Framing, Goal, Proposal, Strategy};
use crate::tiles::filter::TileFilter;
use crate::{Error, ScoredView, SearchOptions, warning_code};

/// A view that the search finds within this many degrees of a given one repeats it.
const MIN_ANGLE: f64 = 20.0;
/// A front that is less sure than this gets a warning.
const SURE_FRONT: f64 = 0.55;

#[derive(Default)]
pub struct GivenViews {
    pub views: Vec<ScoredView>,
    pub warnings: Vec<Warning>,
}

impl GivenViews {
    /// As many of those in `options` as there are to be shots, of the object whose vertices are `points`.
    pub fn score(
        evaluator: &mut dyn Evaluator,
        points: &[DVec3],
        options: &SearchOptions,
        goal: Goal,
    ) -> Result<Self, Error> {
        let framing = options.framing().unwrap_or(Framing::USUAL);
        let angles = options.views.iter().take(goal.count);
        let cameras = Vec::from_iter(angles.map(|angle| angle.camera(points, goal, framing)));
        if cameras.is_empty() {
            return Ok(Self::default());
        }
        let scored = evaluator.run(&mut Listed { cameras: &cameras, asked: 0 }, TileFilter::AcceptAll)?.scored;
        // A time limit may leave some unscored.
        let or_first = |camera: Camera| {
            let own = scored.iter().find(|scored| scored.view.camera == camera).map(|scored| scored.view);
            own.or(scored.first().map(|first| ScoredView { camera, score: 0.0, ..first.view }))
        };

        let mut warnings = Vec::new();
        if scored.iter().any(|view| view.is_blank) {
            let message = "a view that was given shows none of the scene, which may be flat or have only one side";
            warnings.push(Warning::new(warning_code::BLANK_PICTURE, message));
        }
        if goal.front_chances.iter().all(|&chance| chance < SURE_FRONT) {
            let message = "which side is its front was a close guess; if it faces the wrong way, say so with --front";
            warnings.push(Warning::new(warning_code::DOUBTFUL_FRONT, message));
        }
        Ok(Self { views: cameras.iter().copied().filter_map(or_first).collect(), warnings })
    }

    pub fn has_one_like(&self, camera: &Camera) -> bool {
        self.views.iter().any(|view| view.camera.forward().angle_between(camera.forward()) < MIN_ANGLE.to_radians())
    }
}

/// Proposes each of some cameras once.
struct Listed<'a> {
    cameras: &'a [Camera],
    asked: usize,
}

impl Strategy for Listed<'_> {
    fn ask(&mut self, max_count: usize) -> Vec<Proposal> {
        let ids = self.asked..(self.asked + max_count).min(self.cameras.len());
        self.asked = ids.end;
        ids.map(|id| Proposal { id: id as u64, camera: self.cameras[id] }).collect()
    }

    fn tell(&mut self, _: u64, _: Answer) {}
}
