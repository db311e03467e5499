//! The client's side: which panorama to show, and which tiles to ask for.

mod ask;
mod cache;
mod choice;
mod fetch;
mod gaze;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU64, Ordering};

use belvedere_renderer::{Far, FarTile, Patch, Space};
use belvedere_scene::{Bounds, Camera, Scene};
use glam::DVec3;

pub use ask::{Ask, Delivery};
use cache::{Cache, Held};
use gaze::Gaze;

use crate::cutoff::{Cutoff, Lens};
use crate::panorama::{PanoramaId, TileId};
use crate::{Predictor, Scheme};

/// What the coarsest level's quantiser gains. It shows only while finer tiles are on their way.
const COARSENESS: u8 = 6;
/// Room for a few panoramas at the coarsest level.
const MIN_MEMORY: usize = 8 << 20;
/// The closest panoramas that are weighed for each frame.
const CANDIDATES: usize = 6;

/// What a client can do, and what it asks for.
#[derive(Clone, Copy, Debug)]
pub struct ClientOptions {
    /// How the far part is sent.
    pub scheme: Scheme,
    /// The most that it can draw in a frame.
    pub triangles: usize,
    /// The most bytes of tiles that it keeps. Less than 8 MiB counts as that.
    pub memory: usize,
    /// H.264's, from 10 to 45.
    pub quantiser: u8,
    /// Panoramas in the length of the cutoff. More cost more traffic, and are warped less.
    pub grid: u16,
}

impl ClientOptions {
    /// The usual ones for a `scheme`, and a client that can draw so many `triangles` in a frame.
    pub fn new(scheme: Scheme, triangles: usize) -> Self {
        let grid = if scheme == Scheme::Split { 3 } else { 32 };
        Self { scheme, triangles, memory: 256 << 20, quantiser: 32, grid }
    }
}

/// Follows a camera. No call waits for anything.
pub struct Client {
    options: ClientOptions,
    scene: Scene,
    space: Space,
    cutoff: Option<Cutoff>,
    cache: Cache,
    predictor: Predictor,
    /// Of the panoramas' pyramids.
    level: u8,
    /// Seconds from asking to receiving, smoothed.
    latency: f64,
    /// The panorama for the next frame, and the box that is near in it.
    shown: Option<(PanoramaId, Bounds)>,
    forward: DVec3,
    is_hit: bool,
    has_news: bool,
}

impl Client {
    /// Its moving instances count towards the budget as they stand now.
    pub fn new(scene: &Scene, options: ClientOptions) -> Self {
        assert!(
            options.grid > 0 && (10..=51 - COARSENESS).contains(&options.quantiser),
            "the options are out of range"
        );
        Self {
            options,
            scene: scene.clone(),
            space: Space::of(scene),
            cutoff: None,
            cache: Cache::new(options.memory.max(MIN_MEMORY)),
            predictor: Predictor::default(),
            level: 0,
            latency: 0.0,
            shown: None,
            forward: DVec3::NEG_Z,
            is_hit: false,
            has_news: false,
        }
    }

    /// Takes the camera of a frame of `size` at a `time` in seconds, and chooses the panorama for it. Returns what to
    /// send, most urgent first, which is nothing unless it `is_online`.
    pub fn follow(&mut self, time: f64, camera: &Camera, size: [u32; 2], is_online: bool) -> Vec<Ask> {
        // Once frames are running, none samples more than one region for the cutoff.
        self.fit(camera, size, if self.shown.is_some() { 1 } else { usize::MAX });
        self.predictor.observe(time, camera);
        self.cache.prune();
        // Without depth, a panorama is good for one or two frames, so only the very next are worth guessing at.
        let lead = if self.options.scheme == Scheme::Split { 1.5 * self.latency + 0.2 } else { self.latency + 0.02 };
        let ahead = self.predictor.predict(lead.min(1.0)).unwrap_or(*camera);
        let (now, soon) = rayon::join(|| Gaze::new(&self.scene, camera, size), || Gaze::new(&self.scene, &ahead, size));

        let wanted = self.wanted(now.eye);
        let coming = self.wanted(soon.eye);
        self.choose(&now, wanted);
        self.forward = camera.forward();
        if is_online { self.fetch(time, (wanted, &now), (coming, &soon)) } else { Vec::new() }
    }

