//! How a scene is lit and shown.

use std::num::NonZeroU32;

use glam::Vec3;

use crate::Environment;

/// What shows where there is no geometry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Background {
    /// The environment's own: a sky, a studio sweep, or the map.
    Environment,
    /// Nothing but the shadow on the ground, with straight alpha. Tiles show the environment's own instead.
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

/// Has final pictures drawn by a path tracer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathTracing {
    /// Paths for each pixel. By default, a pixel gets as many as it needs, up to a number that suits the device.
    pub samples: Option<NonZeroU32>,
}

impl PathTracing {
    /// The most samples that a pixel may be given.
    pub const MAX_SAMPLES: u32 = 4096;
}

/// Everything about a picture but its scene and its camera.
#[derive(Clone)]
pub struct Look {
    /// The light.
    pub environment: Environment,
    /// What shows behind the scene.
    pub background: Background,
    /// The tone curve.
    pub tonemap: Tonemap,
    /// The exposure of tiles and frames.
    pub exposure: Exposure,
    /// The scene is a place, so its final pictures get fill where the light does not reach, and are metered for that.
    pub is_world: bool,
    /// Final pictures show only what the environment and the scene's own lights give: no fill, ground, haze or bloom.
    pub is_physical: bool,
    /// The scene casts a shadow on the ground under it.
    pub has_ground_shadow: bool,
    /// The studio's backdrop is pale, whatever the colour of the object.
    pub has_pale_backdrop: bool,
    /// The f-number of a lens that blurs what is out of focus. The blur does not depend on the scene's scale.
    pub aperture: Option<f32>,
    /// Whether final pictures are path-traced.
    pub path_tracing: Option<PathTracing>,
}

impl Look {
    /// The default look under `environment`. Under a built-in sky, the scene is taken for a world.
    pub fn new(environment: Environment) -> Self {
        Self {
            is_world: environment.daylight.is_some(),
            environment,
            background: Background::Environment,
            tonemap: Tonemap::Neutral,
            exposure: Exposure::Auto,
            is_physical: false,
            has_ground_shadow: true,
            has_pale_backdrop: false,
            aperture: None,
            path_tracing: None,
        }
    }

    /// Whether a final picture's exposure comes from its [`crate::LightPlan`], and not from the statistics of a tile.
    pub fn meters_by_plan(&self) -> bool {
        self.is_world || self.is_physical
    }
}
