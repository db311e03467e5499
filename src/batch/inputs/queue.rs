//! Puts assets in the dispatchers' queue: it reads manifests, settles repeated ids, and keeps this shard's share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use xxhash_rust::xxh3::xxh3_64;

use super::choices::{Choice, Choices, FollowUp};
use super::manifest::{Asset, has_key};
use crate::batch::messages::{FinishedAsset, Message};
use crate::batch::results::id_registry::Source;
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

/// An asset whose first shot a line has chosen.
pub struct ChosenAsset {
    id: String,
    /// That of the line.
    place: String,
}

/// Sending fails only once the run has ended.
pub struct QueueWriter {
    shard: Option<Shard>,
    choices: Choices,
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
    pub fn new(shard: Option<Shard>, choices: Choices, items: Sender<Item>, messages: Sender<Message>) -> Self {
        Self { shard, choices, seen: HashMap::new(), spellings: HashMap::new(), keys: Vec::new(), items, messages }
    }

    /// Follows up the `chosen` assets that no input has named, and tells the supervisor that the inputs have ended.
    pub fn finish(self, chosen: Vec<ChosenAsset>) {
        for chosen in chosen {
            let is_spelt = |source: Source| !source.is_given && self.spellings.contains_key(&source.file.path());
            let is_named =
                self.seen.contains_key(&chosen.id) || self.choices.history.source(&chosen.id).is_some_and(is_spelt);
            if !is_named {
                self.follow_up(chosen);
            }
        }
        let _ = self.messages.send(Message::AllListed(self.keys));
    }

    /// Applies a `line` if it is a choice for this shard.
    pub fn choose(&self, line: &str, place: String) -> Option<ChosenAsset> {
        let applied = match Choice::parse(line)? {
            Ok(choice) if self.shard.is_some_and(|shard| !shard.holds(shard::key(&choice.id()))) => return None,
            Ok(choice) => self.choices.apply(&choice).map(|()| choice.id()),
            Err(cause) => Err(cause),
        };
        applied.map_err(|cause| self.refuse_choice(&place, &cause)).ok().map(|id| ChosenAsset { id, place })
    }

    pub fn follow_up(&self, ChosenAsset { id, place }: ChosenAsset) {
        match self.choices.follow_up(&id) {
            Ok(FollowUp::Draw(asset)) => self.send(Item::Asset { asset, is_first_listing: true }),
            Ok(FollowUp::Nothing(record)) => {
                let finished = FinishedAsset { record: *record, is_skipped: true }.into();
                let _ = self.messages.send(Message::Listed);
                let _ = self.messages.send(Message::Finished { finished, is_first_listing: true });
            }
            Err(cause) => self.refuse_choice(&place, &cause),
        }
    }

    /// The asset's own result stays as it is.
    fn refuse_choice(&self, place: &str, cause: &str) {
        self.send(Item::Refused(
            Record::new(place, place).failing(ErrorClass::Manifest, format!("{place}: {cause}")).into(),
        ));
    }

    /// Lists a `line` of a `manifest`, unless it is a choice.
    pub fn read(&mut self, manifest: &Path, line: &str, place: String) {
        match Asset::parse(line, manifest.parent().unwrap_or(manifest)) {
            Ok(asset) => self.list(asset, Some(&place)),
            Err(_) if is_result(line) => {
                self.refuse(
                    Record::new(&place, &place).failing(ErrorClass::Manifest, format!("{place}: {RESULTS_AS_INPUT}")),
                );
            }
            Err(_) if Choice::parse(line).is_some() => {}
            Err(cause) => {
                // With no scene it may be a mistyped choice, which must not fail the asset that it is for.
                let is_own = |id: &String| has_key(line, "scene") || !self.choices.history.results.contains_key(id);
                let (id, class) = match Asset::id_in(line).filter(|id| !self.seen.contains_key(id)).filter(is_own) {
                    Some(id) => (id, ErrorClass::Settings),
                    None => (place.clone(), ErrorClass::Manifest),
                };
                self.seen.insert(id.clone(), 0);
                self.refuse(Record::new(&id, &place).failing(class, format!("{place}: {cause}")));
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
            self.send(Item::Refused(Box::new(record)));
        }
    }

    fn send(&self, item: Item) {
        let _ = self.messages.send(Message::Listed);
        let _ = self.items.send(item);
    }
}
