//! The server's side, with no network and no clock: renders and encodes tiles, each once for all clients.

mod rendered_tile;
mod renderer;

pub use renderer::{MAX_BATCH_TILES, ServerRenderer, ServerStats};
