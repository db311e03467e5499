//! What a result was made from, which decides whether it still stands.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::batch::paths::{self, JsonPath};
use crate::scene::{Camera, FileKind, Neighbours, limits};
use crate::{
    ClipOptions, Compression, Error, Format, LightName, LightOptions, LookOptions, Model, SearchOptions, ShootOptions,
};

/// File systems keep times to this grain or finer.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

/// Hashes, as text. An empty one equals nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprint {
    /// Relative to the scene's folder, whether they exist or not.
    side_files: Vec<JsonPath>,
    /// The same, for those that were another upload's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    withheld: Vec<JsonPath>,
    /// Of the scene and its side files.
    content: String,
    /// Of their sizes, times and inodes. While that holds, they need not be read.
    stamp: String,
    /// Of the model and the settings that the cameras depend on.
    pub search: String,
    /// Of the settings that only the pictures depend on.
    pub look: String,
    /// Of shots.json as it was written, or of the limits under which the asset failed.
    pub outcome: String,
    /// The settings of its manifest's line, with which a choice alone has it drawn again.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub line: Map<String, Value>,
    #[serde(flatten)]
    pub gallery: GalleryNotes,
    /// When its folder was copied from another shard's, in RFC 3339.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub adopted: String,
    /// Of each of the user's keys that a merge brought, as it was then.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub merged_keys: BTreeMap<String, String>,
}

/// What the gallery needs to know of an asset's folder, so that it need not read it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GalleryNotes {
    /// The [keys](super::shot_keys) of its shots.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub shots: String,
    /// Whether they have previews.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_previews: bool,
}

pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", xxh3_128(bytes.as_ref()))
}

/// A hash of what judges and lights every asset of a run.
pub fn run_hash(model: &Model, options: &ShootOptions) -> Result<u128, Error> {
    let weights = if let Model::Weights(files) = model { files.fingerprint()? } else { 0 };
    let head = options.search.prompts.head.as_ref().map(|head| head.parameters());
    let environment = options.look.environment.as_ref().map(|path| content(std::slice::from_ref(path)));
    Ok(xxh3_128(json!([weights, head, environment]).to_string().as_bytes()))
}

impl Fingerprint {
    /// With the settings alone. The device is left out, so that a run may resume on another machine.
    pub fn new(run_hash: u128, path: &Path, options: &ShootOptions, pinned: Option<Camera>) -> Self {
        let ShootOptions {
            load,
            machine: _,
            mode,
            front,
            model: _,
            search,
            time_limit,
            sizes,
            look,
            format,
            more_formats: _,
            compression,
            clip,
        } = options;
        let root =
            load.asset_root.as_ref().and_then(|root| pathdiff::diff_paths(root.canonicalize().ok()?, home(path)));
        let SearchOptions { count, prompts, region, budget, seed, strategy, views, margin, most_tiles: _, stop: _ } =
            search;
        let LookOptions { backend: _, environment: _, light, background, tonemap, exposure, path_tracing } = look;
        let mut search = json!([
            [format!("{run_hash:x} {strategy:?} {tonemap:?} {exposure:?} {time_limit:?}")],
            [root.map(JsonPath::new), load, mode, pinned],
            [count, prompts.wanted, prompts.avoid, region.map(|region| [region.min, region.max]), budget, seed],
        ]);
        let mut look = json!([sizes, format.extension(), format!("{background:?}")]);
        // Defaults add nothing, so that a new option does not outdate every stored result.
        let LightOptions { aperture, no_shadow, .. } = *light;
        let name = light.name.filter(|&name| name != LightName::Auto);
        let seen_by_scorer = LightOptions { name, aperture: None, no_shadow: false, ..*light };
        if seen_by_scorer != LightOptions::default() {
            search = json!([search, seen_by_scorer]);
        }
        if aperture.is_some() || no_shadow || path_tracing.is_some() {
            look = json!([look, aperture, no_shadow, path_tracing.map(|tracing| [tracing.samples])]);
        }
        if front.is_some() || !views.is_empty() || margin.is_some() {
            let views = Vec::from_iter(views.iter().map(|view| [view.azimuth, view.elevation]));
            search = json!([search, front, views, margin]);
        }
        let files = Vec::from_iter(options.formats().iter().map(|each| (each.extension(), each.quality(*compression))));
        // With its extension alone, a WebP is lossless.
        let unstated = if *format == Format::WebP { Compression::Lossless } else { Compression::Usual };
        if files != [(format.extension(), format.quality(unstated))] {
            look = json!([look, files]);
        }
        if clip.is_wanted() {
            let ClipOptions { formats: _, seconds, size, fps: _, animates } = clip;
            let formats = Vec::from_iter(clip.formats().iter().map(|format| format.extension()));
            look = json!([look, formats, compression.to_string(), seconds, size, clip.fps(), animates]);
        }
        Self { search: hash(search.to_string()), look: hash(look.to_string()), ..Self::default() }
    }

