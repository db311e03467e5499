//! The camera and the exposure of each view, for pictures of a given aspect.

use crate::renderer::{Exposure, PlannedView};
use crate::{Error, ScoredView, SearchResult, Viewfinder};

impl Viewfinder<'_> {
    /// The chosen views, each composed and metered for a picture of another `aspect`.
    pub fn reframe(&self, result: &SearchResult, aspect: f64) -> Result<Vec<ScoredView>, Error> {
        if aspect == result.goal.aspect {
            return Ok(result.views.clone());
        }
        self.meter(result.recomposed(self.scene, aspect), aspect)
    }

    /// `views` with the exposures that suit them at `aspect`.
    pub(crate) fn meter(&self, views: Vec<ScoredView>, aspect: f64) -> Result<Vec<ScoredView>, Error> {
        let exposures =
            self.exposures(&Vec::from_iter(views.iter().map(|view| PlannedView::new(view.camera, aspect))))?;
        Ok(views.into_iter().zip(exposures).map(|(view, exposure)| ScoredView { exposure, ..view }).collect())
    }

    /// The same for views that have the exposures of their tiles, which may already suit.
    pub(crate) fn metered_for_pictures(&self, views: Vec<ScoredView>, aspect: f64) -> Result<Vec<ScoredView>, Error> {
        if self.renderer.look().meters_by_plan() { self.meter(views, aspect) } else { Ok(views) }
    }

    /// The exposure of a final picture of each view. They have one aspect.
    pub(crate) fn exposures(&self, views: &[PlannedView]) -> Result<Vec<f32>, Error> {
        let look = self.renderer.look();
        match (look.exposure, views.first()) {
            (Exposure::Fixed(stops), _) => Ok(vec![stops; views.len()]),
            (Exposure::Auto, Some(first)) if !look.meters_by_plan() => {
                let cameras = Vec::from_iter(views.iter().map(|view| view.camera));
                Ok(self.tile_statistics(&cameras, first.aspect)?.iter().map(|tile| tile.exposure).collect())
            }
            (Exposure::Auto, _) => {
                Ok(views.iter().filter_map(|view| self.renderer.plan_light(self.scene, view).exposure).collect())
            }
        }
    }
}
