//! What the server and the client must agree on: the address, the back end, and the scene's identity.

use std::fs::File;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;

use belvedere_stream::Identity;
use xxhash_rust::xxh3::Xxh3;

use crate::renderer::Backend;
use crate::scene::LoadOptions;
use crate::{Error, LookOptions, ShootOptions, Viewfinder};

/// Where a name has both kinds of address, IPv4 comes first, since that is what the server listens on by default.
pub fn resolve(address: &str) -> Result<SocketAddr, Error> {
    let found = address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        Error::Usage(format!("{address:?} is no address; give a host and a port, such as 127.0.0.1:4850"))
    })
}

/// Only the pass can draw one side of a cut.
pub fn rasterised(look: &LookOptions) -> Result<LookOptions, Error> {
    match look.backend {
        Some(Backend::Trace) => Err(Error::Usage("streaming needs the raster back end; drop --backend".into())),
        _ => Ok(LookOptions { backend: Some(Backend::Raster), ..look.clone() }),
    }
}

pub fn identity(path: &Path, viewfinder: &Viewfinder, ShootOptions { load, look, .. }: &ShootOptions) -> Identity {
    // The two sides may keep their files anywhere, so only contents count.
    let digest = |path: &Path| {
        let mut hash = Xxh3::new();
        File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hash)).ok().map(|_| hash.digest128())
    };
    let mut sides: Vec<_> =
        viewfinder.scene.side_files().iter().filter(|path| path.is_file()).map(|path| digest(path)).collect();
    sides.sort();
    let source = format!("{:?} {sides:?} {:?}", digest(path), LoadOptions { asset_root: None, ..load.clone() });
    let map = look.environment.as_deref().map(digest);
    let light = (look.light.name_for(viewfinder.mode), look.light.sun, look.light.rotation);
    let look = format!("{map:?} {:?} {:.4?} {:?} {light:?}", viewfinder.mode, look.background, look.tonemap);
    Identity::new(viewfinder.scene, source.as_bytes(), look.as_bytes())
}
