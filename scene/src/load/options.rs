//! The user's options for loading.

use std::path::PathBuf;

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

use crate::{Error, Up};

/// Choices that affect what is loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoadOptions {
    /// The folder that side files may come from. By default, the one that holds the scene.
    #[serde(skip)]
    pub asset_root: Option<PathBuf>,
    /// The model in a zip archive, by its path or its file name.
    pub entry: Option<String>,
    /// One of a glTF file's scenes or a 3MF file's plates, by name or by number from 0.
    pub scene: Option<String>,
    /// A variant of a glTF file's materials or of a USD stage, by name or by number from 0.
    pub variant: Option<String>,
    /// Poses the scene as an animation has it at this many seconds.
    pub time: Option<f64>,
    /// That animation, by name or by number from 0. By default, the first.
    pub animation: Option<String>,
    /// The file's axis that points up. By default, its format or its shape decides.
    pub up: Option<Up>,
    /// Nodes whose names match one of these patterns, in any letter case, are left out with all below them.
    pub hide: Vec<String>,
    /// Nodes whose names match one of these are not taken for collision proxies, and nor are those below them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub show: Vec<String>,
}

impl LoadOptions {
    /// With the choices of `other` where these make none. The root is never taken over.
    pub fn or(self, other: Self) -> Self {
        Self {
            asset_root: self.asset_root,
            entry: self.entry.or(other.entry),
            scene: self.scene.or(other.scene),
            variant: self.variant.or(other.variant),
            time: self.time.or(other.time),
            animation: self.animation.or(other.animation),
            up: self.up.or(other.up),
            hide: if self.hide.is_empty() { other.hide } else { self.hide },
            show: if self.show.is_empty() { other.show } else { self.show },
        }
    }
}

/// Patterns of names to hide or to show.
pub(super) fn patterns(patterns: &[String]) -> Result<GlobSet, Error> {
    let glob = |pattern: &String| GlobBuilder::new(pattern).case_insensitive(true).build();
    let globs: Result<Vec<_>, _> = patterns.iter().map(glob).collect();
    globs.and_then(GlobSet::new).map_err(|error| Error::InvalidOption(format!("a pattern of names is wrong: {error}")))
}
