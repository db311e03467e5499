//! Why streaming failed.

use std::net::SocketAddr;

use crate::limits::MIN_TOKEN_LENGTH;

/// A failure. Each message gives the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum Error {
    #[error(transparent)]
    Renderer(#[from] belvedere_renderer::Error),
    #[error("the H.264 codec failed ({0})")]
    Codec(#[from] openh264::Error),
    #[error("the other side sent a malformed message; run one release of Belvedere on both")]
    Malformed,
    #[error(
        "{0} is not loopback, so it needs a token; make one with `openssl rand -hex 32 > token`, and give both sides --token-file token"
    )]
    NeedsToken(SocketAddr),
    #[error("a token must have at least {} characters; make one with `openssl rand -hex 32`", MIN_TOKEN_LENGTH)]
    WeakToken,
    #[error("the server refused: {0}")]
    Refused(String),
    #[error("{0}")]
    Network(String),
}

impl Error {
    /// Whether the request is wrong, and not the machine or the network.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::NeedsToken(_) | Self::WeakToken | Self::Refused(_))
    }
}
