//! What the supervisor's other threads tell its main one.

use super::results::record::Record;
use crate::Error;

/// What the supervisor's main thread is told.
pub enum Message {
    /// There is one more asset.
    Listed,
    /// The inputs have ended. With the [`super::shard::key`] of each of their assets, of any shard.
    AllListed(Vec<u64>),
    /// An asset that was listed twice counts only once in the summary.
    Finished { finished: Box<FinishedAsset>, is_first_listing: bool },
    /// A dispatcher has nothing more to do, or cannot go on.
    Ended(Result<(), Error>),
}

pub struct FinishedAsset {
    pub record: Record,
    /// An earlier run did the work.
    pub is_skipped: bool,
}
