//! The limits that client and server hold each other to.

use belvedere_renderer::CubeTile;

/// In a message to the server.
pub const MAX_REQUEST_BYTES: usize = 256;
/// In a message from the server.
pub const MAX_REPLY_BYTES: usize = 4 * (CubeTile::SIDE * CubeTile::SIDE) as usize;
/// Requests that a client may have unanswered.
pub const MAX_REQUESTS_IN_FLIGHT: usize = 32;
/// Pictures that a tile is predicted from. The server encodes them all again.
pub const MAX_CHAIN_LENGTH: usize = 3;
/// The finest H.264 quantiser that a client may ask for.
pub const MIN_QUANTISER: u8 = 10;
/// The coarsest.
pub const MAX_QUANTISER: u8 = 51;

/// Connections that have yet to show the token. They take no client's place.
pub const MAX_UNAUTHENTICATED: usize = 1024;
/// The same from one IP address.
pub const MAX_UNAUTHENTICATED_PER_ADDRESS: usize = 32;
/// In characters. See [`crate::Token::MIN_LENGTH`].
pub const MIN_TOKEN_LENGTH: usize = 32;
