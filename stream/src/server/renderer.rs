//! Answers requests for tiles, from a cache of rendered tiles and one of encoded replies.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use belvedere_renderer::pass::Cut;
use belvedere_renderer::{CubeTile, DepthTile, DepthTiles, RenderSpace, Renderer, View};
use belvedere_scene::Scene;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::rendered_tile::RenderedTile;
use crate::codec::VideoEncoder;
use crate::lru_cache::SizedLruCache;
use crate::panorama::TileId;
use crate::protocol::{self, Reply};
use crate::{Error, Request, StreamingMode};

/// Tiles in a submit.
pub const MAX_BATCH_TILES: usize = 8;

/// `None` for a tile that shows nothing.
type MaybeTile = Option<Arc<RenderedTile>>;

/// What a [`ServerRenderer`] has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerStats {
    /// Requests answered.
    pub requests: usize,
    /// Tiles rendered.
    pub rendered: usize,
    /// Replies encoded.
    pub encoded: usize,
    /// The time that it took.
    pub time: Duration,
}

/// The server-side renderer, which answers requests for tiles.
pub struct ServerRenderer {
    depth_tiles: DepthTiles,
    scene: Scene,
    pub(crate) exposure: f32,
    rendered_tiles: SizedLruCache<TileId, MaybeTile>,
    replies: SizedLruCache<Request, Arc<[u8]>>,
    stats: ServerStats,
}

impl ServerRenderer {
    /// `renderer` rasterises, `exposure` is in stops, and the cache holds up to `memory` bytes.
    pub fn new(renderer: &Arc<Renderer>, scene: &Scene, exposure: f32, memory: usize) -> Result<Self, Error> {
        Ok(Self {
            depth_tiles: DepthTiles::new(renderer, scene, CubeTile::SIDE, MAX_BATCH_TILES as u32)?,
            scene: scene.clone(),
            exposure,
            rendered_tiles: SizedLruCache::new(memory / 4 * 3),
            replies: SizedLruCache::new(memory / 4),
            stats: ServerStats::default(),
        })
    }

    /// What it has done so far.
    pub fn stats(&self) -> ServerStats {
        self.stats
    }

    /// The reply to a request that has been answered before.
    pub(crate) fn cached_reply(&mut self, request: &Request) -> Option<Arc<[u8]>> {
        self.replies.get(request).cloned().inspect(|_| self.stats.requests += 1)
    }

    /// The bytes of the reply to each request. Identical ones are merged.
    pub fn answer(&mut self, requests: &[Request]) -> Result<Vec<Arc<[u8]>>, Error> {
        let start = Instant::now();
        let mut replies = HashMap::new();
        let mut unanswered = Vec::new();
        let mut seen = HashSet::new();
        for request in requests.iter().filter(|request| seen.insert(*request)) {
            match self.replies.get(request) {
                Some(reply) => drop(replies.insert(request, reply.clone())),
                None => unanswered.push(request),
            }
        }
        let (tiles, rendered_count) = self.get_or_render(unanswered.iter().map(|request| request.tile).collect())?;

        let cache = &self.rendered_tiles;
        let encode = |request: &&Request| {
            let Some(rendered) = &tiles[&request.tile] else { return Ok(Reply::default()) };
            let chain =
                request.chain.iter().map(|&panorama| cache.peek(&TileId { panorama, ..request.tile })?.as_deref());
            encode_reply(request, rendered, &chain.collect::<Option<Vec<_>>>().unwrap_or_default())
        };
        let encoded = unanswered.par_iter().map(encode).collect::<Result<Vec<_>, Error>>()?;
        for (&request, reply) in unanswered.iter().zip(encoded) {
            let bytes: Arc<[u8]> = protocol::encode(&reply).into();
            self.replies.put(request.clone(), bytes.clone(), bytes.len());
            replies.insert(request, bytes);
        }

        self.stats.requests += requests.len();
        self.stats.rendered += rendered_count;
        self.stats.encoded += unanswered.len();
        self.stats.time += start.elapsed();
        Ok(requests.iter().map(|request| replies[request].clone()).collect())
    }

    /// The tiles, and how many had to be rendered. They are returned since the cache may evict one for the next.
    fn get_or_render(&mut self, ids: HashSet<TileId>) -> Result<(HashMap<TileId, MaybeTile>, usize), Error> {
        let mut tiles = HashMap::new();
        let mut missing = Vec::new();
        for id in ids {
            match self.rendered_tiles.get(&id) {
                Some(rendered) => drop(tiles.insert(id, rendered.clone())),
                None => missing.push(id),
            }
        }
        for batch in missing.chunks(MAX_BATCH_TILES) {
            for (&id, rendered) in batch.iter().zip(self.render(batch)?) {
                let bytes = rendered.as_ref().map_or(0, |rendered| rendered.bytes());
                self.rendered_tiles.put(id, rendered.clone(), bytes);
                tiles.insert(id, rendered);
            }
        }
        Ok((tiles, missing.len()))
    }

    fn render(&mut self, tiles: &[TileId]) -> Result<Vec<MaybeTile>, Error> {
        let space = RenderSpace::of(&self.scene);
        let views = |side: fn(_) -> Cut| -> Vec<View> {
            let view = |&TileId { panorama, cube_tile }: &TileId| {
                let cut = if panorama.mode == StreamingMode::Split { side(panorama.cube(space)) } else { Cut::Whole };
                let view = cube_tile.view(space, panorama.center(space)).with_error(1.0, [CubeTile::SIDE; 2]);
                // Each face's near plane is a side of the cube.
                view.with_near(panorama.radius(space)).with_cut(cut)
            };
            tiles.iter().map(view).collect()
        };

        let has_depth = |tile: &TileId| tile.panorama.mode == StreamingMode::Split;
        let near = tiles
            .iter()
            .any(has_depth)
            .then(|| self.depth_tiles.nearness(&self.scene, &views(Cut::Near)))
            .transpose()?;
        let depth_tiles = self.depth_tiles.draw(&self.scene, &views(Cut::Far), self.exposure)?;
        let rendered = |(index, depth_tile): (usize, &DepthTile)| match &near {
            Some(near) if has_depth(&tiles[index]) => {
                RenderedTile::with_depth(depth_tile, &near[index], tiles[index].cube_tile)
            }
            _ => Some(RenderedTile::without_depth(depth_tile)),
        };
        Ok(depth_tiles.par_iter().enumerate().map(|depth_tile| rendered(depth_tile).map(Arc::new)).collect())
    }
}

/// The smaller of the picture by itself, and the picture as the next of the client's `chain`.
fn encode_reply(request: &Request, rendered: &RenderedTile, chain: &[&RenderedTile]) -> Result<Reply, Error> {
    let intra = VideoEncoder::new(request.quantiser)?.encode_yuv(&rendered.picture)?;
    let mut predicted = None;
    if !chain.is_empty() {
        let mut encoder = VideoEncoder::new(request.quantiser)?;
        let mut digest = Xxh3::new();
        for earlier in chain {
            digest.update(&encoder.encode_yuv(&earlier.picture)?);
        }
        predicted = (digest.digest() == request.digest).then(|| encoder.encode_yuv(&rendered.picture)).transpose()?;
    }
    let predicted = predicted.filter(|predicted| (1..intra.len()).contains(&predicted.len()));
    Ok(Reply { is_predicted: predicted.is_some(), picture: predicted.unwrap_or(intra), depth: rendered.depth.clone() })
}
