//! Puts assets in the dispatchers' queue: it reads manifests, settles repeated ids, and keeps this shard's share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use xxhash_rust::xxh3::xxh3_64;

use super::manifest::Asset;
use crate::batch::messages::Message;
use crate::batch::results::record::{ErrorClass, Record};
use crate::batch::shard::{self, Shard};

pub const RESULTS_AS_INPUT: &str =
    "these are results, not a manifest; to try failures again, repeat the batch with --retry-failed";

pub fn is_result(line: &str) -> bool {
    serde_json::from_str::<Record>(line).is_ok()
}

/// What a dispatcher is given.
pub enum Item {
    /// One that was listed twice counts only once in the summary.
    Asset { asset: Box<Asset>, is_first_listing: bool },
    /// Something that cannot be an asset.
    Refused(Box<Record>),
}

/// Sending fails only once the run has ended.
pub struct QueueWriter {
    shard: Option<Shard>,
    /// A hash of each id's asset.
    seen: HashMap<String, u64>,
    /// The first id of each file that was given none.
    spellings: HashMap<PathBuf, String>,
    /// Of every id, in any shard.
    keys: Vec<u64>,
    items: Sender<Item>,
    messages: Sender<Message>,
}

impl QueueWriter {
    pub fn new(shard: Option<Shard>, items: Sender<Item>, messages: Sender<Message>) -> Self {
        Self { shard, seen: HashMap::new(), spellings: HashMap::new(), keys: Vec::new(), items, messages }
    }

    /// Tells the supervisor that the inputs have ended.
    pub fn finish(self) {
        let _ = self.messages.send(Message::AllListed(self.keys));
    }

    pub fn read(&mut self, manifest: &Path, lines: impl Iterator<Item = String>) {
        for (line, number) in lines.zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let place = format!("{}, line {number}", manifest.display());
            match Asset::parse(&line, manifest.parent().unwrap_or(manifest)) {
                Ok(asset) => self.list(asset, Some(&place)),
                Err(_) if is_result(&line) => {
                    self.refuse(
                        Record::new(&place, &place)
                            .failing(ErrorClass::Manifest, format!("{place}: {RESULTS_AS_INPUT}")),
                    );
                }
                Err(cause) => {
                    let (id, class) = match Asset::id_in(&line).filter(|id| !self.seen.contains_key(id)) {
                        Some(id) => (id, ErrorClass::Settings),
                        None => (place.clone(), ErrorClass::Manifest),
                    };
                    self.seen.insert(id.clone(), 0);
                    self.refuse(Record::new(&id, &place).failing(class, format!("{place}: {cause}")));
                }
            }
        }
    }

    pub fn list(&mut self, mut asset: Asset, place: Option<&str>) {
        if !asset.source.is_given {
            asset.id = self.spellings.entry(asset.source.file.path()).or_insert(asset.id).clone();
        }
        let hash = xxh3_64(asset.describe().as_bytes());
        let is_first_listing = !self.seen.contains_key(&asset.id);
        if *self.seen.entry(asset.id.clone()).or_insert(hash) != hash {
            let place = place.map_or_else(|| format!("{}, again", asset.id), str::to_owned);
            let error = format!("{place}: the id {:?} is already another asset's; give each its own", asset.id);
            return self.refuse(Record::new(&place, &asset.label).failing(ErrorClass::Manifest, error));
        }
        if self.is_ours(&asset.id) {
            let _ = is_first_listing.then(|| self.messages.send(Message::Listed));
            let _ = self.items.send(Item::Asset { asset: Box::new(asset), is_first_listing });
        }
    }

    fn is_ours(&mut self, id: &str) -> bool {
        let key = shard::key(id);
        self.keys.push(key);
        self.shard.is_none_or(|shard| shard.holds(key))
    }

    pub fn refuse(&mut self, record: Record) {
        if self.is_ours(&record.id) {
            let _ = self.messages.send(Message::Listed);
            let _ = self.items.send(Item::Refused(Box::new(record)));
        }
    }
}
