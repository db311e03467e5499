//! PanoTree's render-server protocol, from both sides.

mod atlas;
mod bounds_only;
mod browser_guard;
mod connections;
mod memory_budget;
mod remote;
mod routes;
mod server;
mod wire;

pub use remote::shoot_remote;
pub use server::Server;
