//! clip.json: all that is needed to draw a clip again.

use std::path::Path;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::renderer::SunPosition;
use crate::scene::{Camera, LoadOptions};
use crate::{Error, Front, LightOptions, Mode, RecordedLight, Shots, Size};

/// The most frames a second.
pub const MAX_FPS: u32 = 60;

/// A clip, as shots.json names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clip {
    /// Its name in the folder, for each format.
    pub files: Vec<String>,
    /// The name of the file with its cameras, which `render` takes.
    pub path: String,
    /// Its width and height.
    pub size: Size,
    /// Frames a second.
    pub fps: u32,
    /// How many frames it has.
    pub frames: usize,
}

/// The content of clip.json. The keys that shots.json has too mean the same.
#[derive(Serialize, Deserialize)]
pub struct ClipRecord {
    pub format: u32,
    pub scene: String,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front: Option<Front>,
    #[serde(default)]
    pub loading: LoadOptions,
    #[serde(default)]
    pub light: RecordedLight,
    #[serde(flatten)]
    pub path: ClipPath,
}

/// A clip's frames.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClipPath {
    pub size: Size,
    pub fps: u32,
    /// Where the sun stands throughout, if that was chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sun: Option<SunPosition>,
    /// In stops. A world has none, since its meter follows the camera.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<f32>,
    /// Two corners of the box round an animation's poses, whose bottom is the ground.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<[DVec3; 2]>,
    pub frames: Vec<ClipFrame>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ClipFrame {
    pub camera: Camera,
    /// It does not follow from the frame before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// The moment of the animation that it shows, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
}

impl ClipRecord {
    /// For the clip of these `shots`.
    pub fn new(shots: &Shots, path: ClipPath) -> Self {
        let Shots { format, scene, mode, front, loading, light, .. } = shots.clone();
        Self { format, scene, mode, front, loading, light, path }
    }

    pub fn parse(path: &Path, text: &str, fields: &serde_json::Map<String, serde_json::Value>) -> Result<Self, Error> {
        let invalid = |cause: String| Error::input(path, format!("is not a usable clip.json ({cause}); mend it"));
        Shots::check_format(path, fields.get("format"))?;
        let record: Self = serde_json::from_str(text).map_err(|cause| invalid(cause.to_string()))?;
        record.fault().map_or(Ok(record), |fault| Err(invalid(fault)))
    }

    fn fault(&self) -> Option<String> {
        let ClipPath { fps, sun, subject, ref frames, .. } = self.path;
        if !(1..=MAX_FPS).contains(&fps) {
            Some(format!("its fps must be from 1 to {MAX_FPS}"))
        } else if subject.is_some_and(|[min, max]| !min.cmple(max).all() || !min.distance(max).is_normal()) {
            Some("its subject must be the lower and the upper corner of a box".into())
        } else if frames.iter().any(|frame| frame.time.is_some_and(|time| time < 0.0)) {
            Some("a frame's time cannot be negative".into())
        } else {
            let sun_fault = LightOptions { sun, ..LightOptions::default() }.fault(false);
            sun_fault.or(self.light.options.fault(self.light.environment.is_some()))
        }
    }

    /// With a line for each frame.
    pub fn to_json(&self) -> Vec<u8> {
        let json = serde_json::to_string(self).expect("the record holds only plain data");
        // Within text, the quotes would be escaped.
        (json.replace(r#"{"camera":"#, "\n{\"camera\":") + "\n").into_bytes()
    }
}
