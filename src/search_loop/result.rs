//! What a search found.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::scene::{Camera, RayQuery, Warning};
use crate::search::{self, Framing, Goal};

/// Two framings of one view differ by up to this share of its distance.
const ROUNDING: f64 = 1e-6;

/// A scored view.
#[derive(Clone, Copy, Debug)]
pub struct ScoredView {
    /// Its camera.
    pub camera: Camera,
    /// From 0 to 1.
    pub score: f32,
    /// The exposure, in stops, that the meter chose for it. Zero if another renderer drew it.
    pub exposure: f32,
}

/// The result of a search.
#[derive(Clone, Debug)]
pub struct SearchResult {
    /// The chosen views: at least one, the highest score first. Their scores take their composition into account.
    pub views: Vec<ScoredView>,
    /// Every view that the scorer saw, in order.
    pub scored: Vec<ScoredView>,
    /// The work that it took.
    pub counts: ViewCounts,
    /// The model, back end and precision.
    pub scorer: String,
    /// What the user should know about this search.
    pub warnings: Vec<Warning>,
    pub(crate) goal: Goal,
    /// The points that every view frames whole, if it was an orbit.
    pub(crate) framed: Option<Vec<DVec3>>,
    /// How they frame them.
    pub(crate) framing: Framing,
    /// Whether each view's lens is shifted, if an earlier run has settled that.
    pub(crate) lens_shifts: Option<Vec<bool>>,
}

impl SearchResult {
    /// `camera`'s view of the whole object, framed for `aspect` as these views are, unless it is that already.
    pub(crate) fn framed_like_the_rest(&self, camera: Camera, aspect: f64) -> Option<Camera> {
        let framed = self.framing.camera(self.framed.as_ref()?, camera.forward(), camera.fov, aspect);
        let tolerance = ROUNDING * camera.position.distance(camera.target);
        (framed.position.distance(camera.position) > tolerance).then_some(framed)
    }

    /// The chosen views, each composed for a picture of `aspect`. Their exposures are still the search's.
    pub(crate) fn recomposed(&self, rays: &dyn RayQuery, aspect: f64) -> Vec<ScoredView> {
        let camera = |view: &ScoredView| match &self.framed {
            _ if aspect == self.goal.aspect => view.camera,
            Some(points) => self.framing.camera(points, view.camera.forward(), view.camera.fov, aspect),
            None => search::reframe(rays, self.goal, view.camera, aspect),
        };
        self.views.iter().map(|view| ScoredView { camera: camera(view), ..*view }).collect()
    }
}

/// How many views a search looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewCounts {
    /// Tiles drawn.
    pub rendered: usize,
    /// Those of them that were small, and drawn only for their statistics.
    #[serde(default)]
    pub small: usize,
    /// Tiles that the scorer saw.
    pub scored: usize,
}
