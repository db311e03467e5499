//! How a scene is lit and shown.

use glam::Vec3;

use crate::Environment;

/// What shows where there is no geometry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Background {
    /// The environment's own: a sky, a studio sweep, or the map.
    Environment,
    /// Nothing, with straight alpha. Tiles show the environment's own instead.
    Transparent,
    /// One linear colour, shown as it is.
    Color(Vec3),
}

/// The curve from exposed radiance to display colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tonemap {
    /// Khronos PBR Neutral, which keeps base colours.
    Neutral,
    /// A fit of ACES, with more contrast.
    Aces,
}

/// How bright lit surfaces are shown. Unlit ones keep their colours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exposure {
    /// Metered for each view.
    Auto,
    /// Radiance is multiplied by two to the power of this.
    Fixed(f32),
}

/// Everything about a picture but its scene and its camera.
#[derive(Clone)]
#[allow(missing_docs, reason = "the types document the fields")]
pub struct Look {
    pub environment: Environment,
    pub background: Background,
    pub tonemap: Tonemap,
    pub exposure: Exposure,
}

impl Look {
    /// The default look under `environment`.
    pub fn new(environment: Environment) -> Self {
        Self { environment, background: Background::Environment, tonemap: Tonemap::Neutral, exposure: Exposure::Auto }
    }
}
