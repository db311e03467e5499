//! Reads the cameras that `render` is given: a JSON array of them, or a shots.json.

use std::fmt::Display;
use std::path::Path;

use serde_json::Value;

use crate::input::text;
use crate::scene::{Camera, LoadOptions};
use crate::{Error, Mode, Shots, Size};

/// Cameras a second in a recorded path.
pub const PATH_RATE: f64 = 30.0;

pub struct CameraList {
    /// Each with the exposure that its shot had.
    pub cameras: Vec<(Camera, Option<f32>)>,
    pub mode: Option<Mode>,
    pub size: Option<Size>,
    pub loading: LoadOptions,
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
            from_shots(Shots::parse(path, &text, not_a_list)?, size)
        }
        other => {
            let cameras: Result<Vec<Camera>, _> = match other.is_object() {
                true => serde_json::from_str(&text).map(|camera| vec![camera]),
                false => serde_json::from_str(&text),
            };
            CameraList {
                cameras: cameras.map_err(malformed)?.into_iter().map(|camera| (camera, None)).collect(),
                mode: None,
                loading: LoadOptions::default(),
                size,
            }
        }
    };
    match list.cameras.iter().enumerate().find_map(|(index, (camera, _))| Some((index, camera.validation_error()?))) {
        Some((index, fault)) => Err(Error::input(path, format!("camera {index} cannot be used: {fault}"))),
        None if list.cameras.is_empty() => Err(invalid("holds no camera".into())),
        None => Ok(list),
    }
}

fn from_shots(shots: Shots, size: Option<Size>) -> CameraList {
    let size = size.or(shots.shots.iter().flat_map(|shot| &shot.pictures).next().map(|picture| picture.size));
    let nearest = |shot: &crate::Shot| {
        let picture = shot.nearest(size?)?;
        Some((picture.camera, (!shots.lit_by_map).then_some(picture.exposure)))
    };
    CameraList {
        cameras: shots.shots.iter().filter_map(nearest).collect(),
        mode: Some(shots.mode),
        size,
        loading: shots.loading,
    }
}
