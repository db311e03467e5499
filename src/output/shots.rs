//! shots.json.

use serde::{Deserialize, Serialize};

use crate::scene::{Camera, Warning};
use crate::{Mode, Size};

/// The record of one `shoot`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shots {
    /// The version of this format: [`Shots::FORMAT`].
    pub format: u32,
    /// The scene's file name.
    pub scene: String,
    /// How the scene was treated.
    pub mode: Mode,
    /// The highest score first.
    pub shots: Vec<Shot>,
    /// The work that the search took.
    #[serde(default)]
    pub views: ViewCounts,
    /// How long the job took.
    #[serde(default)]
    pub seconds: f64,
    /// The device and the back end that drew.
    #[serde(default)]
    pub renderer: String,
    /// The model, back end and precision that scored.
    #[serde(default)]
    pub scorer: String,
    /// What the user should know.
    #[serde(default)]
    pub warnings: Vec<Warning>,
}

impl Shots {
    /// The version that this build writes and reads.
    pub const FORMAT: u32 = 1;

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec_pretty(self).expect("the record holds only plain data");
        json.push(b'\n');
        json
    }
}

/// A chosen view.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shot {
    /// From 0 to 1.
    pub score: f32,
    /// One for each size.
    pub pictures: Vec<Picture>,
    /// Who chose it, if the search did not. A batch keeps such a shot, and puts it first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Chooser>,
}

/// Who chose a shot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chooser {
    /// It was pinned in a batch's manifest.
    Manifest,
    /// Someone edited shots.json.
    Person,
}

impl Shot {
    /// The picture whose aspect is nearest to that of `size`.
    pub fn nearest(&self, size: Size) -> Option<&Picture> {
        let mismatch = |picture: &Picture| (picture.size.aspect() / size.aspect()).ln().abs();
        self.pictures.iter().min_by(|a, b| mismatch(a).total_cmp(&mismatch(b)))
    }
}

/// One file of a shot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    /// Its name in the folder.
    pub file: String,
    /// Its width and height.
    pub size: Size,
    /// The camera that took it.
    pub camera: Camera,
    /// In stops.
    pub exposure: f32,
}

/// How many views a search looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewCounts {
    /// Tiles drawn.
    pub rendered: usize,
    /// Those of them that were small, and drawn only for their statistics.
    #[serde(default)]
    pub small: usize,
    /// Tiles that the scorer saw.
    pub scored: usize,
}
