//! The user's choices about how pictures look.

use std::path::{Path, PathBuf};

use glam::{Quat, Vec3};

use crate::renderer::{Backend, Background, Environment, Exposure, Look, Panorama, Tonemap};
use crate::{Error, Front, FrontChances, Mode};

/// How to light and draw a scene.
#[derive(Clone, Debug, PartialEq)]
pub struct LookOptions {
    /// By default, chosen by the kind of device.
    pub backend: Option<Backend>,
    /// An equirectangular Radiance .hdr file, which replaces the built-in sky or studio.
    pub environment: Option<PathBuf>,
    /// What shows behind the scene.
    pub background: Background,
    /// The tone curve.
    pub tonemap: Tonemap,
    /// The exposure of lit surfaces.
    pub exposure: Exposure,
}

impl Default for LookOptions {
    fn default() -> Self {
        Self {
            backend: None,
            environment: None,
            background: Background::Environment,
            tonemap: Tonemap::Neutral,
            exposure: Exposure::Auto,
        }
    }
}

impl LookOptions {
    pub(crate) fn resolve(&self, mode: Mode, front: Option<FrontChances>) -> Result<Look, Error> {
        let yaw = front.map_or(Front::Z, FrontChances::likeliest).yaw().to_radians();
        let environment = match (&self.environment, mode) {
            (Some(path), _) => Environment::from_panorama(read_panorama(path)?),
            (None, Mode::World) => Environment::sky(),
            (None, Mode::Object) => Environment::studio().rotated(Quat::from_rotation_y(yaw as f32)),
        };
        Ok(Look { environment, background: self.background, tonemap: self.tonemap, exposure: self.exposure })
    }
}

fn read_panorama(path: &Path) -> Result<Panorama, Error> {
    let mut reader = image::ImageReader::open(path).map_err(|cause| Error::unreadable(path, cause))?;
    reader.set_format(image::ImageFormat::Hdr);
    let foreign = |cause: &dyn std::fmt::Display| {
        Error::input(
            path,
            format!("is not a usable Radiance image ({cause}); name an equirectangular .hdr file of up to 8K"),
        )
    };
    let image = reader.decode().map_err(|cause| foreign(&cause))?.into_rgb32f();
    if image.is_empty() {
        return Err(foreign(&"it has no pixels"));
    }
    Ok(Panorama::new(image.width() as usize, image.pixels().map(|pixel| Vec3::from(pixel.0)).collect()))
}
