//! Views of a whole scene from outside, as it would stand on any of its axes, and their embeddings.

use std::collections::HashMap;

use glam::{DQuat, DVec3};

use crate::renderer::{Background, Environment, Look};
use crate::scene::{Camera, Up};
use crate::search::frame;
use crate::{Error, Front, Scorer, Viewfinder};

// The fitted heads know views with these figures, in degrees.
const FOV: f64 = 30.0;
const FILL: f64 = 0.92;
const ELEVATION: f64 = 20.0;
/// How far a view is turned from the side that it shows.
const SLANT: f64 = 25.0;

/// A grey that both white and black things stand out from, in linear light.
const BACKDROP: glam::Vec3 = glam::Vec3::new(0.30, 0.33, 0.38);
/// Vertices that the views are framed by.
const FRAMING_POINTS: usize = 3000;

/// Which of the two three-quarter views of a side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "as the camera stands")]
pub enum Slant {
    Left,
    Right,
}

/// The embeddings of a view of each side of [`Front::ALL`].
pub type Ring = Vec<Vec<f32>>;

/// Draws and embeds each ring of views once.
pub struct OutsideViews<'a> {
    viewfinder: Viewfinder<'a>,
    scorer: &'a Scorer,
    points: Vec<DVec3>,
    rings: HashMap<(Up, Slant), Ring>,
}

impl<'a> OutsideViews<'a> {
    /// Of a scene that has been `uploaded`, in a `light` that favours no side.
    pub fn new(uploaded: &Viewfinder<'a>, scorer: &'a Scorer, light: Environment) -> Result<Self, Error> {
        let look = Look { background: Background::Color(BACKDROP), ..Look::new(light) };
        let points = uploaded.scene.subject_points(FRAMING_POINTS);
        let renderer = uploaded.renderer.relit(uploaded.scene, look)?;
        let viewfinder = Viewfinder { renderer, warnings: Vec::new(), ..*uploaded };
        Ok(Self { viewfinder, scorer, points, rings: HashMap::new() })
    }

    /// A ring for each of the `wanted`: round the scene as it would stand with that axis of its file up.
    pub fn rings(&mut self, wanted: &[(Up, Slant)]) -> Result<Vec<Ring>, Error> {
        let _span = tracing::info_span!("outside views").entered();
        let missing: Vec<_> = wanted.iter().copied().filter(|ring| !self.rings.contains_key(ring)).collect();
        if !missing.is_empty() {
            let count = (missing.len() * Front::ALL.len()) as u32;
            let scores = self.scorer.score_pixels(&self.tiles(&missing)?, &Vec::from_iter(0..count))?;
            let embeddings: Vec<Vec<f32>> = scores.embeddings.chunks(scores.dimension).map(Vec::from).collect();
            self.rings.extend(missing.into_iter().zip(embeddings.chunks(Front::ALL.len()).map(Vec::from)));
        }
        Ok(wanted.iter().map(|ring| self.rings[ring].clone()).collect())
    }

    /// The tiles of some rings, one after another.
    pub fn tiles(&self, rings: &[(Up, Slant)]) -> Result<Vec<u8>, Error> {
        let cameras: Vec<Camera> = rings.iter().flat_map(|&(up, slant)| self.cameras(up, slant)).collect();
        let mut tiles = Vec::new();
        self.viewfinder.for_each_tile(&cameras, 1.0, self.scorer.tile_size(), |_, pixels, _| {
            tiles.extend_from_slice(pixels);
            Ok(())
        })?;
        Ok(tiles)
    }

    /// The share of what a ring's views show that is smeared splats.
    pub fn smeared_share(&self) -> Result<f32, Error> {
        let (mut smeared, mut covered) = (0.0, 0.0);
        self.viewfinder.for_each_tile(
            &self.cameras(Up::Y, Slant::Left),
            1.0,
            self.scorer.tile_size(),
            |_, _, statistics| {
                smeared += statistics.near;
                covered += statistics.coverage;
                Ok(())
            },
        )?;
        Ok(smeared / f32::max(covered, f32::MIN_POSITIVE))
    }

    /// The scene stays as it is, and the cameras are turned the other way.
    fn cameras(&self, up: Up, slant: Slant) -> [Camera; 4] {
        let turn = self.viewfinder.scene.turn_to(up).matrix3;
        let points: Vec<DVec3> = self.points.iter().map(|&point| turn * point).collect();
        Front::ALL.map(|side| {
            let yaw = side.yaw() + if slant == Slant::Left { -SLANT } else { SLANT };
            let pose = DQuat::from_rotation_y(yaw.to_radians()) * DQuat::from_rotation_x(-ELEVATION.to_radians());
            frame(&points, pose * DVec3::NEG_Z, FOV, 1.0, FILL).rotated(turn.transpose())
        })
    }
}
