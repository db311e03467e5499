//! The light round a scene: the built-in sky and studio, or a panorama.

use belvedere_shaders::constants::{BACKGROUND_MAP, BACKGROUND_SKY, BACKGROUND_STUDIO};
use glam::{Quat, Vec3};

use super::color::{luminance, smoothstep};
use super::daylight::Daylight;
use super::panorama::Panorama;
use super::sun::{Sun, SunPosition};

/// A map is kept at up to this width, which is more than the cube map that is made of it holds.
const MAX_MAP_WIDTH: usize = 2048;
/// A tile has no bounce light. To make up for that, its sky is about this much brighter than a final picture's, and its
/// sun this much dimmer.
const TILE_SKY_GAIN: f32 = 1.5;
const TILE_SUN_GAIN: f32 = 0.75;
/// How far a tile's meter may go under a built-in sky, and the stops that it loses at the top for each stop of underexposure.
const SKY_METER_RANGE: [f32; 2] = [-0.5, 2.2];
const UNDEREXPOSURE_WEIGHT: f32 = 1.5;

/// Light from all directions, and at most one sun.
#[derive(Clone)]
pub struct Environment {
    /// The radiance from each direction, without the sun. Under a built-in sky it lights only tiles and frames.
    pub panorama: Panorama,
    /// The sun or key light.
    pub sun: Option<Sun>,
    /// The `BACKGROUND_` kind that goes with it.
    pub(crate) backdrop: u32,
    /// The exposure that suits it, in stops.
    pub(crate) exposure: f32,
    /// How far the meter may go below and above that.
    pub(crate) meter_range: [f32; 2],
    /// If it is a built-in sky, that and the direction that its sun had at first.
    pub(crate) daylight: Option<(Daylight, Vec3)>,
    /// Its sun stands where it was told to, and not where a file's own would put it.
    pub(crate) is_sun_placed: bool,
}

impl Environment {
    /// Afternoon daylight, for worlds.
    ///
    /// Nothing blocks a tile's sky, so it also lights closed rooms. That is why it is paler than the sky that shows
    /// behind the scene, and why it is uneven: walls that face different ways must differ. The shipped heads were
    /// fitted in this light.
    pub fn sky() -> Self {
        let glow = Vec3::new(-0.8, 0.35, 0.45).normalize();
        let panorama = Panorama::from_fn(128, |direction| {
            let above = Vec3::new(0.66, 0.67, 0.68).lerp(Vec3::new(0.50, 0.58, 0.72), direction.y.max(0.0).sqrt());
            let light = Vec3::new(0.36, 0.33, 0.29).lerp(above, smoothstep(-0.12, 0.04, direction.y));
            light * (0.85 + 0.65 * direction.dot(glow).max(0.0).powi(2))
        });
        Self::under(Daylight::DAY, panorama)
    }

    /// One of the built-in skies.
    pub fn outdoors(daylight: Daylight) -> Self {
        if daylight == Daylight::DAY {
            return Self::sky();
        }
        let own = daylight.panorama();
        let panorama = Panorama::from_fn(own.width(), |direction| own.sample(direction) * TILE_SKY_GAIN);
        Self::under(daylight, panorama)
    }

    fn under(daylight: Daylight, panorama: Panorama) -> Self {
        let Sun { direction, color, .. } = daylight.sun;
        let sun = Sun { direction: direction.normalize(), color: color * TILE_SUN_GAIN, ..daylight.sun };
        Self {
            panorama,
            sun: Some(sun),
            backdrop: BACKGROUND_SKY,
            exposure: daylight.exposure,
            meter_range: [
                SKY_METER_RANGE[0] - daylight.underexposure,
                SKY_METER_RANGE[1] - UNDEREXPOSURE_WEIGHT * daylight.underexposure,
            ],
            daylight: Some((daylight, sun.direction)),
            is_sun_placed: false,
        }
    }

    /// The light of a final picture.
    pub(crate) fn for_pictures(&self) -> Self {
        let Some((daylight, _)) = self.daylight else { return self.clone() };
        let sun = self.sun.map(|sun| Sun { color: sun.color / TILE_SUN_GAIN, ..sun });
        Self { panorama: daylight.panorama(), sun, ..*self }
    }

