//! The cap on host memory. Rust cannot survive a failed allocation, so what is large is counted before it is made.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::status::{BV_ERROR_MEMORY, Failure, Result};

/// The peaks while a scene is built: the copy of the input, the streams, the levels of detail and the BVH.
pub(crate) const VERTEX_BYTES: u64 = 200;
pub(crate) const INDEX_BYTES: u64 = 50;
pub(crate) const SPLAT_BYTES: u64 = 450;
pub(crate) const INSTANCE_BYTES: u64 = 800;
/// With mipmaps.
pub(crate) const TEXEL_BYTES: u64 = 6;

pub struct MemoryBudget {
    limit: u64,
    used: AtomicU64,
}

/// Bytes that count against a budget until it is dropped.
pub struct Reservation {
    memory: Arc<MemoryBudget>,
    bytes: u64,
}

impl MemoryBudget {
    pub fn new(limit: Option<u64>) -> Arc<Self> {
        Arc::new(Self { limit: limit.unwrap_or(u64::MAX), used: AtomicU64::new(0) })
    }

    pub fn reserve(self: &Arc<Self>, bytes: u64, what: &str) -> Result<Reservation> {
        let add = |used: u64| used.checked_add(bytes).filter(|&total| total <= self.limit);
        let refuse = |used: u64| {
            let [needed, left] = [bytes.div_ceil(1 << 20), (self.limit - used) >> 20];
            Failure(
                BV_ERROR_MEMORY,
                format!(
                    "{what} needs {needed} MiB, and host_memory_limit leaves {left}; raise it, or destroy something"
                ),
            )
        };
        self.used.try_update(Ordering::Relaxed, Ordering::Relaxed, add).map_err(refuse)?;
        Ok(Reservation { memory: self.clone(), bytes })
    }
}

impl Reservation {
    pub fn absorb(&mut self, mut other: Self) {
        self.bytes += std::mem::take(&mut other.bytes);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.memory.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
