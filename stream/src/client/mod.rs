//! The client's side: which panorama to show, and which tiles to ask for.

mod cache;
mod cutoff;
mod fetch;
mod predictor;
mod request;
mod selection;
#[cfg(test)]
mod tests;
mod view_rays;

use std::sync::atomic::{AtomicU64, Ordering};

use belvedere_renderer::{CubeTile, Far, FarTile, RenderSpace};
use belvedere_scene::{Bounds, Camera, Scene};
use glam::DVec3;

use self::cache::{Cache, CachedTile};
use self::cutoff::{CutoffTree, Intrinsics};
pub use self::predictor::CameraPredictor;
pub use self::request::{DecodedTile, PendingRequest};
use self::view_rays::ViewRays;
use crate::StreamingMode;
use crate::limits::{MAX_QUANTISER, MIN_QUANTISER};
use crate::panorama::{MAX_REUSE_CELLS, PanoramaId, TileId};

/// What the coarsest level's quantiser gains. It shows only while finer tiles are on their way.
const COARSE_QUANTISER_OFFSET: u8 = 6;
/// Room for a few panoramas at the coarsest level.
const MIN_MEMORY: usize = 8 << 20;
/// The closest panoramas that are weighed for each frame.
const MAX_CANDIDATES: usize = 6;
/// The furthest ahead that the camera is predicted, in seconds.
const MAX_LOOKAHEAD: f64 = 1.0;
/// The weight of each reply in the moving average of the latency.
const LATENCY_SMOOTHING: f64 = 0.1;
/// Texels for each pixel at which a level is sharp enough.
const MIN_TEXEL_DENSITY: f64 = 0.9;
/// This many views' worth of tiles must fit, or the cache would evict what it is about to ask for again.
const MIN_CACHED_VIEWS: f64 = 3.0;

/// What a client can do, and what it asks for.
#[derive(Clone, Copy, Debug)]
pub struct ClientOptions {
    /// How the far part is sent.
    pub mode: StreamingMode,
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
    /// The usual ones for a `mode`, and a client that can draw so many `triangles` in a frame.
    pub fn new(mode: StreamingMode, triangles: usize) -> Self {
        let grid = if mode == StreamingMode::Split { 3 } else { 32 };
        Self { mode, triangles, memory: 256 << 20, quantiser: 32, grid }
    }
}

/// What the next frame shows.
#[derive(Clone, Copy, PartialEq)]
struct Shown {
    panorama: PanoramaId,
    /// The box whose contents the client draws.
    near: Bounds,
}

/// Follows a camera. No call waits for anything.
pub struct Client {
    options: ClientOptions,
    scene: Scene,
    space: RenderSpace,
    cutoff: Option<CutoffTree>,
    cache: Cache,
    predictor: CameraPredictor,
    /// Of the panoramas' pyramids.
    level: u8,
    /// Seconds from asking to receiving, smoothed.
    latency: f64,
    shown: Option<Shown>,
    forward: DVec3,
    is_hit: bool,
    has_changed: bool,
}

impl Client {
    /// Its moving instances count towards the budget as they stand now.
    pub fn new(scene: &Scene, options: ClientOptions) -> Self {
        assert!(
            options.grid > 0 && (MIN_QUANTISER..=MAX_QUANTISER - COARSE_QUANTISER_OFFSET).contains(&options.quantiser),
            "the options are out of range"
        );
        Self {
            options,
            scene: scene.clone(),
            space: RenderSpace::of(scene),
            cutoff: None,
            cache: Cache::new(options.memory.max(MIN_MEMORY)),
            predictor: CameraPredictor::default(),
            level: 0,
            latency: 0.0,
            shown: None,
            forward: DVec3::NEG_Z,
            is_hit: false,
            has_changed: false,
        }
    }

    /// Takes the camera of a frame of `size` at a `time` in seconds, and chooses the panorama for it. Returns what to
    /// send, most urgent first, which is nothing unless it `is_online`.
    pub fn follow(&mut self, time: f64, camera: &Camera, size: [u32; 2], is_online: bool) -> Vec<PendingRequest> {
        // Once frames are running, none samples more than one region for the cutoff.
        self.fit_to_camera(camera, size, if self.shown.is_some() { 1 } else { usize::MAX });
        self.predictor.observe(time, camera);
        self.cache.prune();

        let lookahead = match self.options.mode {
            StreamingMode::Split => 1.5 * self.latency + 0.2,
            // Without depth, a panorama is good for one or two frames, so only the very next are worth guessing at.
            StreamingMode::Published => self.latency + 0.02,
        };
        let predicted_camera = self.predictor.predict(lookahead.min(MAX_LOOKAHEAD)).unwrap_or(*camera);
        let cast = |camera| ViewRays::new(&self.scene, camera, size);
        let (current, predicted) = rayon::join(|| cast(camera), || cast(&predicted_camera));

        let current_target = self.target(current.eye);
        let predicted_target = self.target(predicted.eye);
        self.select(&current, current_target.panorama);
        self.forward = camera.forward();
        if is_online {
            self.fetch(time, (current_target, &current), (predicted_target, &predicted))
        } else {
            Vec::new()
        }
    }

