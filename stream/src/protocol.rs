//! The messages, in postcard's encoding. Each request and its reply have a QUIC stream to themselves.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_CHAIN_LENGTH, MAX_QUANTISER, MIN_QUANTISER};
use crate::panorama::{PanoramaId, TileId};
use crate::{Error, Identity};

/// Changes with any message, and with the meaning of any name in one.
pub const VERSION: u32 = 1;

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
    /// The panoramas whose pictures of this cube tile the client holds as one H.264 stream, in its order.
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
            request.tile.cube_tile.exists()
                && request.tile.panorama.exists()
                && request.chain.len() <= MAX_CHAIN_LENGTH
                && (MIN_QUANTISER..=MAX_QUANTISER).contains(&request.quantiser)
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
    /// Empty for a mode that has none.
    pub depth: Vec<u8>,
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(message).expect("messages hold only plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|_| Error::Malformed)
}

#[cfg(test)]
mod tests {
    use belvedere_renderer::CubeTile;

    use super::*;
    use crate::StreamingMode;

    /// The bytes are worked out from postcard's specification. A change to them needs a new [`VERSION`].
    #[test]
    fn a_request_has_these_bytes_on_the_wire() {
        let panorama = PanoramaId { mode: StreamingMode::Published, class: 7, grid: 3, cell: [1, -1, 0] };
        let tile = TileId { panorama, cube_tile: CubeTile { level: 1, face: 2, x: 0, y: 1 } };
        let request = Request { tile, quantiser: 32, chain: Vec::new(), digest: 300 };
        let bytes = [1, 7, 3, 2, 1, 0, 1, 2, 0, 1, 32, 0, 0xac, 0x02];
        assert_eq!(request.to_bytes(), bytes);
        assert_eq!(Request::from_bytes(&bytes).unwrap(), request);
    }
}
