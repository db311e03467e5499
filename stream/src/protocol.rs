//! The messages, in postcard's encoding. Each request and its reply have a QUIC stream to themselves.

use belvedere_renderer::Patch;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::panorama::{PanoramaId, TileId};
use crate::{Error, Identity};

/// Changes with any message, and with the meaning of any name in one.
pub const VERSION: u32 = 1;
/// The most bytes in a message to the server, and in one from it.
pub const MAX_REQUEST_BYTES: usize = 256;
pub const MAX_REPLY_BYTES: usize = 4 * (Patch::SIDE * Patch::SIDE) as usize;
/// The most requests that a client may have unanswered.
pub const WINDOW: usize = 32;
/// The most pictures that a tile is predicted from. The server encodes them all again.
pub const MAX_CHAIN_LENGTH: usize = 3;

/// A connection's first request.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    /// It comes first in every version.
    pub version: u32,
    /// See [`crate::Token`].
    pub proof: [u8; 32],
    pub identity: Identity,
}

/// Its reply.
#[derive(Serialize, Deserialize)]
pub struct Welcome {
    /// Of every panorama, in stops.
    pub exposure: f32,
}

/// Asks for one tile.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    pub(crate) tile: TileId,
    /// H.264's.
    pub(crate) quantiser: u8,
    /// The panoramas whose pictures of this patch the client holds as one H.264 stream, in its order.
    pub(crate) chain: Vec<PanoramaId>,
    /// The hash of that stream. A server that would not encode the same bytes predicts nothing from them.
    pub(crate) digest: u64,
}

impl Request {
    /// Its bytes on the wire.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Refuses one that no client would send.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let is_valid = |request: &Self| {
            (request.tile.patch.exists() && request.tile.panorama.exists())
                && (request.chain.len() <= MAX_CHAIN_LENGTH && (10..=51).contains(&request.quantiser))
        };
        decode(bytes).ok().filter(is_valid).ok_or(Error::Malformed)
    }
}

/// One tile. Both parts are empty if it shows nothing.
#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    /// The picture continues the request's chain.
    pub is_predicted: bool,
    pub picture: Vec<u8>,
    /// Empty for a scheme that has none.
    pub depth: Vec<u8>,
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(message).expect("messages hold only plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|_| Error::Malformed)
}
