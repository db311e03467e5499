//! Which panorama a place should have, and which of those at hand to show.

use belvedere_renderer::Patch;
use belvedere_scene::{Bounds, Scene};
use glam::DVec3;
use xxhash_rust::xxh3::Xxh3;

use super::cache::{Entry, Surroundings};
use super::gaze::Gaze;
use super::{CANDIDATES, Client, ClientOptions};
use crate::Scheme;
use crate::cutoff::Cutoff;
use crate::panorama::{MIN_CLASS, PanoramaId, TileId};

/// A panorama for a place, and the surroundings of that place.
pub type Wanted = (PanoramaId, Surroundings);

impl Client {
    /// The closest panorama that may be reused at `position`, or else a new one.
    pub(super) fn wanted(&mut self, position: DVec3) -> Wanted {
        let cutoff = self.cutoff.as_mut().expect("it has been fitted");
        let ClientOptions { scheme, grid, .. } = self.options;
        let scene = &self.scene;
        let space = self.space;
        let (leaf, class) = cutoff.leaf(scene, position);
        // The leaf's class comes from samples, so each panorama's own cube is checked.
        let own = |cutoff: &mut Cutoff| {
            let mut smaller = (class..=MIN_CLASS).map(|class| PanoramaId::at(space, position, scheme, class, grid));
            smaller.find(|&id| cutoff.allows(scene, id)).expect("the smallest is always allowed")
        };
        // With depth, the near objects are by definition those of the panorama, so only distance counts.
        let objects = if scheme == Scheme::Published { near_objects(scene, own(cutoff).cube(space)) } else { 0 };
        let alike = self
            .cache
            .panoramas
            .iter()
            .filter(|(_, entry)| scheme == Scheme::Split || entry.surroundings == (leaf, objects));
        let offers = alike
            .map(|(&id, _)| (id, id.offset(space, position)))
            .filter(|&(id, offset)| offset <= 1.0 && cutoff.allows(scene, id));
        let closest = offers.min_by(|a, b| a.1.total_cmp(&b.1));
        (closest.map_or_else(|| own(cutoff), |offer| offer.0), (leaf, objects))
    }

    /// The panoramas that have a tile, the closest to `position` first.
    pub(super) fn closest(&self, position: DVec3) -> Vec<(PanoramaId, &Entry, f64)> {
        let held = self.cache.panoramas.iter().filter(|(_, entry)| !entry.held.is_empty());
        let mut offers: Vec<_> = held.map(|(&id, entry)| (id, entry, id.offset(self.space, position))).collect();
        offers.sort_by(|a, b| a.2.total_cmp(&b.2));
        offers
    }

    /// Weighs distance against missing tiles.
    pub(super) fn choose(&mut self, gaze: &Gaze, (wanted, _): Wanted) {
        let offers = self.closest(gaze.eye);
        let all_round = offers.iter().find(|offer| (0..6).all(|face| offer.1.held.contains(&Patch::whole(face))));
        let weigh = |&(id, entry, offset): &(PanoramaId, &Entry, f64)| {
            let lack = |(patch, is_far): (Patch, bool)| match entry.held.contains(&Patch::whole(patch.face)) {
                _ if entry.held.contains(&patch) => 0.0,
                true => f64::from(is_far) * 0.3,
                false => f64::from(is_far).max(0.1),
            };
            let lacks: Vec<f64> = gaze.patches(self.space, id, self.level).map(lack).collect();
            let lack = lacks.iter().sum::<f64>() / lacks.len() as f64;
            // Of two that are equally near, the one that is wanted is the one that is within the budget.
            (
                id,
                lack + 0.02 * offset + if id == wanted { 0.0 } else { 0.002 },
                lack == 0.0 && (offset <= 1.0 || id == wanted),
            )
        };
        let best = offers.iter().take(CANDIDATES).chain(all_round).map(weigh).min_by(|a, b| a.1.total_cmp(&b.1));
        let all_round = all_round.map(|offer| offer.0);
        let (id, is_hit) = best.map_or((wanted, false), |best| (best.0, best.2));
        // Far from the panorama, the viewer's own surroundings matter more than the gap that opens between the two.
        let cube = id.cube(self.space);
        let own = wanted.cube(self.space);
        let near = match (gaze.eye - cube.center()).abs().max_element() / id.radius(self.space) {
            ..0.6 => cube,
            ..1.2 => cube.union(own),
            _ => own,
        };
        self.has_news |= self.shown.replace((id, near)) != Some((id, near));
        self.is_hit = is_hit;
        // What is in view is the last to be forgotten, but for the coarsest tiles.
        let in_view = gaze.patches(self.space, id, self.level).map(|(patch, _)| (id, patch));
        let coarse =
            [all_round.unwrap_or(id), id].into_iter().flat_map(|id| (0..6).map(move |face| (id, Patch::whole(face))));
        in_view.chain(coarse).for_each(|(panorama, patch)| _ = self.cache.tiles.get(&TileId { panorama, patch }));
    }
}

/// A hash of the instances that touch `cube`.
fn near_objects(scene: &Scene, cube: Bounds) -> u64 {
    let mut hash = Xxh3::new();
    let near = scene.instance_bounds().iter().enumerate().filter(|(_, bounds)| !cube.intersection(**bounds).is_empty());
    near.for_each(|(index, _)| hash.update(&index.to_le_bytes()));
    hash.digest()
}
