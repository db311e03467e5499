//! The client and the server over QUIC, which is always encrypted.

mod player;
mod queue;
mod server;
#[cfg(test)]
mod tests;
mod token;

use std::time::Duration;

use quinn::{Connection, TransportConfig, VarInt};

pub use player::Player;
pub use server::Server;
pub use token::Token;

use crate::Error;
use crate::protocol::{MAX_REPLY_BYTES, WINDOW};

/// A peer that is silent for this long is gone.
const SILENCE: Duration = Duration::from_secs(3);

const OTHER_TOKEN: &str = "the tokens differ, or only one side has any; give both the same --token-file";

/// Why the server closes a connection. The reason is for the user.
const REFUSED: VarInt = VarInt::from_u32(1);
const BUSY: VarInt = VarInt::from_u32(2);

/// With room for so many requests from the peer, of so many bytes each.
fn transport(requests: usize, bytes: usize) -> TransportConfig {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams((requests as u32).into())
        .max_concurrent_uni_streams(0_u8.into())
        .datagram_receive_buffer_size(None)
        .stream_receive_window((bytes as u32 + 1).into())
        .send_window((WINDOW * MAX_REPLY_BYTES / 4) as u64)
        .max_idle_timeout(SILENCE.try_into().ok())
        .keep_alive_interval(Some(SILENCE / 4));
    config
}

fn runtime() -> Result<tokio::runtime::Runtime, Error> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(network)
}

fn network(cause: impl std::fmt::Display) -> Error {
    Error::Network(format!("the connection failed ({cause})"))
}

/// Sends a request on a stream of its own, and reads the reply.
async fn exchange(connection: &Connection, request: &[u8]) -> Result<Vec<u8>, Error> {
    let (mut send, mut receive) = connection.open_bi().await.map_err(network)?;
    send.write_all(request).await.map_err(network)?;
    send.finish().map_err(network)?;
    receive.read_to_end(MAX_REPLY_BYTES).await.map_err(network)
}
