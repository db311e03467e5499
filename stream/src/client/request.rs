//! A request that is in flight, and the decoding of its reply, which any thread can do.

use belvedere_renderer::CubeTile;
use xxhash_rust::xxh3::Xxh3;

use super::cache::{Chain, EncodedPicture};
use crate::codec::{VideoDecoder, depth};
use crate::panorama::TileId;
use crate::protocol::{self, Reply};
use crate::{Error, Request};

/// A request, with the pictures that its reply may be predicted from. Those outlast their place in the cache.
pub struct PendingRequest {
    /// What to send.
    pub request: Request,
    chain: Chain,
    sent_at: f64,
}

/// A decoded tile, for [`crate::Client::receive`].
pub struct DecodedTile {
    pub(super) tile: TileId,
    pub(super) texels: Vec<[u8; 4]>,
    pub(super) chain: Chain,
    pub(super) sent_at: f64,
}

impl PendingRequest {
    pub(super) fn new(tile: TileId, quantiser: u8, chain: Chain, sent_at: f64) -> Self {
        let mut digest = Xxh3::new();
        chain.iter().for_each(|link| digest.update(&link.bytes));
        let request = Request {
            tile,
            quantiser,
            chain: chain.iter().map(|link| link.panorama).collect(),
            digest: digest.digest(),
        };
        Self { request, chain, sent_at }
    }

    /// Decodes the server's `reply`.
    pub fn decode(self, reply: &[u8]) -> Result<DecodedTile, Error> {
        let Reply { is_predicted, picture, depth } = protocol::decode(reply)?;
        let tile = self.request.tile;
        let mut chain = if is_predicted { self.chain } else { Vec::new() };
        let mut texels = Vec::new();
        if !picture.is_empty() {
            let mut decoder = VideoDecoder::new()?;
            chain.iter().try_for_each(|link| decoder.skip(&link.bytes))?;
            texels = decoder.decode(&picture, [CubeTile::SIDE; 2])?.as_chunks().0.to_vec();
            chain.push(EncodedPicture { panorama: tile.panorama, bytes: picture.into() });
        }
        for (texel, inverse_depth) in texels.iter_mut().zip(depth::decode(&depth).into_iter().flatten()) {
            texel[3] = inverse_depth;
        }
        Ok(DecodedTile { tile, texels, chain, sent_at: self.sent_at })
    }
}

impl DecodedTile {
    /// Whether its picture was predicted from another panorama's.
    pub fn is_predicted(&self) -> bool {
        self.chain.len() > 1
    }
}
