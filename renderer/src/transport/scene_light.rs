//! What the light of every final picture of a scene starts from.

use belvedere_scene::{Light, Ray, Scene, visibility};
use belvedere_shaders::LightRecord;
use glam::Vec3;
use rayon::prelude::*;

use super::emitters::Emitters;
use super::rays::{Obstacles, Occluder, Rays, occluders};
use super::sky::Sky;
use super::surface::Paint;
use crate::lighting::lights;
use crate::lighting::sequence::{Sequence, on_disc};
use crate::{Environment, Look, RenderSpace};

/// The rays that look for a bulb round a lamp, and the share of them that must find it.
const BULB_RAYS: u32 = 24;
const BULB_SHARE: f32 = 0.7;
/// A bulb's greatest radius in render units: one that glows, and any other, which is known only by being closed.
const GLOWING_BULB: f32 = 0.05;
const PLAIN_BULB: f32 = 0.012;
/// What lies within this many of its radii is taken for part of it.
const BULB_MARGIN: f32 = 1.3;

pub struct SceneLight {
    pub revision: u64,
    pub environment: Environment,
    pub sky: Sky,
    pub occluders: Vec<Occluder>,
    pub emitters: Emitters,
    pub lamps: Vec<LightRecord>,
    /// It has a sky dome or the like, which shows in place of ours.
    pub has_own_sky: bool,
}

impl SceneLight {
    pub fn new(scene: &Scene, look: &Look, lights: &[Light]) -> Self {
        let _span = tracing::info_span!("scene light").entered();
        let environment = look.environment.for_pictures();
        let occluders = occluders(scene);
        let obstacles = Obstacles::new(scene, &occluders, 0);
        let lamp = |rays: &mut Rays, light: &Light| {
            let lamp = lights::record(light, RenderSpace::of(scene));
            let has_bulb = light.position.is_some() && !look.is_physical;
            let radius = if has_bulb { bulb_radius(scene, rays, lamp.position.into()) } else { 0.0 };
            LightRecord { clearance: radius * BULB_MARGIN, ..lamp }
        };
        Self {
            revision: scene.revision(),
            has_own_sky: scene.instances().masks().iter().any(|mask| mask & visibility::ALL == visibility::CAMERA),
            sky: Sky::new(&environment.panorama),
            environment,
            emitters: Emitters::new(scene, &occluders),
            lamps: lights.par_iter().map_init(|| obstacles.rays(), lamp).collect(),
            occluders,
        }
    }

    /// The radiance that the exposure which suits the environment shows as white.
    pub fn white(&self) -> f32 {
        (-self.environment.exposure).exp2()
    }
}

/// Real-time lamps cast no shadows, so authors put them inside their bulbs. Zero for one that is not.
fn bulb_radius(scene: &Scene, rays: &mut Rays, origin: Vec3) -> f32 {
    let bulb = |index: u32| {
        let pair = Sequence::new(index).pair();
        let height = 1.0 - 2.0 * pair.x;
        let direction = on_disc(Vec3::Y, pair.with_x(1.0 - height * height)) + Vec3::Y * height;
        let crossing = rays.bounce(Ray { origin, direction, max_distance: GLOWING_BULB })?;
        let paint = Paint::at(scene, &crossing);
        let glows = paint.is_unlit() || paint.material.emissive != Vec3::ZERO;
        (glows || crossing.distance < PLAIN_BULB && crossing.front.dot(direction) > 0.0).then_some(crossing.distance)
    };
    let distances = Vec::from_iter((0..BULB_RAYS).filter_map(bulb));
    let is_enclosed = distances.len() as f32 >= BULB_SHARE * BULB_RAYS as f32;
    if is_enclosed { distances.into_iter().fold(0.0, f32::max) } else { 0.0 }
}
