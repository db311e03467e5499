//! The server's side.

use std::net::SocketAddr;
use std::path::Path;

use belvedere_stream::{Server, ServerRenderer, Token};

use super::setup::{identity, rasterised, resolve};
use crate::search_loop::ray_cameras::sample_cameras;
use crate::{Error, Machine, ShootOptions, Stop, Viewfinder, scene};

/// The views that the scene's exposure is metered from.
const METERED_VIEWS: usize = 24;

/// Everything that [`serve`] can be told.
#[derive(Clone, Debug)]
pub struct ServeOptions {
    /// How the scene is loaded and lit, and the hardware.
    pub shoot: ShootOptions,
    /// A host and a UDP port.
    pub listen: String,
    /// Needed on any address but loopback.
    pub token: Token,
    /// Any more are told that the server is busy.
    pub max_clients: usize,
    /// The most bytes of tiles to keep.
    pub memory: usize,
    /// Ends it.
    pub stop: Stop,
}

/// Panoramas are shared, so one exposure serves the whole scene: the median of some good views'.
pub fn scene_exposure(viewfinder: &Viewfinder) -> Result<f32, Error> {
    let tiles = viewfinder.tile_statistics(&sample_cameras(viewfinder.scene, METERED_VIEWS), 1.0)?;
    let mut exposures: Vec<f32> = tiles.iter().map(|tile| tile.exposure).collect();
    exposures.sort_by(f32::total_cmp);
    Ok(exposures[(exposures.len() - 1) / 2])
}

/// Serves the scene at `path` until it is stopped. `ready` gets the address and the scene.
pub fn serve(path: &Path, options: &ServeOptions, ready: impl FnOnce(SocketAddr, &Viewfinder)) -> Result<(), Error> {
    let shoot = &options.shoot;
    let look = rasterised(&options.shoot.look)?;
    let server = Server::bind(resolve(&options.listen)?, options.token.clone(), options.max_clients)?;
    let scene = scene::load(path, &shoot.load)?;
    let machine = Machine::open(&shoot.machine)?;
    let viewfinder = Viewfinder::new(&machine, &scene, shoot.mode, &look)?;
    let mut tile_renderer =
        ServerRenderer::new(&viewfinder.renderer, &scene, scene_exposure(&viewfinder)?, options.memory)?;
    let identity = identity(path, &viewfinder, shoot);
    ready(server.address()?, &viewfinder);
    Ok(server.run(&mut tile_renderer, identity, || !options.stop.is_requested())?)
}
