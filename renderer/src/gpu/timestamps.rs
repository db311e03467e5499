//! Marks in a command buffer, and the device's time between them.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::{Device, Owned};
use crate::Error;

/// `N` marks. On a device without timestamps they do nothing.
pub struct Timestamps<const N: usize>(Option<Owned<vk::QueryPool>>);

impl<const N: usize> Timestamps<N> {
    pub fn new(device: &Arc<Device>) -> Result<Self, Error> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(N as u32);
        // SAFETY: the device has timestamps.
        let create = || Owned::new(device, unsafe { device.raw.create_query_pool(&info, None) });
        (device.adapter.limits.timestamp_compute_and_graphics == vk::TRUE).then(create).transpose().map(Self)
    }

    /// Marks the end of all earlier commands. Mark 0 comes first, and starts afresh.
    pub fn mark(&self, cmd: vk::CommandBuffer, index: u32) {
        let Some(pool) = &self.0 else { return };
        // SAFETY: `cmd` is recording, outside any rendering, and the marks' previous submit is done.
        unsafe {
            if index == 0 {
                pool.device.raw.cmd_reset_query_pool(cmd, **pool, 0, N as u32);
            }
            pool.device.raw.cmd_write_timestamp2(cmd, vk::PipelineStageFlags2::ALL_COMMANDS, **pool, index);
        }
    }

    /// The time from the first mark to each. Their submit is done.
    pub fn read(&self) -> Result<Option<[Duration; N]>, Error> {
        let Some(pool) = &self.0 else { return Ok(None) };
        let mut ticks = [0_u64; N];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: every mark has been written.
        unsafe { pool.device.raw.get_query_pool_results(**pool, 0, &mut ticks, flags) }?;
        let period = f64::from(pool.device.adapter.limits.timestamp_period);
        Ok(Some(ticks.map(|tick| Duration::from_nanos((tick.saturating_sub(ticks[0]) as f64 * period) as u64))))
    }
}
