//! The QUIC settings and the helpers that both ends share.

use std::time::Duration;

use quinn::{Connection, TransportConfig, VarInt};

use crate::Error;
use crate::limits::{MAX_REPLY_BYTES, MAX_REQUESTS_IN_FLIGHT};

/// A peer that is silent for this long is gone.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(3);

pub const TOKEN_MISMATCH: &str = "the tokens differ, or only one side has any; give both the same --token-file";

/// Why the server closes a connection. The reason is for the user.
pub const REFUSED: VarInt = VarInt::from_u32(1);
pub const BUSY: VarInt = VarInt::from_u32(2);

/// With room for so many requests from the peer, of so many bytes each.
pub fn transport_config(requests: usize, bytes: usize) -> TransportConfig {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams((requests as u32).into())
        .max_concurrent_uni_streams(0_u8.into())
        .datagram_receive_buffer_size(None)
        .stream_receive_window((bytes as u32 + 1).into())
        .send_window((MAX_REQUESTS_IN_FLIGHT * MAX_REPLY_BYTES / 4) as u64)
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok())
        .keep_alive_interval(Some(IDLE_TIMEOUT / 4));
    config
}

pub fn runtime() -> Result<tokio::runtime::Runtime, Error> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(network_error)
}

pub fn network_error(cause: impl std::fmt::Display) -> Error {
    Error::Network(format!("the connection failed ({cause})"))
}

/// Sends a request on a stream of its own, and reads the reply.
pub async fn round_trip(connection: &Connection, request: &[u8]) -> Result<Vec<u8>, Error> {
    let (mut send, mut receive) = connection.open_bi().await.map_err(network_error)?;
    send.write_all(request).await.map_err(network_error)?;
    send.finish().map_err(network_error)?;
    receive.read_to_end(MAX_REPLY_BYTES).await.map_err(network_error)
}
