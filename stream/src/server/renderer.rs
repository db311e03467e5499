//! The server's side: renders and encodes tiles, each once for all clients.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use belvedere_renderer::pass::Cut;
use belvedere_renderer::{Panel, Panels, Patch, Renderer, Space, View};
use belvedere_scene::Scene;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use crate::bounded::Bounded;
use crate::codec::VideoEncoder;
use crate::panorama::TileId;
use crate::protocol::{self, Reply};
use crate::source::Source;
use crate::{Error, Request, Scheme};

/// Tiles in a submit.
pub const BATCH: usize = 8;

/// What a [`Studio`] has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Labour {
    /// Requests answered.
    pub requests: usize,
    /// Tiles rendered.
    pub rendered: usize,
    /// Replies encoded.
    pub encoded: usize,
    /// The time that it took.
    pub time: Duration,
}

/// Answers requests for tiles.
pub struct Studio {
    panels: Panels,
    scene: Scene,
    pub(crate) exposure: f32,
    sources: Bounded<TileId, Option<Arc<Source>>>,
    replies: Bounded<Request, Arc<[u8]>>,
    labour: Labour,
}

impl Studio {
    /// `renderer` rasterises, `exposure` is in stops, and the cache holds up to `memory` bytes.
    pub fn new(renderer: &Arc<Renderer>, scene: &Scene, exposure: f32, memory: usize) -> Result<Self, Error> {
        Ok(Self {
            panels: Panels::new(renderer, scene, Patch::SIDE, BATCH as u32)?,
            scene: scene.clone(),
            exposure,
            sources: Bounded::new(memory / 4 * 3),
            replies: Bounded::new(memory / 4),
            labour: Labour::default(),
        })
    }

    /// What it has done so far.
    pub fn labour(&self) -> Labour {
        self.labour
    }

    /// The reply to a request that has been answered before.
    pub(crate) fn recall(&mut self, request: &Request) -> Option<Arc<[u8]>> {
        self.replies.get(request).cloned().inspect(|_| self.labour.requests += 1)
    }

    /// The bytes of the reply to each request. Identical ones are merged.
    pub fn answer(&mut self, requests: &[Request]) -> Result<Vec<Arc<[u8]>>, Error> {
        let start = Instant::now();
        let mut replies: HashMap<&Request, _> =
            requests.iter().map(|request| (request, self.replies.get(request).cloned())).collect();
        let open: Vec<&Request> = replies.iter().filter(|reply| reply.1.is_none()).map(|reply| *reply.0).collect();
        let mut sources: HashMap<TileId, _> =
            open.iter().map(|request| (request.tile, self.sources.get(&request.tile).cloned())).collect();
        let missing: Vec<TileId> = sources.iter().filter(|source| source.1.is_none()).map(|source| *source.0).collect();
        for tiles in missing.chunks(BATCH) {
            for (&tile, source) in tiles.iter().zip(self.render(tiles)?) {
                let bytes = source.as_ref().map_or(0, |source| source.bytes());
                self.sources.put(tile, source.clone(), bytes);
                sources.insert(tile, Some(source));
            }
        }

        let known = &self.sources;
        let encode = |request: &&Request| {
            let Some(Some(source)) = &sources[&request.tile] else { return Ok(Reply::default()) };
            let chain =
                request.chain.iter().map(|&panorama| known.peek(&TileId { panorama, ..request.tile })?.as_deref());
            reply(request, source, &chain.collect::<Option<Vec<_>>>().unwrap_or_default())
        };
        for (&request, reply) in open.iter().zip(open.par_iter().map(encode).collect::<Result<Vec<_>, Error>>()?) {
            let bytes: Arc<[u8]> = protocol::encode(&reply).into();
            self.replies.put(request.clone(), bytes.clone(), bytes.len());
            replies.insert(request, Some(bytes));
        }
        let Labour { requests: answered, rendered, encoded, time } = self.labour;
        self.labour = Labour {
            requests: answered + requests.len(),
            rendered: rendered + missing.len(),
            encoded: encoded + open.len(),
            time: time + start.elapsed(),
        };
        Ok(requests.iter().map(|request| replies[request].clone().expect("each has been answered")).collect())
    }

    fn render(&mut self, tiles: &[TileId]) -> Result<Vec<Option<Arc<Source>>>, Error> {
        let space = Space::of(&self.scene);
        let views = |side: fn(_) -> Cut| -> Vec<View> {
            let view = |&TileId { panorama, patch }: &TileId| {
                let cut = if panorama.scheme == Scheme::Split { side(panorama.cube(space)) } else { Cut::Whole };
                let view = patch.view(space, panorama.center(space)).with_error(1.0, [Patch::SIDE; 2]);
                // Each face's near plane is a side of the cube.
                view.with_near(panorama.radius(space)).with_cut(cut)
            };
            tiles.iter().map(view).collect()
        };
        let has_depth = |tile: &TileId| tile.panorama.scheme == Scheme::Split;
        let near =
            tiles.iter().any(has_depth).then(|| self.panels.nearness(&self.scene, &views(Cut::Near))).transpose()?;
        let panels = self.panels.draw(&self.scene, &views(Cut::Far), self.exposure)?;
        let source = |(index, panel): (usize, &Panel)| match &near {
            Some(near) if has_depth(&tiles[index]) => Source::with_depth(panel, &near[index], tiles[index].patch),
            _ => Some(Source::flat(panel)),
        };
        Ok(panels.par_iter().enumerate().map(|panel| source(panel).map(Arc::new)).collect())
    }
}

/// The smaller of the picture by itself, and the picture as the next of the client's `chain`.
fn reply(request: &Request, source: &Source, chain: &[&Source]) -> Result<Reply, Error> {
    let alone = VideoEncoder::new(request.quantiser)?.encode_yuv(&source.picture)?;
    let mut predicted = None;
    if !chain.is_empty() {
        let mut encoder = VideoEncoder::new(request.quantiser)?;
        let mut digest = Xxh3::new();
        for earlier in chain {
            digest.update(&encoder.encode_yuv(&earlier.picture)?);
        }
        predicted = (digest.digest() == request.digest).then(|| encoder.encode_yuv(&source.picture)).transpose()?;
    }
    let predicted = predicted.filter(|predicted| (1..alone.len()).contains(&predicted.len()));
    Ok(Reply { is_predicted: predicted.is_some(), picture: predicted.unwrap_or(alone), depth: source.depth.clone() })
}