    /// The built-in sky, if each picture may choose its sun's place: nobody has moved it.
    pub(crate) fn with_free_sun(&self) -> Option<&Daylight> {
        let (daylight, first_direction) = self.daylight.as_ref()?;
        (self.sun?.direction == *first_direction).then_some(daylight)
    }

    /// The same with its sun or key light at `position`.
    pub fn with_sun_at(self, position: SunPosition) -> Self {
        Self { sun: self.sun.map(|sun| Sun { direction: position.direction(), ..sun }), is_sun_placed: true, ..self }
    }

    /// A key light and three soft boxes in a grey room, for objects. The front of the scene is +Z.
    pub fn studio() -> Self {
        let key = Vec3::new(-0.45, 0.72, 0.53).normalize();
        let boxes = [
            (key, 0.90, Vec3::new(3.0, 2.9, 2.75)),
            (Vec3::new(0.85, 0.2, 0.5).normalize(), 0.88, Vec3::new(1.5, 1.56, 1.68)),
            (Vec3::new(0.2, 0.55, -0.8).normalize(), 0.91, Vec3::splat(2.8)),
        ];
        let panorama = Panorama::from_fn(256, |direction| {
            let room = Vec3::splat(0.24 + 0.2 * smoothstep(-0.25, 0.35, direction.y));
            let lamp = |(toward, edge, color): (Vec3, f32, Vec3)| {
                color * smoothstep(edge - 0.03, edge + 0.03, direction.dot(toward))
            };
            room + boxes.map(lamp).into_iter().sum::<Vec3>()
        });
        let sun = Sun { direction: key, color: Vec3::new(1.15, 1.11, 1.04), spread: 0.12 };
        // An object's own darkness is its look, so the meter has little room.
        Self {
            panorama,
            sun: Some(sun),
            backdrop: BACKGROUND_STUDIO,
            exposure: 0.0,
            meter_range: [-0.5, 0.7],
            daylight: None,
            is_sun_placed: false,
        }
    }

    /// A light tent, for views from all sides: it favours no axis over its opposite, and casts no shadow. The three
    /// axes get different amounts of light, so that the edges of a box show.
    pub fn light_tent() -> Self {
        // The radiance of the two lamps on each axis. The shipped heads were fitted in this light.
        const LAMPS: Vec3 = Vec3::new(0.0, 3.4, 1.5);
        const AMBIENT: f32 = 0.1;
        let panorama = Panorama::from_fn(64, |direction| {
            Vec3::splat(AMBIENT + LAMPS.dot(direction.abs().map(|cosine| smoothstep(0.8, 0.95, cosine))))
        });
        Self {
            panorama,
            sun: None,
            backdrop: BACKGROUND_STUDIO,
            exposure: 0.0,
            meter_range: [-0.5, 1.5],
            daylight: None,
            is_sun_placed: false,
        }
    }

    /// The same light after a `rotation`. The built-in backdrops do not turn.
    pub fn rotated(self, rotation: Quat) -> Self {
        if rotation == Quat::IDENTITY {
            return self;
        }
        let source = |direction: Vec3| self.panorama.sample(rotation.inverse() * direction);
        Self {
            panorama: Panorama::from_fn(self.panorama.width().max(2), source),
            sun: self.sun.map(|sun| Sun { direction: rotation * sun.direction, ..sun }),
            ..self
        }
    }

    /// A photographed or rendered environment. If it has a sun, that casts shadows.
    pub fn from_panorama(panorama: Panorama) -> Self {
        let mut panorama = panorama.reduced(MAX_MAP_WIDTH).into_owned();
        let level = luminance(panorama.irradiance()[0]).max(1e-6);
        Self {
            sun: Sun::extract(&mut panorama),
            panorama,
            backdrop: BACKGROUND_MAP,
            exposure: (0.9 / level).log2(),
            meter_range: [-1.0, 1.5],
            daylight: None,
            is_sun_placed: false,
        }
    }
}
