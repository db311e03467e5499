//! The user's choices about how pictures look.

use std::path::PathBuf;

use crate::renderer::{Backend, Background, Exposure, Look, PathTracing, Tonemap};
use crate::{Error, Front, FrontChances, LightOptions, Mode};

/// How to light and draw a scene.
#[derive(Clone, Debug, PartialEq)]
pub struct LookOptions {
    /// By default, chosen by the kind of device.
    pub backend: Option<Backend>,
    /// An equirectangular .hdr or .exr file, which replaces the built-in sky or studio.
    pub environment: Option<PathBuf>,
    /// The built-in light, the sun and the lens.
    pub light: LightOptions,
    /// What shows behind the scene.
    pub background: Background,
    /// The tone curve.
    pub tonemap: Tonemap,
    /// The exposure of lit surfaces.
    pub exposure: Exposure,
    /// Has final pictures drawn by the path tracer.
    pub path_tracing: Option<PathTracing>,
}

impl Default for LookOptions {
    fn default() -> Self {
        Self {
            backend: None,
            environment: None,
            light: LightOptions::default(),
            background: Background::Environment,
            tonemap: Tonemap::Neutral,
            exposure: Exposure::Auto,
            path_tracing: None,
        }
    }
}

impl LookOptions {
    /// Fails if they contradict each other, or if one is out of its range.
    pub fn check(&self) -> Result<(), Error> {
        let samples = self.path_tracing.and_then(|tracing| tracing.samples);
        if samples.is_some_and(|samples| samples.get() > PathTracing::MAX_SAMPLES) {
            return Err(Error::Usage(format!("a pixel can have at most {} samples", PathTracing::MAX_SAMPLES)));
        }
        self.light.fault(self.environment.is_some()).map_or(Ok(()), |fault| Err(Error::Usage(fault)))
    }

    pub(crate) fn resolve(&self, mode: Mode, front: Option<FrontChances>) -> Result<Look, Error> {
        self.check()?;
        let Self { light, background, tonemap, exposure, path_tracing, .. } = *self;
        let front = front.map_or(Front::Z, FrontChances::likeliest);
        Ok(Look {
            environment: light.environment(self.environment.as_deref(), mode, front)?,
            background,
            tonemap,
            exposure,
            is_world: mode == Mode::World,
            is_physical: light.physical,
            has_ground_shadow: !light.no_shadow,
            has_pale_backdrop: light.pale_backdrop,
            aperture: light.aperture,
            path_tracing,
        })
    }
}