    /// Notes the files of a job that began at `start`. One that has changed since may not be what the job read.
    ///
    /// A job that died while loading has no `side_files` to give, and what lies beside the scene stands in for them.
    pub fn note_files(
        &mut self,
        scene: &Path,
        side_files: Option<Vec<JsonPath>>,
        start: SystemTime,
        mut neighbours: Option<&mut Neighbours>,
    ) {
        let home = home(scene);
        let side_files = side_files.unwrap_or_else(|| {
            let entries = walkdir::WalkDir::new(&home).max_depth(2).sort_by_file_name().into_iter().flatten();
            let files =
                entries.filter(|entry| entry.file_type().is_file() && FileKind::of_name(entry.path()).is_none());
            files.take(100).map(|entry| JsonPath::new(entry.into_path())).collect()
        });
        let relative = |name: &JsonPath| JsonPath::new(paths::relative(&home, &name.path()));
        let is_withheld =
            |name: &JsonPath| neighbours.as_mut().is_some_and(|known| is_foreign(scene, &beside(scene, name), known));
        (self.withheld, self.side_files) = side_files.iter().map(relative).partition(is_withheld);
        let files = self.files(scene);
        let content = content(&files);
        let (stamp, changed) = stamp(&files);
        self.content = if changed < start { content } else { String::new() };
        self.stamp = if changed + TIME_RESOLUTION < start { stamp } else { String::new() };
    }

    /// Whether the files are as they were.
    pub fn has_same_files(&self, scene: &Path) -> bool {
        let files = self.files(scene);
        !self.content.is_empty() && (self.stamp == stamp(&files).0 || self.content == content(&files))
    }

    /// Whether the files differ from those of a result that was `finished` after they last changed, which was therefore
    /// of others.
    pub fn are_other_files(&self, scene: &Path, finished: SystemTime) -> bool {
        let files = self.files(scene);
        let is_known = !self.content.is_empty() && scene.exists();
        // A side file that was deleted shows in its folder's time.
        let folders =
            files.iter().filter(|file| !file.exists()).filter_map(|file| file.ancestors().find(|above| above.exists()));
        let touched: Vec<PathBuf> = folders.map(Path::to_owned).chain(files.iter().cloned()).collect();
        is_known && stamp(&touched).1 < finished && !self.has_same_files(scene)
    }

    /// Whether the files that belong to the scene's `neighbours` are still those that were withheld from it.
    pub fn has_same_neighbours(&self, scene: &Path, neighbours: &mut Neighbours) -> bool {
        let mut is_foreign = |name: &JsonPath| is_foreign(scene, &beside(scene, name), neighbours);
        !self.side_files.iter().any(&mut is_foreign) && self.withheld.iter().all(is_foreign)
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        !self.content.is_empty() && self.content == other.content
    }

    pub fn has_same_settings(&self, other: &Self) -> bool {
        (&self.search, &self.look) == (&other.search, &other.look)
    }

    fn files(&self, scene: &Path) -> Vec<PathBuf> {
        [scene.to_owned()].into_iter().chain(self.side_files.iter().map(|name| beside(scene, name))).collect()
    }
}

fn beside(scene: &Path, name: &JsonPath) -> PathBuf {
    scene.parent().unwrap_or(scene).join(name.path())
}

fn is_foreign(scene: &Path, file: &Path, neighbours: &mut Neighbours) -> bool {
    file.canonicalize().is_ok_and(|file| neighbours.belongs_to_other_upload(&paths::locate(scene), &file))
}

/// The scene's folder, with links resolved.
fn home(scene: &Path) -> PathBuf {
    scene.parent().and_then(|folder| Path::new(".").join(folder).canonicalize().ok()).unwrap_or_default()
}

/// Also gives the time of the latest change.
fn stamp(files: &[PathBuf]) -> (String, SystemTime) {
    let describe = |path: &PathBuf| {
        let found = path.metadata().ok()?;
        Some((found.ctime(), found.ctime_nsec(), found.mtime(), found.len(), found.ino()))
    };
    let stamps: Vec<_> = files.iter().map(describe).collect();
    let changed = stamps.iter().flatten().map(|stamp| Duration::new(stamp.0.max(0) as u64, stamp.1 as u32)).max();
    (hash(format!("{stamps:?}")), SystemTime::UNIX_EPOCH + changed.unwrap_or_default())
}

fn content(files: &[PathBuf]) -> String {
    let read = |path: &PathBuf| {
        // A pipe would block, and a file past the limit is refused whatever it holds.
        path.metadata().ok().filter(|found| found.is_file() && found.len() <= limits::FILE_BYTES.max)?;
        let mut hasher = Xxh3::new();
        io::copy(&mut File::open(path).ok()?, &mut hasher).ok().map(|_| hasher.digest128())
    };
    hash(format!("{:?}", files.iter().map(read).collect::<Vec<_>>()))
}
