//! Split rendering: a client draws what is near, and a server streams the rest as panoramas with depth.
//!
//! A [`Client`] decides which tiles it needs and which panorama to show, and a [`ServerRenderer`] renders and encodes
//! tiles. Neither touches a network or a clock. A [`Player`] and a [`Server`] join them over QUIC.

mod client;
mod codec;
mod error;
#[cfg(test)]
mod fixture;
mod identity;
mod limits;
mod lru_cache;
mod net;
mod panorama;
mod protocol;
mod server;

pub use client::{CameraPredictor, Client, ClientOptions, DecodedTile, PendingRequest};
pub use codec::{VideoDecoder, VideoEncoder};
pub use error::Error;
pub use identity::Identity;
pub use net::{Player, Server, Token};
pub use panorama::StreamingMode;
pub use protocol::Request;
pub use server::{ServerRenderer, ServerStats};
