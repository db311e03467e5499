//! The user's choices about the light, and the environment that they give.

use std::ops::RangeInclusive;
use std::path::Path;

use glam::Quat;
use serde::{Deserialize, Serialize};

use crate::input::panorama;
use crate::renderer::{Daylight, Environment, SunPosition};
use crate::{Error, Front, Mode};

/// A built-in light.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LightName {
    /// Day for a world, and the studio for an object.
    Auto,
    /// A fair afternoon.
    Day,
    /// The hour before sunset.
    Golden,
    /// Even light, with only the softest shadows.
    Overcast,
    /// Moonlight, beside which lamps stand out.
    Night,
    /// A key light and soft boxes, before a grey sweep.
    Studio,
}

/// How a scene is lit, and the lens. A shots.json keeps this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LightOptions {
    /// By default, that of a shots.json, or else [`LightName::Auto`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<LightName>,
    /// Where the sun or the studio's key light stands. By default, each picture under a built-in sky chooses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sun: Option<SunPosition>,
    /// Turns the environment by this many degrees, anticlockwise as seen from above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotation: Option<f32>,
    /// An f-number in [`LightOptions::APERTURES`], for depth of field. By default, everything is sharp.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aperture: Option<f32>,
    /// Leaves out the shadow on the ground under the scene.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_shadow: bool,
    /// Adds no fill, ground, haze or bloom, and does not move the sun for each picture.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub physical: bool,
    /// The studio's backdrop is pale even behind a pale object, so that the pictures of a catalogue match.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pale_backdrop: bool,
}

impl LightOptions {
    /// The f-numbers that a lens may have.
    pub const APERTURES: RangeInclusive<f32> = 0.5..=32.0;

    /// The built-in light of a scene in this `mode`. It is never `Auto`.
    pub(crate) fn name_for(&self, mode: Mode) -> LightName {
        match (self.name.filter(|&name| name != LightName::Auto), mode) {
            (Some(name), _) => name,
            (None, Mode::World) => LightName::Day,
            (None, Mode::Object) => LightName::Studio,
        }
    }

    /// Whether they put the sun in one place for all pictures, whatever a picture's own says.
    pub(crate) fn fixes_sun(&self) -> bool {
        self.sun.is_some() || self.rotation.is_some()
    }

    /// What is wrong with them, if anything.
    pub(crate) fn fault(&self, has_map: bool) -> Option<String> {
        let is_in_sky = |sun: SunPosition| sun.azimuth.is_finite() && (0.0..=90.0).contains(&sun.elevation);
        if has_map && self.name.is_some_and(|name| name != LightName::Auto) {
            Some("an environment map replaces the built-in light; give one or the other".into())
        } else if has_map && self.sun.is_some() {
            Some(
                "an environment map has its own sun; rotate the environment to move it, or name a built-in light"
                    .into(),
            )
        } else if !self.sun.is_none_or(is_in_sky) {
            Some("the sun needs an azimuth, and an elevation from 0 to 90 degrees".into())
        } else if !self.rotation.is_none_or(f32::is_finite) {
            Some("the environment's rotation must be a number of degrees".into())
        } else if self.aperture.is_some_and(|f_number| !Self::APERTURES.contains(&f_number)) {
            Some(format!(
                "the aperture must be an f-number from {} to {}",
                Self::APERTURES.start(),
                Self::APERTURES.end()
            ))
        } else {
            None
        }
    }

    /// The light of a `map`, or else a built-in one. The studio faces the `front`.
    pub(crate) fn environment(&self, map: Option<&Path>, mode: Mode, front: Front) -> Result<Environment, Error> {
        let turn = |degrees: f32| Quat::from_rotation_y(degrees.to_radians());
        let environment = match (map, self.name_for(mode)) {
            (Some(path), _) => Environment::from_panorama(panorama::read(path)?),
            (None, LightName::Auto | LightName::Day) => Environment::outdoors(Daylight::DAY),
            (None, LightName::Golden) => Environment::outdoors(Daylight::GOLDEN),
            (None, LightName::Overcast) => Environment::outdoors(Daylight::OVERCAST),
            (None, LightName::Night) => Environment::outdoors(Daylight::NIGHT),
            (None, LightName::Studio) => Environment::studio().rotated(turn(front.yaw() as f32)),
        };
        let environment = environment.rotated(turn(self.rotation.unwrap_or(0.0)));
        Ok(match self.sun {
            Some(position) => environment.with_sun_at(position),
            None => environment,
        })
    }
}
