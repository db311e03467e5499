//! Shares of a batch, and the status files by which a merge knows that it has them all.

use std::collections::HashSet;
use std::path::Path;
use std::time::SystemTime;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::paths;
use crate::Error;

/// The folder of status files in a shard's output folder. Several shards may share one.
const STATUS_FOLDER: &str = ".belvedere-shards";
/// The shards that an error names.
const NAMED: usize = 20;

/// One of several equal shares of the assets. An asset's share follows from its id as the inputs spell it, on any
/// machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: u64,
    count: u64,
}

/// What decides an id's shard.
pub fn key(id: &str) -> u64 {
    xxh3_64(id.as_bytes())
}

impl Shard {
    pub(super) fn holds(self, key: u64) -> bool {
        key % self.count == self.index
    }
}

impl std::str::FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| shard.index < shard.count)
            .ok_or_else(|| Error::Usage("give I/N, with I from 0 to N-1, such as 0/4".into()))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

/// A shard's latest run.
#[derive(Serialize, Deserialize)]
pub struct ShardStatus {
    shard: Shard,
    started: SystemTime,
    /// Once it has finished: the key of every asset in its inputs, of any shard.
    pub listed: Option<Vec<u64>>,
}

impl ShardStatus {
    pub fn new(shard: Shard) -> Self {
        Self { shard, started: SystemTime::now(), listed: None }
    }

    pub fn write(&self, output: &Path) -> Result<(), Error> {
        let path = output.join(STATUS_FOLDER).join(self.shard.to_string().replace('/', "-of-"));
        paths::replace(&path, &serde_json::to_vec(self).expect("a status is plain data"))
            .map_err(|source| Error::Output { path: output.into(), source })
    }

    /// All that `output` has.
    pub fn read(output: &Path) -> Vec<Self> {
        let files = fs::read_dir(output.join(STATUS_FOLDER)).into_iter().flatten().flatten();
        files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()).collect()
    }
}

/// Whether a shard has run in `output` whose count is not that of `shard`.
pub fn has_other_count(output: &Path, shard: Option<Shard>) -> bool {
    let own = shard.map(|shard| format!("-of-{}", shard.count));
    let mut files = fs::read_dir(output.join(STATUS_FOLDER)).into_iter().flatten().flatten();
    files.any(|file| own.as_ref().is_none_or(|own| !file.file_name().to_string_lossy().ends_with(own)))
}

/// What keeps the latest run among `statuses` from being whole, if anything does.
///
/// A part with no status is given by the keys of its results, and is taken for the shard that holds them all.
pub fn missing_shards(mut statuses: Vec<ShardStatus>, without_status: Vec<Vec<u64>>) -> Option<String> {
    let count = statuses.iter().max_by_key(|status| status.started)?.shard.count;
    statuses.extend(without_status.into_iter().filter_map(|keys| {
        let shard = Shard { index: keys.first()? % count, count };
        keys.iter().all(|&key| shard.holds(key)).then_some(ShardStatus {
            shard,
            started: SystemTime::UNIX_EPOCH,
            listed: Some(keys),
        })
    }));
    let statuses: Vec<&ShardStatus> = statuses.iter().filter(|status| status.shard.count == count).collect();
    let latest_list = statuses.iter().filter(|status| status.listed.is_some()).max_by_key(|status| status.started);
    let all_keys = latest_list.and_then(|status| status.listed.as_deref()).unwrap_or_default();
    let fault = |shard: Shard| {
        let status = statuses.iter().filter(|status| status.shard == shard).max_by_key(|status| status.started);
        let Some(status) = status else { return Some(format!("shard {shard} is missing")) };
        let Some(listed) = &status.listed else { return Some(format!("shard {shard} has not finished")) };
        let done: HashSet<u64> = listed.iter().copied().filter(|&key| shard.holds(key)).collect();
        let unseen = all_keys.iter().filter(|&&key| shard.holds(key) && !done.contains(&key)).count();
        (unseen > 0).then(|| format!("shard {shard} has not seen {unseen} of its assets, which a later shard listed"))
    };
    let faults: Vec<String> = (0..count).filter_map(|index| fault(Shard { index, count })).take(NAMED).collect();
    (!faults.is_empty()).then(|| faults.join(", "))
}
