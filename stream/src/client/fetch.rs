//! Which tiles to request, in which order.

use belvedere_renderer::CubeTile;

use super::cache::{Entry, Target, coarsest_tiles};
use super::view_rays::ViewRays;
use super::{COARSE_QUANTISER_OFFSET, Client, MAX_CANDIDATES, PendingRequest};
use crate::StreamingMode;
use crate::limits::{MAX_CHAIN_LENGTH, MAX_REQUESTS_IN_FLIGHT};
use crate::panorama::{PanoramaId, TileId};

/// A panorama can stand in for another whose centre lies within this many of its radii.
const MAX_FALLBACK_DISTANCE: f64 = 0.6;

impl Client {
    /// For the current view and the predicted one: coarse before fine, from the middle of the view outwards, and none
    /// that is cached or in flight.
    pub(super) fn fetch(
        &mut self,
        time: f64,
        (current_target, current_view): (Target, &ViewRays),
        (predicted_target, predicted_view): (Target, &ViewRays),
    ) -> Vec<PendingRequest> {
        let mut needed = Vec::new();
        let mut add_view = |target: Target, view: &ViewRays| {
            let visible_tiles: Vec<_> = view.visible_tiles(self.space, target.panorama, self.level).collect();
            let coarse = visible_tiles.iter().map(|visible| CubeTile::whole(visible.cube_tile.face));
            let fine = visible_tiles.iter().filter(|visible| visible.is_far).map(|visible| visible.cube_tile);
            needed.extend(coarse.chain(fine).map(|cube_tile| (target, cube_tile)));
        };
        // A panorama that the camera is about to leave is not worth starting on.
        let current = current_target.panorama;
        if self.cache.panoramas.contains_key(&current) || current.offset(self.space, predicted_view.eye) <= 1.0 {
            add_view(current_target, current_view);
        }
        add_view(predicted_target, predicted_view);
        if !self.has_fallback(predicted_target.panorama) {
            needed.extend(coarsest_tiles().map(|cube_tile| (predicted_target, cube_tile)));
        }

        let room = MAX_REQUESTS_IN_FLIGHT.saturating_sub(self.cache.requests_in_flight());
        needed.into_iter().filter_map(|(target, cube_tile)| self.request(target, cube_tile, time)).take(room).collect()
    }

    /// Whether some panorama near this one is whole at the coarsest level, for a sudden turn or a lost connection.
    fn has_fallback(&self, panorama: PanoramaId) -> bool {
        self.cache.panoramas.iter().any(|(id, entry)| {
            let distance = panorama.center(self.space).distance(id.center(self.space));
            distance < MAX_FALLBACK_DISTANCE * id.radius(self.space)
                && coarsest_tiles()
                    .all(|cube_tile| entry.cached.contains(&cube_tile) || entry.requested.contains(&cube_tile))
        })
    }

    /// `None` if the tile is cached or in flight.
    fn request(
        &mut self,
        Target { panorama, reuse_key }: Target,
        cube_tile: CubeTile,
        time: f64,
    ) -> Option<PendingRequest> {
        let entry = self.cache.panoramas.entry(panorama).or_insert_with(|| Entry::new(reuse_key));
        if entry.cached.contains(&cube_tile) || !entry.requested.insert(cube_tile) {
            return None;
        }

        let mut neighbours = self.candidates(panorama.center(self.space)).into_iter().take(MAX_CANDIDATES);
        let chain = neighbours
            .find_map(|near| Some(&self.cache.tiles.peek(&TileId { panorama: near.panorama, cube_tile })?.chain));
        // With depth, neighbours are so far apart that a fine tile gains under 2%, and other clients could not share
        // it.
        let prediction_helps = panorama.mode == StreamingMode::Published || cube_tile.level == 0;
        let chain =
            chain.filter(|chain| prediction_helps && chain.len() <= MAX_CHAIN_LENGTH).cloned().unwrap_or_default();

        let is_placeholder = cube_tile.level == 0 && self.level > 0;
        let quantiser = self.options.quantiser + if is_placeholder { COARSE_QUANTISER_OFFSET } else { 0 };
        Some(PendingRequest::new(TileId { panorama, cube_tile }, quantiser, chain, time))
    }
}
