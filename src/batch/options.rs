//! What a run is told.

use std::time::Duration;

use super::shard::Shard;
use crate::ShootOptions;

/// Everything that [`super::run`] can be told.
#[derive(Clone, Debug)]
pub struct BatchOptions {
    /// How each asset is shot, unless its line of a manifest says otherwise.
    pub shoot: ShootOptions,
    /// Worker processes. By default up to eight for each GPU that scores, as memory and cores allow. Otherwise two for
    /// each GPU, or else one for each four cores and at least two, so that one loads while another scores.
    pub jobs: Option<usize>,
    /// The longest that one asset may take. Its search stops half way through.
    pub timeout: Duration,
    /// The most resident memory that a worker may have, in bytes.
    pub memory_limit: u64,
    /// The share of the assets that this run takes.
    pub shard: Option<Shard>,
    /// Whether failed assets are tried again even if they have not changed.
    pub retry_failed: bool,
}
