//! The client and the server over QUIC, which is always encrypted.

mod connector;
mod player;
mod queue;
mod quic;
mod server;
#[cfg(test)]
mod tests;
mod token;

pub use player::Player;
pub use server::Server;
pub use token::Token;
