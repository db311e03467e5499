//! Views of a whole scene from outside, as it would stand on any of its axes, and their embeddings. A closed room
//! looks like a box in those, so there are views from within as well.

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
const INSIDE_FOV: f64 = 90.0;
const INSIDE_TILT: f64 = 10.0;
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
    rings: HashMap<(usize, Slant), Ring>,
}

impl<'a> OutsideViews<'a> {
    /// Of a scene that has been `uploaded`, in a `light` that favours no side.
    pub fn new(uploaded: &Viewfinder<'a>, scorer: &'a Scorer, light: Environment) -> Result<Self, Error> {
        let look = Look { background: Background::Color(BACKDROP), ..Look::new(light) };
        let points = uploaded.scene.subject_points(FRAMING_POINTS);
        Ok(Self { viewfinder: uploaded.relit(uploaded.scene, look)?, scorer, points, rings: HashMap::new() })
    }

    /// A ring for each of the `wanted`: round the scene as it would stand with that axis of its file up.
    pub fn rings(&mut self, wanted: &[(Up, Slant)]) -> Result<Vec<Ring>, Error> {
        let _span = tracing::info_span!("outside views").entered();
        let key = |&(up, slant): &(Up, Slant)| (up as usize, slant);
        let missing: Vec<_> = wanted.iter().copied().filter(|ring| !self.rings.contains_key(&key(ring))).collect();
        if !missing.is_empty() {
            let embeddings = self.embed(&self.tiles(&missing)?)?;
self.rings.extend(missing.iter().map(key).zip(embeddings.chunks(Front::ALL.len()).map(Vec::from)));
        }
        Ok(wanted.iter().map(|ring| self.rings[&key(ring)].clone()).collect())
    }

    /// The views in four directions from a `place` inside the scene as it would stand on `up`.
    pub fn look_round(&self, place: DVec3, up: Up) -> Result<Ring, Error> {
        let scene = self.viewfinder.scene;
        let back = scene.turn_to(up).matrix3.transpose();
        let camera = |side: Front| {
            let ahead = direction(side.yaw() + SLANT, INSIDE_TILT) * scene.subject().radius();
            Camera { position: back * place, target: back * (place + ahead), up: back * DVec3::Y, fov: INSIDE_FOV }
        };
        self.embed(&self.draw(&Front::ALL.map(camera))?)
    }

    /// The tiles of some rings, one after another.
    pub fn tiles(&self, rings: &[(Up, Slant)]) -> Result<Vec<u8>, Error> {
        self.draw(&Vec::from_iter(rings.iter().flat_map(|&(up, slant)| self.cameras(up, slant))))
    }

    fn embed(&self, tiles: &[u8]) -> Result<Vec<Vec<f32>>, Error> {
        let count = tiles.len() as u32 / (4 * self.scorer.tile_size().pow(2));
        let scores = self.scorer.score_pixels(tiles, &Vec::from_iter(0..count))?;
        Ok(scores.embeddings.chunks(scores.dimension).map(Vec::from).collect())
    }

    fn draw(&self, cameras: &[Camera]) -> Result<Vec<u8>, Error> {
let mut tiles = Vec::new();
        self.viewfinder.for_each_tile(cameras, 1.0, self.scorer.tile_size(), |_, pixels, _| {
            tiles.extend_from_slice(pixels);
            Ok(())
        })?;
        Ok(tiles)
    }

    /// The scene stays as it is, and the cameras are turned the other way.
    fn cameras(&self, up: Up, slant: Slant) -> [Camera; 4] {
        let turn = self.viewfinder.scene.turn_to(up).matrix3;
        let points: Vec<DVec3> = self.points.iter().map(|&point| turn * point).collect();
        let back = turn.transpose();
        Front::ALL.map(|side| {
            let yaw = side.yaw() + if slant == Slant::Left { -SLANT } else { SLANT };
            
            let Camera { position, target, up, fov } = frame(&points, direction(yaw, ELEVATION), FOV, 1.0, FILL);
            Camera { position: back * position, target: back * target, up: back * up, fov }
        })
    }
}

/// That of a camera which looks at the side with this `yaw`, and down by `tilt` degrees.
fn direction(yaw: f64, tilt: f64) -> DVec3 {
    DQuat::from_rotation_y(yaw.to_radians()) * DQuat::from_rotation_x(-tilt.to_radians()) * DVec3::NEG_Z
}
