//! Stands in for PanoTree's Unity server.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};

use super::routes::{self, AtlasRequest, ServerState};
use super::{atlas, connections, wire};
use crate::renderer::{self, TileOptions};
use crate::scene::{Camera, RayQuery};
use crate::tiles::pipeline::TilePipeline;
use crate::{Error, Viewfinder};

/// A socket that will speak PanoTree's render-server protocol.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    names: Vec<String>,
}

impl Server {
    /// Listens on `address`, such as `127.0.0.1:8080`. Clients may call the machine by an IP address, `localhost`, the
    /// name in `address`, or one of `names`.
    pub fn bind(address: &str, names: &[String]) -> Result<Self, Error> {
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::InvalidInput => {
                Error::Usage(format!("cannot listen on {address} ({error}); give an address such as 127.0.0.1:8080"))
            }
            _ => Error::Network(format!("cannot listen on {address} ({error}); choose another address or port")),
        };
        let listener = TcpListener::bind(address).map_err(failed)?;
        let names = names.iter().cloned().chain(address.rsplit_once(':').map(|(name, _)| name.into())).collect();
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener, names })
    }

    /// Serves the viewfinder's scene until a client asks it to stop. It calls `ready` with its address once it is warm
    /// enough to answer in time.
    pub fn run(self, viewfinder: &Viewfinder, ready: impl FnOnce(SocketAddr)) -> Result<(), Error> {
        let mut atlases = AtlasRenderer { viewfinder, pipeline: None };
        let bounds = viewfinder.scene.playable();
        let corners = bounds
            .grown(bounds.radius())
            .corners()
            .map(|corner| (Camera::looking_at(corner, bounds.center(), 60.0), 1.0));
        atlases.draw(&corners, wire::DEFAULT_TILE_SIZE)?;

        let (sender, requests) = mpsc::channel();
        let shared = ServerState::new(sender, bounds, self.names);
        let stopper = Arc::downgrade(&shared);
        let serve_http = move || connections::serve(self.listener, routes::router(shared.clone()), &shared.shutdown);
        let http = std::thread::Builder::new().spawn(serve_http);
        let http = http.map_err(|error| Error::Thread(error.to_string()))?;
        ready(self.address);
        let mut outcome = Ok(());
        // The requests end when the routes do.
        for AtlasRequest { cameras, tile_size, reply } in requests.iter().filter(|request| !request.reply.is_closed()) {
            let drawn = atlases.draw(&cameras, tile_size);
            let _ = reply.send(drawn.map_err(|error| {
                let message = error.to_string();
                // A smaller size may fit, but nothing mends a lost device.
                if !matches!(error, Error::Renderer(renderer::Error::OutOfMemory)) {
                    stopper.upgrade().inspect(|shared| shared.shutdown.notify_one());
                    outcome = Err(error);
                }
                message
            }));
        }
        let served = http.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        outcome.and(served.map_err(|error| Error::Network(format!("the server failed ({error}); start it again"))))
    }
}

struct AtlasRenderer<'a> {
    viewfinder: &'a Viewfinder<'a>,
    /// With the size that was last asked for.
    pipeline: Option<(TilePipeline<'a>, u32)>,
}

impl AtlasRenderer<'_> {
    /// The atlas of up to 36 cameras and their aspects. Unused tiles are black.
    fn draw(&mut self, cameras: &[(Camera, f64)], size: u32) -> Result<Vec<u8>, Error> {
        let capacity = ((4 << 20) / size.pow(2)).clamp(1, atlas::TILES as u32);
        let options = TileOptions { size, capacity, slots: 1, ..TileOptions::DEFAULT };
        let kept = self.pipeline.take().filter(|kept| kept.1 == size).map(|kept| kept.0);
        let mut pipeline = kept.map_or_else(|| TilePipeline::drawing(self.viewfinder, options), Ok)?;
        let mut bytes = vec![0; atlas::bytes(size)];
        let mut places = 0..;
        for run in cameras.chunk_by(|a, b| a.1 == b.1) {
            pipeline.run_all(&Vec::from_iter(run.iter().map(|view| view.0)), run[0].1, |batch| {
                batch.tiles().zip(&mut places).for_each(|((tile, _), place)| atlas::put(&mut bytes, place, size, tile));
                Ok(())
            })?;
        }
        self.pipeline = Some((pipeline, size));
        Ok(bytes)
    }
}
