//! Reads the cameras that `render` is given: a JSON array of them, a shots.json or a clip.json.

use std::fmt::Display;
use std::path::Path;

use serde_json::Value;

use super::clip::record::{ClipFrame, ClipPath, ClipRecord};
use super::names::CLIP_FILE;
use super::recorded_light::EarlierLight;
use crate::input::text;
use crate::renderer::SunPosition;
use crate::scene::{Camera, LoadOptions};
use crate::{Error, Front, Mode, Picture, Shots, Size};

/// Cameras a second in a recorded path.
pub const PATH_RATE: f64 = 30.0;

/// In a path, at least this share of the cameras turn by less than this many degrees from the one before.
const SMOOTH_SHARE: f64 = 0.8;
const SMOOTH_TURN: f64 = 20.0;
const MIN_PATH_CAMERAS: usize = 4;

/// A camera, and how its shot was taken.
#[derive(Clone, Copy)]
pub struct ListedCamera {
    pub camera: Camera,
    pub exposure: Option<f32>,
    pub lens_shift: bool,
    pub sun: Option<SunPosition>,
}

impl ListedCamera {
    fn plain(camera: Camera) -> Self {
        Self { camera, exposure: None, lens_shift: false, sun: None }
    }

    fn follows(&self, before: &Self) -> bool {
        self.camera.forward().angle_between(before.camera.forward()) < SMOOTH_TURN.to_radians()
    }
}

pub struct CameraList {
    pub cameras: Vec<ListedCamera>,
    pub mode: Option<Mode>,
    pub front: Option<Front>,
    pub size: Option<Size>,
    pub loading: LoadOptions,
    pub light: Option<EarlierLight>,
    /// The rest of a clip.json.
    pub clip: Option<ClipPath>,
}

impl CameraList {
    /// Whether its cameras are the frames of one that moves.
    pub fn is_path(&self) -> bool {
        let smooth = self.cameras.windows(2).filter(|pair| pair[1].follows(&pair[0])).count();
        let is_smooth = smooth as f64 >= SMOOTH_SHARE * (self.cameras.len() as f64 - 1.0);
        self.light.is_none() && self.cameras.len() >= MIN_PATH_CAMERAS && is_smooth
    }

    /// Its cameras as the frames of a clip of this `size`. A plain list has a cut wherever it jumps.
    pub fn as_clip(&self, size: Size) -> ClipPath {
        let frame = |(index, listed): (usize, &ListedCamera)| {
            let cut = index > 0 && !listed.follows(&self.cameras[index - 1]);
            ClipFrame { camera: listed.camera, cut, time: None }
        };
        let frames = self.cameras.iter().enumerate().map(frame).collect();
        let plain = ClipPath { size, fps: PATH_RATE as u32, sun: None, exposure: None, subject: None, frames };
        ClipPath { size, ..self.clip.clone().unwrap_or(plain) }
    }

    /// Its cameras for a `scene` that was loaded without its loading flags, and so may stand on another axis.
    #[cfg(all(feature = "stream", feature = "viewer"))]
    pub fn cameras_in(&self, scene: &crate::scene::Scene) -> Vec<Camera> {
        let turn = scene.up_guess().and(self.loading.up).map(|up| scene.turn_to(up).inverse()).unwrap_or_default();
        self.cameras.iter().map(|listed| listed.camera.rotated(turn.matrix3)).collect()
    }
}

/// Of a shot's pictures, the one with the aspect nearest to that of `size` gives the camera, or else the first.
pub fn read(path: &Path, size: Option<Size>) -> Result<CameraList, Error> {
    let text = text::read(path)?;
    let invalid = |cause: String| {
        Error::input(
            path,
            format!(r#"{cause}; give a shots.json or [{{"position": [x, y, z], "target": [x, y, z]}}, ...]"#),
        )
    };
    let not_a_list = |cause: &dyn Display| invalid(format!("is not a list of cameras ({cause})"));
    let malformed = |cause: serde_json::Error| not_a_list(&cause);

    let list = match serde_json::from_str(&text).map_err(malformed)? {
        Value::Object(fields) if fields.contains_key("shots") => {
            let unusable =
                |cause: &dyn Display| Error::input(path, format!("is not a usable shots.json ({cause}); mend it"));
            from_shots(Shots::parse(path, &text, unusable)?, path, size)
        }
        Value::Object(fields) if fields.contains_key("frames") => {
            let ClipRecord { mode, front, loading, light, path: clip, .. } = ClipRecord::parse(path, &text, &fields)?;
            CameraList {
                cameras: clip.frames.iter().map(|frame| ListedCamera::plain(frame.camera)).collect(),
                mode: Some(mode),
                front,
                size: size.or(Some(clip.size)),
                loading,
                light: Some(EarlierLight::new(&light, mode, path)),
                clip: Some(clip),
            }
        }
        other => {
            let cameras: Result<Vec<Camera>, _> = match other.is_object() {
                true => serde_json::from_str(&text).map(|camera| vec![camera]),
                false => serde_json::from_str(&text),
            };
            CameraList {
                cameras: cameras.map_err(malformed)?.into_iter().map(ListedCamera::plain).collect(),
                mode: None,
                front: None,
                loading: LoadOptions::default(),
                light: None,
                clip: None,
                size,
            }
        }
    };
    match list.cameras.iter().enumerate().find_map(|(index, listed)| Some((index, listed.camera.validation_error()?))) {
        Some((index, fault)) => Err(Error::input(path, format!("camera {index} cannot be used: {fault}"))),
        None if list.cameras.is_empty() => Err(invalid("holds no camera".into())),
        None => Ok(list),
    }
}

/// The same for cameras that are to be a clip's. A shots.json stands for the clip.json beside it.
pub fn read_clip(path: &Path, size: Option<Size>) -> Result<CameraList, Error> {
    let list = read(path, size)?;
    match (list.light.is_some() && list.clip.is_none(), path.with_file_name(CLIP_FILE)) {
        (false, _) => Ok(list),
        (true, clip) if clip.is_file() => read(&clip, size),
        (true, _) => Err(Error::Usage(format!("{} has no clip; make one with `shoot --clip`", path.display()))),
    }
}

fn from_shots(shots: Shots, path: &Path, size: Option<Size>) -> CameraList {
    let size = size.or(shots.shots.iter().flat_map(|shot| &shot.pictures).next().map(|picture| picture.size));
    let nearest = |shot: &crate::Shot| {
        let Picture { camera, exposure, lens_shift, sun, .. } = *shot.nearest(size?)?;
        Some(ListedCamera { camera, exposure: Some(exposure), lens_shift, sun })
    };
    CameraList {
        cameras: shots.shots.iter().filter_map(nearest).collect(),
        mode: Some(shots.mode),
        front: shots.front,
        size,
        light: Some(EarlierLight::of(&shots, path)),
        loading: shots.loading,
        clip: None,
    }
}
