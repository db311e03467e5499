//! The protocol's JSON. Its coordinates are Unity's, which are ours with X negated, as Unity's glTF importers have it.

use glam::{DQuat, DVec3, DVec4};
use serde::{Deserialize, Deserializer, Serialize};

use crate::scene::{Bounds, Camera};

/// What a server starts with, and PanoTree's client expects.
pub const DEFAULT_TILE_SIZE: u32 = 224;
/// An atlas of such tiles has 453 MB.
pub const MAX_TILE_SIZE: u32 = 2048;

const MIRROR: DVec3 = DVec3::new(-1.0, 1.0, 1.0);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Vector {
    #[serde(deserialize_with = "number")]
    x: f64,
    #[serde(deserialize_with = "number")]
    y: f64,
    #[serde(deserialize_with = "number")]
    z: f64,
}

/// Unity's server writes its bounds as text, with the decimal sign of its machine's language.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => text.replace(',', ".").parse().map_err(serde::de::Error::custom),
        other => f64::deserialize(other).map_err(serde::de::Error::custom),
    }
}

impl From<DVec3> for Vector {
    fn from(DVec3 { x, y, z }: DVec3) -> Self {
        Self { x, y, z }
    }
}

impl From<Vector> for DVec3 {
    fn from(Vector { x, y, z }: Vector) -> Self {
        Self { x, y, z }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
struct Quaternion {
    x: f64,
    y: f64,
    z: f64,
    w: f64,
}

#[derive(Serialize, Deserialize)]
pub struct WorldBox {
    bbox: Corners,
}

#[derive(Serialize, Deserialize)]
struct Corners {
    min: Vector,
    max: Vector,
}

impl From<Bounds> for WorldBox {
    fn from(bounds: Bounds) -> Self {
        let Bounds { min, max } = Bounds::of([bounds.min * MIRROR, bounds.max * MIRROR]);
        Self { bbox: Corners { min: min.into(), max: max.into() } }
    }
}

impl From<WorldBox> for Bounds {
    fn from(WorldBox { bbox }: WorldBox) -> Self {
        Self::of([bbox.min, bbox.max].map(|corner| DVec3::from(corner) * MIRROR))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RenderRequest {
    pub camera_parameters: Vec<WireCamera>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WireCamera {
    position: Vector,
    direction: Option<Vector>,
    quaternion: Option<Quaternion>,
    field_of_view: Option<f64>,
    aspect: Option<f64>,
}

impl WireCamera {
    pub fn new(camera: &Camera, aspect: f64) -> Self {
        let basis = camera.basis();
        let up = basis.y_axis * MIRROR;
        let ahead = -basis.z_axis * MIRROR;
        let [x, y, z, w] = DQuat::from_rotation_axes(up.cross(ahead), up, ahead).to_array();
        Self {
            position: (camera.position * MIRROR).into(),
            direction: Some(ahead.into()),
            quaternion: Some(Quaternion { x, y, z, w }),
            field_of_view: Some(camera.fov),
            aspect: Some(aspect),
        }
    }

    /// Our camera and its aspect, or why it cannot take a picture.
    pub fn resolve(&self) -> Result<(Camera, f64), &'static str> {
        let Quaternion { x, y, z, w } = self.quaternion.unwrap_or_default();
        let direction = DVec3::from(self.direction.unwrap_or_default()).normalize_or(DVec3::Z);
        let (ahead, up) = match DVec4::new(x, y, z, w).try_normalize().map(DQuat::from_vec4) {
            Some(turn) => (turn * DVec3::Z, turn * DVec3::Y),
            // Unity's LookRotation then takes the shortest turn from +Z.
            None if direction.with_y(0.0).length() < 1e-6 => (direction, DVec3::NEG_Z * direction.y),
            None => (direction, DVec3::Y),
        };
        let position = DVec3::from(self.position) * MIRROR;
        // Far from the origin, a unit step would be rounded.
        let target = position + ahead * MIRROR * position.length().max(1.0);
        let camera = Camera { position, target, up: up * MIRROR, fov: self.field_of_view.unwrap_or(60.0) };
        match (camera.validation_error(), self.aspect.filter(|&aspect| aspect > 0.0).unwrap_or(1.0)) {
            (Some(fault), _) => Err(fault),
            (None, aspect @ 1e-4..=1e4) => Ok((camera, aspect)),
            _ => Err("its aspect must be from 0.0001 to 10000, or 0"),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub renderer_config: RendererConfig,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RendererConfig {
    pub texture_size: u32,
}