    /// Takes a tile at a `time` in seconds.
    pub fn receive(&mut self, time: f64, Delivery { tile, texels, chain, asked }: Delivery) {
        static IDS: AtomicU64 = AtomicU64::new(0);
        if self.cache.put(tile, Held { id: IDS.fetch_add(1, Ordering::Relaxed), texels, chain }) {
            self.latency += (time - asked - self.latency) * 0.1;
            self.has_news |= self.shown.is_some_and(|shown| shown.0 == tile.panorama);
        }
    }

    /// Gives up on the requests that are under way, as after a lost connection.
    pub fn forget(&mut self) {
        self.cache.panoramas.values_mut().for_each(|entry| entry.asked.clear());
    }

    /// What to draw the last camera with.
    ///
    /// # Panics
    /// If it has followed none.
    pub fn far(&self) -> Far<'_> {
        let (panorama, near) = self.shown.expect("a camera has been followed");
        let held = self.cache.panoramas.get(&panorama).into_iter().flat_map(|entry| &entry.held);
        let tile = |&patch: &Patch| {
            let Held { id, texels, .. } = self.cache.tiles.peek(&TileId { panorama, patch })?;
            Some(FarTile { patch, id: *id, texels })
        };
        let mut tiles: Vec<FarTile> = held.filter(|patch| patch.level <= self.level).filter_map(tile).collect();
        // If the device has no room for them all, those behind the viewer give way.
        tiles.sort_by_cached_key(|tile| (tile.patch.level, (tile.patch.direction().dot(self.forward) * -1e6) as i32));
        let center = panorama.center(self.space);
        let radius = panorama.radius(self.space);
        Far { center, radius, has_depth: panorama.scheme == Scheme::Split, near, tiles }
    }

    /// Whether the last camera found a panorama that is close enough, with every tile that it needs.
    pub fn is_hit(&self) -> bool {
        self.is_hit
    }

    /// Whether [`Client::far`] has changed since the last call.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    /// The bytes of tiles that it holds.
    pub fn memory(&self) -> usize {
        self.cache.tiles.bytes()
    }

    /// The box that would be near for a camera whose frames have `size`, once its panorama has arrived.
    pub fn cutoff(&mut self, camera: &Camera, size: [u32; 2]) -> Bounds {
        self.fit(camera, size, usize::MAX);
        self.wanted(camera.position).0.cube(self.space)
    }

    fn fit(&mut self, camera: &Camera, size: [u32; 2], regions: usize) {
        let lens = Lens::new(camera, size);
        let ClientOptions { triangles, grid, memory, .. } = self.options;
        self.cutoff.take_if(|cutoff| !cutoff.lens.is_like(lens));
        self.cutoff.get_or_insert_with(|| Cutoff::new(lens, triangles, 0.75 / f64::from(grid))).allowance = regions;
        let density = |level: u8| f64::from((Patch::SIDE / 2) << level) / lens.focal;
        // Three views' worth of tiles must fit, or the cache would forget what it is about to ask for again.
        let fits = |&level: &u8| {
            let sides = size.map(|side| f64::from(side) * density(level) + 2.0 * f64::from(Patch::SIDE));
            3.0 * 4.0 * sides[0] * sides[1] <= memory.saturating_sub(MIN_MEMORY / 2) as f64
        };
        let sharp = (0..Patch::FINEST).find(|&level| density(level) >= 0.9).unwrap_or(Patch::FINEST);
        self.level = (1..=sharp).rev().find(fits).unwrap_or(0);
    }
}
