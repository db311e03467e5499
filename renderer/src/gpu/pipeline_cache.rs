//! Keeps each compiled pipeline on disk.
//!
//! Every pipeline has an entry of its own. One cache for all would grow with each new kind of material, be read whole
//! at every start, and be overwritten by each of a batch's workers.

use std::hash::Hash;
use std::sync::Arc;

use ash::vk;
use belvedere_cache::Key;

use super::{Device, Owned};
use crate::Error;

/// All that a driver gives back if it keeps nothing, as lavapipe does.
const HEADER_BYTES: usize = size_of::<vk::PipelineCacheHeaderVersionOne>();

type Created = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

/// The one pipeline that `create` makes with the cache that it is given. `source` is its code and its state.
pub fn cached_pipeline(
    device: &Arc<Device>,
    source: impl Hash,
    create: impl FnOnce(vk::PipelineCache) -> Created,
) -> Result<Owned<vk::Pipeline>, Error> {
    let _span = tracing::info_span!("pipeline").entered();
    let adapter = &device.adapter;
    let key = Key::new("pipeline", (source, &adapter.name, &adapter.driver, adapter.pipeline_cache_uuid));
    let kept = device.cache.read(key).unwrap_or_default();
    let info = vk::PipelineCacheCreateInfo::default().initial_data(&kept);
    // SAFETY: the data is empty, or is whole and came from this driver.
    let cache = Owned::new(device, unsafe { device.raw.create_pipeline_cache(&info, None) })?;
    let pipeline = Owned::new(device, create(*cache).map(|pipelines| pipelines[0]).map_err(|failure| failure.1))?;
    // SAFETY: the cache is alive.
    let data = unsafe { device.raw.get_pipeline_cache_data(*cache) }.unwrap_or_default();
    // It grows if the driver had to compile.
    if data.len() > kept.len().max(HEADER_BYTES) {
        device.cache.write(key, &data);
    }
    Ok(pipeline)
}
