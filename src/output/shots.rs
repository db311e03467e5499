//! shots.json.

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::renderer::SunPosition;
use crate::scene::{Camera, LeftOut, LoadOptions, Node, Scene, Warning};
use crate::{Clip, Error, Front, LightOptions, Mode, RecordedLight, Size, ViewCounts};

/// `belvedere inspect` lists them all.
const MAX_LISTED_PROXIES: usize = 20;

/// The record of one `shoot`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shots {
    /// The version of this format: [`Shots::FORMAT`].
    pub format: u32,
    /// The scene's file name.
    pub scene: String,
    /// How the scene was treated.
    pub mode: Mode,
    /// The side of an object that the studio lights, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front: Option<Front>,
    /// How it was loaded and stood up, without which the cameras would see something else. The root is never kept.
    #[serde(default, skip_serializing_if = "is_default")]
    pub loading: LoadOptions,
    /// The names of the first few nodes that were left out as collision proxies or trigger volumes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proxies: Vec<String>,
    /// Whether a map lit it, in place of the built-in light that the exposures would otherwise suit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lit_by_map: bool,
    /// The light, which `render` repeats.
    #[serde(default, skip_serializing_if = "is_default")]
    pub light: RecordedLight,
    /// The highest score first, and then any that were saved in the viewer.
    pub shots: Vec<Shot>,
    /// Shots that someone chose for another version of the model, and that do not show this one. They have no pictures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<Shot>,
    /// The turntable or the fly-through, if one was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clip: Option<Clip>,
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

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Shots {
    /// The version that this build writes and reads.
    pub const FORMAT: u32 = 1;

    pub(crate) fn check_format(path: &Path, format: Option<&serde_json::Value>) -> Result<(), Error> {
        let foreign =
            |format| format!("has format {format}, and this version reads {}; update Belvedere", Self::FORMAT);
        format
            .filter(|format| **format != Self::FORMAT)
            .map_or(Ok(()), |format| Err(Error::input(path, foreign(format))))
    }

    /// What it keeps under `loading` of a `scene` that was loaded with these `options`.
    pub(crate) fn loading_of(scene: &Scene, options: &LoadOptions) -> LoadOptions {
        let entry = scene.chosen_entry().map(str::to_owned);
        let chosen = LoadOptions { entry, up: scene.up_guess().map(|guess| guess.up), ..LoadOptions::default() };
        LoadOptions { asset_root: None, ..options.clone().or(chosen) }
    }

    /// What it keeps under `proxies`.
    pub(crate) fn proxies_of(scene: &Scene) -> Vec<String> {
        let is_proxy = |node: &&Node| node.left_out.is_some_and(|reason| reason != LeftOut::Hidden);
        scene.contents().nodes.iter().filter(is_proxy).take(MAX_LISTED_PROXIES).map(|node| node.name.clone()).collect()
    }

    /// Parses the `text` of the shots.json at `path`. `invalid` words the error for text that is no such list.
    pub(crate) fn parse(path: &Path, text: &str, invalid: impl Fn(&dyn Display) -> Error) -> Result<Self, Error> {
        let value: serde_json::Value = serde_json::from_str(text).map_err(|cause| invalid(&cause))?;
        let fields = value.as_object().ok_or_else(|| invalid(&"it is not a JSON object"))?;
        Self::check_format(path, fields.get("format"))?;
        let shots: Self = serde_json::from_str(text).map_err(|cause| invalid(&cause))?;
        let mut suns = shots.shots.iter().flat_map(|shot| &shot.pictures).map(|picture| picture.sun);
        let sun_fault = suns.find_map(|sun| LightOptions { sun, ..LightOptions::default() }.fault(false));
        match sun_fault.or(shots.light.options.fault(shots.light.environment.is_some())) {
            Some(fault) => Err(invalid(&fault)),
            None => Ok(shots),
        }
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec_pretty(self).expect("the record holds only plain data");
        json.push(b'\n');
        json
    }
}

/// A chosen view.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shot {
    /// From 0 to 1. It takes the view's composition into account.
    pub score: f32,
    /// What the scorer alone gave its tile, if the search of this run found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tile_score: Option<f32>,
    /// One for each size and format.
    pub pictures: Vec<Picture>,
    /// If someone chose it and the search did not. A batch keeps such a shot, and puts it first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Choice>,
}

/// What someone chose for a shot. It outlives the sizes that are rendered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// Who.
    pub by: Chooser,
    /// A picture takes the one whose aspect is nearest to its own.
    pub views: Vec<ChosenView>,
    /// It is a shot that the search found, and was only put first in a batch's gallery. An object's is framed afresh.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_picked: bool,
    /// The pinned camera that a person changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instead_of: Option<Camera>,
    /// While it is set aside, the dimensions of the model that it was chosen for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_for: Option<[f64; 3]>,
}

/// A camera that was chosen for pictures of one size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "as in a picture")]
pub struct ChosenView {
    pub size: Size,
    pub camera: Camera,
    /// Unless it is left to the meter.
    pub exposure: Option<f32>,
    /// Unless it is left to be chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sun: Option<SunPosition>,
}

impl Choice {
    /// A choice that replaces no pinned camera, and is not set aside.
    pub fn new(by: Chooser, views: Vec<ChosenView>) -> Self {
        Self { by, views, is_picked: false, instead_of: None, made_for: None }
    }

    /// The view for a picture of `size`.
    pub fn nearest(&self, size: Size) -> Option<&ChosenView> {
        self.views.iter().min_by(|a, b| size.mismatch(a.size).total_cmp(&size.mismatch(b.size)))
    }
}

/// Who chose a shot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chooser {
    /// It was pinned in a batch's manifest.
    Manifest,
    /// Someone edited shots.json, or saved the shot in the viewer.
    Person,
}

impl Shot {
    /// The picture whose aspect is nearest to that of `size`.
    pub fn nearest(&self, size: Size) -> Option<&Picture> {
        self.pictures.iter().min_by(|a, b| size.mismatch(a.size).total_cmp(&size.mismatch(b.size)))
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
    /// Whether the lens was shifted in place of the camera's pitch, so that verticals stay upright. The view is nearly
    /// the camera's either way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lens_shift: bool,
    /// Where the sun stood, if that was chosen for this picture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sun: Option<SunPosition>,
}
