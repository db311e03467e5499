//! The camera and the exposure of each view, for pictures of a given aspect.

use crate::scene::Camera;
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
        let cameras: Vec<Camera> = views.iter().map(|view| view.camera).collect();
        let tiles = self.tile_statistics(&cameras, aspect)?;
        Ok(views.into_iter().zip(tiles).map(|(view, tile)| ScoredView { exposure: tile.exposure, ..view }).collect())
    }
}
