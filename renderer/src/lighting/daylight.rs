//! The built-in skies: their light, and how they look behind a scene.

use belvedere_shaders::SkyRecord;
use glam::Vec3;

use super::color::smoothstep;
use super::panorama::Panorama;
use super::sun::{Sun, SunPosition};

/// A time of day, or a weather.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Daylight {
    /// Its direction is that of tiles, and of pictures that do not choose their own.
    pub(crate) sun: Sun,
    /// Those that a picture may choose from, in degrees.
    pub(crate) sun_elevations: &'static [f32],
    /// The radiance that lights a picture: from overhead, from the horizon and from the ground.
    radiance: [Vec3; 3],
    /// The display colours that show in the same three places.
    colors: [Vec3; 3],
    /// That which shows straight down where there is no ground.
    nadir: Vec3,
    glow: Vec3,
    cloud_cover: f32,
    /// The exposure that suits it, in stops.
    pub(crate) exposure: f32,
    /// The meter leaves its pictures this many stops darker than others.
    pub(crate) underexposure: f32,
}

impl Daylight {
    /// A fair afternoon.
    pub const DAY: Self = Self {
        sun: Sun {
            direction: Vec3::new(-0.519_870, 0.699_825, 0.489_878),
            color: Vec3::new(3.866_667, 3.493_333, 2.933_333),
            spread: 0.014,
        },
        sun_elevations: &[33.0, 42.0, 51.0],
        radiance: [Vec3::new(0.23, 0.31, 0.49), Vec3::new(0.43, 0.47, 0.52), Vec3::new(0.30, 0.28, 0.25)],
        colors: [Vec3::new(0.10, 0.29, 0.74), Vec3::new(0.74, 0.82, 0.90), Vec3::new(0.51, 0.615, 0.715)],
        nadir: Vec3::new(0.27, 0.38, 0.54),
        glow: Vec3::new(0.34, 0.27, 0.14),
        cloud_cover: 0.36,
        exposure: 0.0,
        underexposure: 0.0,
    };

    /// The hour before sunset.
    pub const GOLDEN: Self = Self {
        sun: Sun { direction: Vec3::new(-0.703, 0.259, 0.662), color: Vec3::new(5.4, 3.2, 1.45), spread: 0.016 },
        sun_elevations: &[11.0, 17.0],
        radiance: [Vec3::new(0.22, 0.29, 0.50), Vec3::new(0.62, 0.45, 0.36), Vec3::new(0.22, 0.17, 0.14)],
        colors: [Vec3::new(0.14, 0.24, 0.52), Vec3::new(0.93, 0.64, 0.40), Vec3::new(0.55, 0.42, 0.35)],
        nadir: Vec3::new(0.34, 0.30, 0.38),
        glow: Vec3::new(0.60, 0.33, 0.10),
        cloud_cover: 0.36,
        exposure: 0.2,
        underexposure: 0.15,
    };

    /// Even light, with only the softest shadows.
    pub const OVERCAST: Self = Self {
        sun: Sun { direction: Vec3::new(-0.364, 0.866, 0.343), color: Vec3::new(0.8, 0.8, 0.78), spread: 0.4 },
        sun_elevations: &[60.0],
        radiance: [Vec3::new(0.88, 0.91, 0.96), Vec3::new(0.50, 0.52, 0.55), Vec3::new(0.22, 0.22, 0.21)],
        colors: [Vec3::new(0.46, 0.50, 0.56), Vec3::new(0.70, 0.72, 0.75), Vec3::new(0.50, 0.51, 0.52)],
        nadir: Vec3::new(0.40, 0.43, 0.47),
        glow: Vec3::splat(0.06),
        cloud_cover: 0.85,
        exposure: 0.0,
        underexposure: 0.0,
    };

    /// Moonlight, beside which a scene's lamps and all that glows stand out.
    pub const NIGHT: Self = Self {
        sun: Sun { direction: Vec3::new(-0.558, 0.643, 0.525), color: Vec3::new(0.20, 0.30, 0.52), spread: 0.014 },
        sun_elevations: &[30.0, 45.0],
        radiance: [Vec3::new(0.016, 0.028, 0.070), Vec3::new(0.032, 0.048, 0.090), Vec3::new(0.012, 0.016, 0.028)],
        colors: [Vec3::new(0.003, 0.007, 0.026), Vec3::new(0.026, 0.045, 0.100), Vec3::new(0.014, 0.022, 0.046)],
        nadir: Vec3::new(0.008, 0.014, 0.036),
        glow: Vec3::new(0.020, 0.028, 0.045),
        cloud_cover: 0.25,
        exposure: 2.2,
        underexposure: 1.3,
    };

    /// The light of a final picture. It is the same all round, so that each picture may put the sun where it likes.
    pub(crate) fn panorama(&self) -> Panorama {
        let [overhead, horizon, ground] = self.radiance;
        Panorama::from_fn(128, |direction| {
            ground.lerp(horizon.lerp(overhead, direction.y.max(0.0).sqrt()), smoothstep(-0.12, 0.02, direction.y))
        })
    }

    /// With no haze.
    pub(crate) fn record(&self) -> SkyRecord {
        let [zenith, horizon, ground] = self.colors.map(Vec3::into);
        SkyRecord {
            zenith,
            horizon,
            ground,
            glow: self.glow.into(),
            cloud_cover: self.cloud_cover,
            ..SkyRecord::default()
        }
    }

    /// With more sky under the horizon, in place of the ground.
    pub(crate) fn groundless_record(&self) -> SkyRecord {
        SkyRecord { ground: self.nadir.into(), ..self.record() }
    }

    /// The places from which a picture may choose.
    pub(crate) fn sun_positions(&self) -> impl Iterator<Item = SunPosition> {
        const AZIMUTH_STEP: usize = 20;
        let round = |&elevation: &f32| {
            (0..360_u16).step_by(AZIMUTH_STEP).map(move |azimuth| SunPosition { azimuth: azimuth.into(), elevation })
        };
        self.sun_elevations.iter().flat_map(round)
    }
}