    /// Takes a tile at a `time` in seconds.
    pub fn receive(&mut self, time: f64, DecodedTile { tile, texels, chain, sent_at }: DecodedTile) {
        static IDS: AtomicU64 = AtomicU64::new(0);
        if self.cache.put(tile, CachedTile { id: IDS.fetch_add(1, Ordering::Relaxed), texels, chain }) {
            self.latency += (time - sent_at - self.latency) * LATENCY_SMOOTHING;
            self.has_changed |= self.shown.is_some_and(|shown| shown.panorama == tile.panorama);
        }
    }

    /// Gives up on the requests that are in flight, as after a lost connection.
    pub fn abandon_requests(&mut self) {
        self.cache.panoramas.values_mut().for_each(|entry| entry.requested.clear());
    }

    /// What to draw the last camera with.
    ///
    /// # Panics
    /// If it has followed none.
    pub fn far(&self) -> Far<'_> {
        let Shown { panorama, near } = self.shown.expect("a camera has been followed");
        let cached = self.cache.panoramas.get(&panorama).into_iter().flat_map(|entry| &entry.cached);
        let tile = |&cube_tile: &CubeTile| {
            let CachedTile { id, texels, .. } = self.cache.tiles.peek(&TileId { panorama, cube_tile })?;
            Some(FarTile { cube_tile, id: *id, texels })
        };
        let mut tiles: Vec<FarTile> =
            cached.filter(|cube_tile| cube_tile.level <= self.level).filter_map(tile).collect();
        // If the device has no room for them all, those behind the viewer give way.
        tiles.sort_by_cached_key(|tile| {
            (tile.cube_tile.level, (tile.cube_tile.direction().dot(self.forward) * -1e6) as i32)
        });
        let center = panorama.center(self.space);
        let radius = panorama.radius(self.space);
        Far { center, radius, has_depth: panorama.mode == StreamingMode::Split, near, tiles }
    }

    /// Whether the last camera found a panorama that is close enough, with every tile that it needs.
    pub fn is_hit(&self) -> bool {
        self.is_hit
    }

    /// Whether [`Client::far`] has changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// The bytes of tiles that it holds.
    pub fn memory(&self) -> usize {
        self.cache.tiles.bytes()
    }

    /// The box that would be near for a camera whose frames have `size`, once its panorama has arrived.
    pub fn cutoff(&mut self, camera: &Camera, size: [u32; 2]) -> Bounds {
        self.fit_to_camera(camera, size, usize::MAX);
        self.target(camera.position).panorama.cube(self.space)
    }

    /// Keeps the cutoff tree and the level of the tiles suited to the camera.
    fn fit_to_camera(&mut self, camera: &Camera, size: [u32; 2], sampling_budget: usize) {
        let intrinsics = Intrinsics::new(camera, size);
        let ClientOptions { triangles, grid, memory, .. } = self.options;
        self.cutoff.take_if(|cutoff| !cutoff.intrinsics.is_similar(intrinsics));
        self.cutoff
            .get_or_insert_with(|| CutoffTree::new(intrinsics, triangles, MAX_REUSE_CELLS / f64::from(grid)))
            .sampling_budget = sampling_budget;

        let density = |level: u8| f64::from((CubeTile::SIDE / 2) << level) / intrinsics.focal;
        let fits = |&level: &u8| {
            let sides = size.map(|side| f64::from(side) * density(level) + 2.0 * f64::from(CubeTile::SIDE));
            MIN_CACHED_VIEWS * 4.0 * sides[0] * sides[1] <= memory.saturating_sub(MIN_MEMORY / 2) as f64
        };
        let sharp =
            (0..CubeTile::FINEST).find(|&level| density(level) >= MIN_TEXEL_DENSITY).unwrap_or(CubeTile::FINEST);
        self.level = (1..=sharp).rev().find(fits).unwrap_or(0);
    }
}
