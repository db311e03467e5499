//! Which panorama a place should have, and which of those at hand to show.

use belvedere_renderer::CubeTile;
use belvedere_scene::{Bounds, Scene};
use glam::DVec3;
use xxhash_rust::xxh3::Xxh3;

use super::cache::{Entry, ReuseKey, Target, coarsest_tiles};
use super::cutoff::CutoffTree;
use super::view_rays::{ViewRays, VisibleTile};
use super::{Client, ClientOptions, MAX_CANDIDATES, Shown};
use crate::StreamingMode;
use crate::panorama::{PanoramaId, SMALLEST_CLASS, TileId};

// What a panorama costs, beside a view whose far rays all find no tile, which costs 1.
/// A far ray that finds only the coarsest tile.
const COARSE_TILE_COST: f64 = 0.3;
/// A near ray that finds no tile.
const MISSING_NEAR_TILE_COST: f64 = 0.1;
/// Each unit of [`PanoramaId::offset`].
const OFFSET_COST: f64 = 0.02;
/// Not being the target. Of two that are equally near, the target is the one that is within the budget.
const NOT_TARGET_COST: f64 = 0.002;

/// Within this many radii of the shown panorama's centre, its cube is what is near.
const MAX_SHOWN_CUBE_DISTANCE: f64 = 0.6;
/// From this many on, the target's cube is. In between, both are.
const MIN_TARGET_CUBE_DISTANCE: f64 = 1.2;

/// A panorama that has a tile in the cache.
pub struct Candidate<'a> {
    pub panorama: PanoramaId,
    entry: &'a Entry,
    /// See [`PanoramaId::offset`].
    offset: f64,
}

struct Rating {
    panorama: PanoramaId,
    cost: f64,
    is_hit: bool,
}

impl Client {
    /// The closest panorama that may be reused at `position`, or else a new one.
    pub(super) fn target(&mut self, position: DVec3) -> Target {
        let cutoff = self.cutoff.as_mut().expect("it has been fitted");
        let ClientOptions { mode, grid, .. } = self.options;
        let scene = &self.scene;
        let space = self.space;

        let (leaf, class) = cutoff.leaf(scene, position);
        // The leaf's class comes from samples, so each panorama's own cube is checked.
        let new_panorama = |cutoff: &mut CutoffTree| {
            let mut smaller = (class..=SMALLEST_CLASS).map(|class| PanoramaId::at(space, position, mode, class, grid));
            smaller.find(|&id| cutoff.allows(scene, id)).expect("the smallest is always allowed")
        };
        // With depth, the near objects are by definition those of the panorama, so only distance counts.
        let near_objects_hash = match mode {
            StreamingMode::Split => 0,
            StreamingMode::Published => hash_near_objects(scene, new_panorama(cutoff).cube(space)),
        };
        let reuse_key = ReuseKey { leaf, near_objects_hash };

        let closest = (self.cache.panoramas.iter())
            .filter(|(_, entry)| mode == StreamingMode::Split || entry.reuse_key == reuse_key)
            .map(|(&id, _)| (id, id.offset(space, position)))
            .filter(|&(id, offset)| offset <= 1.0 && cutoff.allows(scene, id))
            .min_by(|(_, a), (_, b)| a.total_cmp(b));
        Target { panorama: closest.map_or_else(|| new_panorama(cutoff), |(id, _)| id), reuse_key }
    }

    /// The panoramas that have a tile, the closest to `position` first.
    pub(super) fn candidates(&self, position: DVec3) -> Vec<Candidate<'_>> {
        let mut candidates: Vec<_> = (self.cache.panoramas.iter())
            .filter(|(_, entry)| !entry.cached.is_empty())
            .map(|(&panorama, entry)| Candidate { panorama, entry, offset: panorama.offset(self.space, position) })
            .collect();
        candidates.sort_by(|a, b| a.offset.total_cmp(&b.offset));
        candidates
    }

    /// Chooses the panorama to show, weighing distance against missing tiles.
    pub(super) fn select(&mut self, view: &ViewRays, target: PanoramaId) {
        let candidates = self.candidates(view.eye);
        let is_complete =
            |candidate: &&Candidate| coarsest_tiles().all(|cube_tile| candidate.entry.cached.contains(&cube_tile));
        let fallback = candidates.iter().find(is_complete);
        let ratings = candidates.iter().take(MAX_CANDIDATES).chain(fallback).map(|one| self.rate(one, view, target));
        let best = ratings.min_by(|a, b| a.cost.total_cmp(&b.cost));
        let panorama = best.as_ref().map_or(target, |best| best.panorama);
        let fallback = fallback.map_or(panorama, |fallback| fallback.panorama);

        let shown = Some(Shown { panorama, near: self.near_box(view.eye, panorama, target) });
        self.has_changed |= self.shown != shown;
        self.shown = shown;
        self.is_hit = best.is_some_and(|best| best.is_hit);

        // What is in view is the last to be evicted, but for the coarsest tiles.
        let in_view = view
            .visible_tiles(self.space, panorama, self.level)
            .map(|visible| TileId { panorama, cube_tile: visible.cube_tile });
        let coarsest = |panorama| coarsest_tiles().map(move |cube_tile| TileId { panorama, cube_tile });
        for tile in in_view.chain(coarsest(fallback)).chain(coarsest(panorama)) {
            self.cache.tiles.get(&tile);
        }
    }

    fn rate(&self, &Candidate { panorama, entry, offset }: &Candidate, view: &ViewRays, target: PanoramaId) -> Rating {
        let ray_cost = |VisibleTile { cube_tile, is_far }| {
            if entry.cached.contains(&cube_tile) {
                0.0
            } else if entry.cached.contains(&CubeTile::whole(cube_tile.face)) {
                if is_far { COARSE_TILE_COST } else { 0.0 }
            } else if is_far {
                1.0
            } else {
                MISSING_NEAR_TILE_COST
            }
        };
        let ray_costs: Vec<f64> = view.visible_tiles(self.space, panorama, self.level).map(ray_cost).collect();
        let missing = ray_costs.iter().sum::<f64>() / ray_costs.len() as f64;
        Rating {
            panorama,
            cost: missing + OFFSET_COST * offset + if panorama == target { 0.0 } else { NOT_TARGET_COST },
            is_hit: missing == 0.0 && (offset <= 1.0 || panorama == target),
        }
    }

    /// Far from the `shown` panorama, the viewer's own surroundings matter more than the gap that opens between the
    /// two.
    fn near_box(&self, eye: DVec3, shown: PanoramaId, target: PanoramaId) -> Bounds {
        let shown_cube = shown.cube(self.space);
        let target_cube = target.cube(self.space);
        match (eye - shown_cube.center()).abs().max_element() / shown.radius(self.space) {
            ..MAX_SHOWN_CUBE_DISTANCE => shown_cube,
            ..MIN_TARGET_CUBE_DISTANCE => shown_cube.union(target_cube),
            _ => target_cube,
        }
    }
}

/// A hash of the instances that touch `cube`.
fn hash_near_objects(scene: &Scene, cube: Bounds) -> u64 {
    let mut hash = Xxh3::new();
    let near = scene.instance_bounds().iter().enumerate().filter(|(_, bounds)| !cube.intersection(**bounds).is_empty());
    near.for_each(|(index, _)| hash.update(&index.to_le_bytes()));
    hash.digest()
}
