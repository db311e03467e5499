//! A line of the gallery's choices.jsonl, which names the shot that is to be an asset's first.
//!
//! It is applied as an edit of the asset's shots.json, so it is kept, drawn and carried between shards as any edit is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::manifest::{Asset, Id, describe, has_key};
use crate::batch::history::History;
use crate::batch::paths;
use crate::batch::results::asset_folder::AssetFolder;
use crate::batch::results::edits::Edits;
use crate::batch::results::fingerprint::Fingerprint;
use crate::batch::results::record::Record;
use crate::batch::results::{chosen_shots, shot_keys};
use crate::input::text;
use crate::output::names::SHOTS_FILE;
use crate::{Error, ShootOptions, Shots};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    id: Id,
    /// The key of a shot.
    first: String,
}

impl Choice {
    /// `None` for a line that is not meant as one.
    pub fn parse(line: &str) -> Option<Result<Self, String>> {
        let usage = "a choice has only an id and the key of a shot, as the gallery saves them";
        let parse = || serde_json::from_str(line).map_err(|cause| format!("{}; {usage}", describe(&cause)));
        (has_key(line, "first") && !has_key(line, "scene")).then(parse)
    }

    pub fn id(&self) -> String {
        self.id.text()
    }
}

/// What is left to do for a choice whose asset no input names.
pub enum FollowUp {
    Draw(Box<Asset>),
    /// Its pictures are as it asks.
    Nothing(Box<Record>),
}

/// Applies choices to the results of earlier runs.
pub struct Choices {
    pub folder: PathBuf,
    pub history: Arc<History>,
    pub run_hash: u128,
    pub options: ShootOptions,
}

impl Choices {
    pub fn apply(&self, choice: &Choice) -> Result<(), String> {
        let id = choice.id();
        let (_, folder) = self.result(&id)?;
        let _lock = AssetFolder::new(&self.folder, &id).lock().map_err(|error| error.to_string())?;
        match put_first(&folder.join(SHOTS_FILE), &choice.first) {
            Ok(true) => Ok(()),
            Ok(false) => Err(format!("{id:?} no longer has the shot that was chosen; choose again, or drop the line")),
            Err(error) => Err(error.to_string()),
        }
    }

    /// The asset with this `id` is drawn only if the run would draw it as it was drawn before, from the same files.
    pub fn follow_up(&self, id: &str) -> Result<FollowUp, String> {
        let (record, folder) = self.result(id)?;
        if !Edits::of(&folder).is_pending {
            return Ok(FollowUp::Nothing(self.history.results[id].clone().into()));
        }
        let is_as_before = |asset: &Asset| {
            let scene = asset.scene.path();
            let fingerprint = |options| Fingerprint::new(self.run_hash, &scene, &options, asset.settings.camera);
            asset
                .options(&self.options)
                .is_ok_and(|options| fingerprint(options).has_same_settings(&record.fingerprint))
                && record.fingerprint.has_same_files(&scene)
        };
        let asset = self.history.source(id).map(|source| Asset::of_result(record, source)).filter(is_as_before);
        asset.map(|asset| FollowUp::Draw(asset.into())).ok_or_else(|| {
            format!("the choice for {id:?} is kept, but not yet drawn; run the batch with its own inputs and flags")
        })
    }

    /// The last good result for `id`, and its folder.
    fn result(&self, id: &str) -> Result<(&Record, PathBuf), String> {
        let good = self.history.results.get(id).and_then(Record::last_good);
        let found = good.and_then(|record| Some((record, self.folder.join(record.dir.as_ref()?))));
        found.ok_or_else(|| {
            format!(
                "{} has no pictures of {id:?}; check the id, and that this is its gallery's folder",
                self.folder.display()
            )
        })
    }
}

/// Moves the shot with this `key` to the start of the shots.json at `path`, and says whether it has one.
fn put_first(path: &Path, key: &str) -> Result<bool, Error> {
    let text = text::read(path)?;
    let invalid = |cause: &dyn std::fmt::Display| Error::input(path, format!("cannot be used ({cause}); mend it"));
    let mut shots = Shots::parse(path, &text, invalid)?.shots;
    let place = shots.iter().position(|shot| shot_keys::names(key, shot));
    if let Some(place @ 1..) = place {
        chosen_shots::pick(&mut shots, place);
        // As plain JSON, it keeps any keys that someone has added.
        let mut list: Value = serde_json::from_str(&text).expect("it was read as a list");
        list["shots"].as_array_mut().expect("it has shots")[..=place].rotate_right(1);
        list["shots"][0]["chosen"] = serde_json::json!(shots[0].chosen);
        let written = paths::replace(path, format!("{list:#}\n").as_bytes());
        written.map_err(|source| Error::Output { path: path.into(), source })?;
    }
    Ok(place.is_some())
}
