//! A request that is under way, and the decoding of its reply, which any thread can do.

use belvedere_renderer::Patch;
use xxhash_rust::xxh3::Xxh3;

use super::cache::Chain;
use crate::codec::{VideoDecoder, depth};
use crate::panorama::TileId;
use crate::protocol::{self, Reply};
use crate::{Error, Request};

/// A request, with the pictures that its reply may be predicted from. Those outlast their place in the cache.
pub struct Ask {
    /// What to send.
    pub request: Request,
    chain: Chain,
    asked: f64,
}

/// A decoded tile, for [`crate::Client::receive`].
pub struct Delivery {
    pub(super) tile: TileId,
    pub(super) texels: Vec<[u8; 4]>,
    pub(super) chain: Chain,
    pub(super) asked: f64,
}

impl Ask {
    pub(super) fn new(tile: TileId, quantiser: u8, chain: Chain, asked: f64) -> Self {
        let mut digest = Xxh3::new();
        chain.iter().for_each(|link| digest.update(&link.1));
        let request =
            Request { tile, quantiser, chain: chain.iter().map(|link| link.0).collect(), digest: digest.digest() };
        Self { request, chain, asked }
    }

    /// Decodes the server's `reply`.
    pub fn decode(self, reply: &[u8]) -> Result<Delivery, Error> {
        let Reply { is_predicted, picture, depth } = protocol::decode(reply)?;
        let tile = self.request.tile;
        let mut chain = if is_predicted { self.chain } else { Vec::new() };
        let mut texels = Vec::new();
        if !picture.is_empty() {
            let mut decoder = VideoDecoder::new()?;
            chain.iter().try_for_each(|link| decoder.skip(&link.1))?;
            texels = decoder.decode(&picture, [Patch::SIDE; 2])?.as_chunks().0.to_vec();
            chain.push((tile.panorama, picture.into()));
        }
        texels
            .iter_mut()
            .zip(depth::decode(&depth).into_iter().flatten())
            .for_each(|(texel, nearness)| texel[3] = nearness);
        Ok(Delivery { tile, texels, chain, asked: self.asked })
    }
}

impl Delivery {
    /// Whether its picture was predicted from another panorama's.
    pub fn is_predicted(&self) -> bool {
        self.chain.len() > 1
    }
}
