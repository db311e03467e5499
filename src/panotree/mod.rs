//! PanoTree's render-server protocol, from both sides.

mod atlas;
mod budget;
mod connections;
mod guard;
mod remote;
mod routes;
mod server;
mod wire;

pub use remote::shoot_remote;
pub use server::Server;
