//! `--trace`: the library's spans as a timeline in Chrome's format, which Perfetto opens.

use std::fs::File;
use std::path::Path;

use belvedere::Error;
use tracing_chrome::{ChromeLayerBuilder, FlushGuard};
use tracing_subscriber::layer::SubscriberExt;

/// The file is whole once the guard is dropped.
pub fn start(path: &Path) -> Result<FlushGuard, Error> {
    // A slip such as `--trace scene.glb` must not cost the scene.
    let is_timeline = std::fs::read(path)
        .is_ok_and(|content| content.starts_with(b"[\n{\"") && content.windows(5).any(|key| key == b"\"ph\":"));
    if path.metadata().is_ok_and(|found| found.len() > 0) && !is_timeline {
        return Err(Error::Usage(format!("{} exists and is not a timeline; name another file", path.display())));
    }
    let file = File::create(path).map_err(|source| Error::Output { path: path.into(), source })?;
    let (layer, guard) = ChromeLayerBuilder::new().writer(file).include_args(true).include_locations(false).build();
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).expect("nothing else sets one");
    Ok(guard)
}
