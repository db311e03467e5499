//! Which tiles to ask for, in which order.

use belvedere_renderer::Patch;

use super::cache::Entry;
use super::choice::Wanted;
use super::gaze::Gaze;
use super::{Ask, CANDIDATES, COARSENESS, Client};
use crate::Scheme;
use crate::panorama::{PanoramaId, TileId};
use crate::protocol::{MAX_CHAIN_LENGTH, WINDOW};

impl Client {
    /// For the present view and the predicted one: coarse before fine, from the middle of the view outwards, and none
    /// that is held or under way.
    pub(super) fn fetch(&mut self, time: f64, now: (Wanted, &Gaze), soon: (Wanted, &Gaze)) -> Vec<Ask> {
        // A panorama that the camera is about to leave is not worth starting on.
        let is_worthwhile =
            self.cache.panoramas.contains_key(&now.0.0) || now.0.0.offset(self.space, soon.1.eye) <= 1.0;
        let mut needs = Vec::new();
        for (wanted, gaze) in is_worthwhile.then_some(now).into_iter().chain([soon]) {
            let patches: Vec<_> = gaze.patches(self.space, wanted.0, self.level).collect();
            let coarse = patches.iter().map(|(patch, _)| Patch::whole(patch.face));
            let fine = patches.iter().filter(|(_, is_far)| *is_far).map(|(patch, _)| *patch);
            needs.extend(coarse.chain(fine).map(|patch| (wanted, patch)));
        }
        if !self.is_covered(soon.0.0) {
            needs.extend((0..6).map(|face| (soon.0, Patch::whole(face))));
        }
        let room = WINDOW.saturating_sub(self.cache.unanswered());
        needs.into_iter().filter_map(|(wanted, patch)| self.ask(wanted, patch, time)).take(room).collect()
    }

    /// Whether some panorama near this one is whole at the coarsest level, for a sudden turn or a lost connection.
    fn is_covered(&self, panorama: PanoramaId) -> bool {
        self.cache.panoramas.iter().any(|(id, entry)| {
            let has = |patch| entry.held.contains(&patch) || entry.asked.contains(&patch);
            panorama.center(self.space).distance(id.center(self.space)) < 0.6 * id.radius(self.space)
                && (0..6).map(Patch::whole).all(has)
        })
    }

    fn ask(&mut self, (id, surroundings): Wanted, patch: Patch, time: f64) -> Option<Ask> {
        let fresh = || Entry { surroundings, held: Default::default(), asked: Default::default() };
        let entry = self.cache.panoramas.entry(id).or_insert_with(fresh);
        if entry.held.contains(&patch) || !entry.asked.insert(patch) {
            return None;
        }
        let mut neighbours = self.closest(id.center(self.space)).into_iter().take(CANDIDATES);
        let chain =
            neighbours.find_map(|(panorama, ..)| Some(&self.cache.tiles.peek(&TileId { panorama, patch })?.chain));
        // With depth, neighbours are so far apart that a fine tile gains under 2%, and other clients could not share it.
        let is_alike = id.scheme == Scheme::Published || patch.level == 0;
        let chain = chain.filter(|chain| is_alike && chain.len() <= MAX_CHAIN_LENGTH).cloned().unwrap_or_default();
        let quantiser = self.options.quantiser + if patch.level == 0 && self.level > 0 { COARSENESS } else { 0 };
        Some(Ask::new(TileId { panorama: id, patch }, quantiser, chain, time))
    }
}
