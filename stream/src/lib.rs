//! Split rendering: a client draws what is near, and a server streams the rest as panoramas with depth.
//!
//! A [`Client`] decides which tiles it needs and which panorama to show, and a [`Studio`] renders and encodes tiles.
//! Neither touches a network or a clock. A [`Player`] and a [`Server`] join them over QUIC.

mod bounded;
mod client;
mod codec;
mod cutoff;
mod error;
#[cfg(test)]
mod fixture;
mod identity;
mod net;
mod panorama;
mod predictor;
mod protocol;
mod source;
mod studio;

pub use client::{Ask, Client, ClientOptions, Delivery};
pub use codec::{VideoDecoder, VideoEncoder};
pub use error::Error;
pub use identity::Identity;
pub use net::{Player, Server, Token};
pub use panorama::Scheme;
pub use predictor::Predictor;
pub use protocol::Request;
pub use studio::{Labour, Studio};
