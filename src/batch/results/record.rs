//! One line of results.jsonl.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use crate::batch::paths;
use crate::scene::{self, Warning};
use crate::{Error, ErrorKind, Mode, inference, renderer};

/// The last record of each id.
pub type Records = BTreeMap<String, Record>;

/// Whether an asset has pictures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum Status {
    Ok,
    #[default]
    Failed,
}

/// Why an asset has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorClass {
    /// The file is missing, or may not be read.
    Unreadable,
    /// It is not a model, or needs something that is not supported.
    Unsupported,
    /// It is empty, truncated or inconsistent.
    Damaged,
    /// A file that it needs is missing or outside its root.
    SideFile,
    /// It has nothing to show.
    Blank,
    /// It is past a stated limit.
    TooLarge,
    /// The device had no room for it, which may be another program's doing.
    Device,
    /// Its worker passed the deadline.
    Timeout,
    /// Its worker passed the limit on memory.
    Memory,
    /// Its workers died, each time that it was tried.
    Crash,
    /// Its settings do not fit it, or someone's file is in the way of its pictures.
    Settings,
    /// A line of a manifest is wrong or a folder was not listed, so there is no asset.
    Manifest,
}

/// Where an asset's time went, in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the steps of a job")]
pub struct Timings {
    pub load: f64,
    pub search: f64,
    pub pictures: f64,
    pub total: f64,
}

/// The result for one asset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The version of this format: [`Record::FORMAT`].
    pub format: u32,
    /// The manifest's id, or else the scene's path as it was first given.
    pub id: String,
    /// The scene's path, as it was given.
    pub scene: String,
    /// Whether it has pictures.
    pub status: Status,
    /// Their folder, relative to the one that holds results.jsonl.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dir: Option<String>,
    /// Their files in it, the first shot's first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<String>,
    /// The clip's files in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clip_files: Vec<String>,
    /// The cause of a failure, and its fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Its kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_class: Option<ErrorClass>,
    /// The best score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// A person should look at the pictures before they are published.
    #[serde(default)]
    pub needs_review: bool,
    /// What the user should know.
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// How the scene was treated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Triangles, lines and points, with every instance counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triangles: Option<u64>,
    /// The subject's width, height and depth, in the scene's units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dimensions: Option<[f64; 3]>,
    /// Where the time went.
    #[serde(default)]
    pub timings: Timings,
    /// When it was finished, in RFC 3339.
    #[serde(default)]
    pub finished: String,
    #[serde(default, rename = "identity")]
    pub(crate) fingerprint: Fingerprint,
    /// For a failure, the last good result: a mount may be down for a night, or a file be exported again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) before: Option<Box<Record>>,
    /// The keys that someone has added to its line.
    #[serde(flatten)]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

impl Record {
    /// The version that this build writes and reads.
    pub const FORMAT: u32 = 1;

    pub(crate) fn new(id: &str, scene: &str) -> Self {
        Self { format: Self::FORMAT, id: id.into(), scene: scene.into(), finished: now(), ..Self::default() }
    }

    pub(crate) fn failing(self, class: ErrorClass, error: impl ToString) -> Self {
        Self { error: Some(error.to_string()), error_class: Some(class), ..self }
    }

    pub(crate) fn is_asset(&self) -> bool {
        self.error_class != Some(ErrorClass::Manifest)
    }

    /// Whether it failed for a cause that says nothing about its files, so that every run tries it again.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.error_class, Some(ErrorClass::Settings | ErrorClass::Device | ErrorClass::Unreadable))
    }

    /// If it is a failure, with the last `good` result.
    pub(crate) fn after(self, good: Option<&Self>) -> Self {
        let before = good.filter(|_| self.status == Status::Failed);
        Self { before: before.map(|good| Self { extra: Default::default(), ..good.clone() }.into()), ..self }
    }

    /// The result that the asset's folder belongs to.
    pub(crate) fn last_good(&self) -> Option<&Self> {
        if self.status == Status::Ok { Some(self) } else { self.before.as_deref() }
    }

    /// The last result that says something about the asset's files.
    pub(crate) fn last_non_transient(&self) -> &Self {
        self.before.as_deref().filter(|_| self.is_transient()).unwrap_or(self)
    }

    /// When it was finished or last changed shards. Later times sort later.
    pub(crate) fn revised(&self) -> &str {
        self.finished.as_str().max(&self.fingerprint.adopted)
    }

    /// Whether it was made from `scene`, or from what that held before it changed.
    pub(crate) fn may_be_of(&self, scene: &Path) -> bool {
        !humantime::parse_rfc3339(&self.finished)
            .is_ok_and(|finished| self.fingerprint.are_other_files(scene, finished))
    }

    /// As the output folder `to` lists it, if the folder `from` lists it so. Links have been resolved in both.
    pub(crate) fn moved(&self, from: &Path, to: &Path) -> Self {
        let lead = |dir: &String| {
            paths::relative(to, &paths::resolve_from(from, Path::new(dir))).to_string_lossy().into_owned()
        };
        let before = self.before.as_ref().map(|before| before.moved(from, to).into());
        Self { dir: self.dir.as_ref().map(lead), before, ..self.clone() }
    }

    pub(crate) fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("a record holds only plain data");
        line.push(b'\n');
        line
    }
}

/// In RFC 3339.
pub fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

impl ErrorClass {
    /// `None` if the machine is to blame, and would fail the next asset too.
    pub(crate) fn of(error: &Error) -> Option<Self> {
        Some(match error {
            Error::Scene(scene::LoadError { cause, .. }) => match cause {
                scene::Error::Unreadable(_) => Self::Unreadable,
                scene::Error::NotAModel { .. } | scene::Error::Unsupported(_) => Self::Unsupported,
                scene::Error::Empty | scene::Error::Truncated { .. } | scene::Error::Damaged(_) => Self::Damaged,
                scene::Error::SideFile { .. } => Self::SideFile,
                scene::Error::NoGeometry => Self::Blank,
                scene::Error::Limit { .. } => Self::TooLarge,
                scene::Error::InvalidOption(_) => Self::Settings,
            },
            Error::Blank => Self::Blank,
            // Were these to stop the run, one huge upload would stop every later run too.
            Error::Renderer(renderer::Error::OutOfMemory | renderer::Error::Unsupported { .. })
            | Error::Inference(inference::Error::CudaOutOfMemory) => Self::Device,
            Error::Renderer(renderer::Error::Timeout(_)) => Self::Timeout,
            _ if error.kind() == ErrorKind::Machine => return None,
            _ => Self::Settings,
        })
    }
}
