//! The shadow that a scene casts on the ground under it, traced on the host.

use belvedere_scene::{Ray, RayQuery, Scene};
use belvedere_shaders::constants::BACKGROUND_SKY;
use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;

use super::rays::{Obstacles, Rays};
use crate::lighting::blur::blur;
use crate::lighting::color::smoothstep;
use crate::lighting::sequence::{GOLDEN_ANGLE, Sequence, cosine_weighted};
use crate::{Environment, RenderSpace, Sun};

/// Texels along the map's side: in the studio, and under a sun, whose shadows are sharper.
const STUDIO_SIDE: usize = 112;
const OUTDOOR_SIDE: usize = 320;
/// Outdoors, the share of the ground's light that comes from a clear sun, and the blur of its shadow and of the sky's,
/// in texels.
const SUN_SHARE: f32 = 0.55;
const SUN_BLUR: usize = 1;
const SKY_BLUR: usize = 5;
/// The shadow fades where less than this share of the blurred texels had a say.
const MIN_WEIGHT: f32 = 0.1;
/// A sun with this spread leaves no sharp shadow.
const WIDE_SUN: f32 = 0.4;
/// Rays from each texel in the studio. Every other one goes to the soft box.
const RAYS: usize = 20;
/// How far the map reaches past the object, as a share of its radius.
const MARGIN: f64 = 0.7;
/// How far the floor lies under the object, as a share of its radius.
const FLOOR_GAP: f64 = 2e-3;
/// How much steeper than the key light the soft box stands, and how wide it is, as shares of a unit direction.
const SOFT_BOX_RISE: f64 = 0.6;
const SOFT_BOX_SPREAD: f64 = 0.45;
/// An occluder darkens half as much at the object's radius over this.
const FALLOFF: f64 = 1.6;
/// Each texel of a block with this side takes other rays, which the blur then averages.
const PHASES: usize = 4;
/// The rays of neighbouring texels turn by shares of this, in radians.
const PHASE_TURN: f64 = 23.0;
const STUDIO_BLUR: usize = 1;
/// The shadow is gone at this share of half the map, and fades over this share of the margin.
const FADE_END: f64 = 0.97;
const FADE_WIDTH: f64 = 0.8;

pub struct GroundShadow {
    /// The middle of the floor in render space, and half the map's side.
    pub place: [f32; 4],
    /// How dark the floor is, from 0 to 255, in rows along +Z. The rim is zero.
    pub texels: Vec<u8>,
}

impl GroundShadow {
    /// Texels along the side of the map for this `environment`.
    pub fn side_under(environment: &Environment) -> usize {
        if environment.backdrop == BACKGROUND_SKY { OUTDOOR_SIDE } else { STUDIO_SIDE }
    }

    /// Half of the light comes from the whole room, and half from a soft box in the direction `key`.
    pub fn in_studio(scene: &Scene, key: DVec3) -> Self {
        let _span = tracing::info_span!("ground shadow").entered();
        let floor = Floor::new(scene, STUDIO_SIDE);
        let rays = scene.accelerated(STUDIO_SIDE.pow(2) * RAYS).unwrap_or(scene);
        let fans = Vec::from_iter((0..PHASES.pow(2)).map(|phase| fan(key, phase as f64 / PHASES.pow(2) as f64)));
        let traced = (0..STUDIO_SIDE.pow(2)).into_par_iter().map(|texel| {
            let phase = texel % PHASES * PHASES + (texel / STUDIO_SIDE + texel) % PHASES;
            darkness(rays, floor.point(texel), &fans[phase]) as f32
        });
        floor.shadow(scene, blur(&traced.collect::<Vec<_>>(), STUDIO_SIDE, STUDIO_BLUR))
    }

    pub fn outdoors(obstacles: Obstacles, sun: Sun) -> Self {
        let _span = tracing::info_span!("ground shadow").entered();
        let scene = obstacles.scene;
        let floor = Floor::new(scene, OUTDOOR_SIDE);
        let texel_side = (2.0 * floor.half / OUTDOOR_SIDE as f64 / RenderSpace::of(scene).unit) as f32;
        let hidden = |rays: &mut Rays, texel: usize| {
            let origin = RenderSpace::of(scene).point(floor.point(texel)).as_vec3();
            let pair = Sequence::of_texel([texel % OUTDOOR_SIDE, texel / OUTDOOR_SIDE], 0, 1).pair();
            let cast = |direction| rays.shadow(Ray { origin, direction, max_distance: f32::MAX });
            let [(sun, _), (sky, distance)] = [sun.toward(pair), cosine_weighted(Vec3::Y, pair)].map(cast);
            // Ground that the scene lies on has no say. The blur would spread its darkness into a halo.
            if sky < 1.0 && distance < texel_side { Vec3::ZERO } else { Vec3::new(1.0 - sun, 1.0 - sky, 1.0) }
        };
        let traced: Vec<Vec3> =
            (0..OUTDOOR_SIDE.pow(2)).into_par_iter().map_init(|| obstacles.rays(), hidden).collect();
        // A wide sun casts as soft and as noisy a shadow as the sky.
        let sun_share = SUN_SHARE * (1.0 - sun.spread / WIDE_SUN).max(0.0);
        let [sharp, soft] = [SUN_BLUR, SKY_BLUR].map(|radius| blur(&traced, OUTDOOR_SIDE, radius));
        let mean = |sum: Vec3| sum / sum.z.max(MIN_WEIGHT);
        let darkness = |(sharp, soft)| mean(sharp).x * sun_share + mean(soft).y * (1.0 - sun_share);
        floor.shadow(scene, sharp.into_iter().zip(soft).map(darkness).collect())
    }
}

/// The square that a map covers, in the scene.
struct Floor {
    middle: DVec3,
    half: f64,
    side: usize,
}

impl Floor {
    fn new(scene: &Scene, side: usize) -> Self {
        let bounds = scene.subject();
        let half = bounds.size().with_y(0.0).max_element() * 0.5 + bounds.radius() * MARGIN;
        Self { middle: bounds.center().with_y(bounds.min.y - bounds.radius() * FLOOR_GAP), half, side }
    }

    /// The middle of a texel, from -1 to 1.
    fn place(&self, texel: usize) -> DVec2 {
        (DVec2::new((texel % self.side) as f64, (texel / self.side) as f64) + 0.5) / self.side as f64 * 2.0 - 1.0
    }

    fn point(&self, texel: usize) -> DVec3 {
        let place = self.place(texel) * self.half;
        self.middle + DVec3::new(place.x, 0.0, place.y)
    }

    /// Fades each texel's `darkness` out towards the rim.
    fn shadow(&self, scene: &Scene, darkness: Vec<f32>) -> GroundShadow {
        let space = RenderSpace::of(scene);
        let fade_width = scene.subject().radius() * MARGIN * FADE_WIDTH;
        let faded = |(texel, dark): (usize, f32)| {
            let rim = (FADE_END - self.place(texel).abs().max_element()) * self.half / fade_width;
            (dark * smoothstep(0.0, 1.0, rim as f32) * 255.0).round() as u8
        };
        GroundShadow {
            place: space.point(self.middle).extend(self.half / space.unit).as_vec4().to_array(),
            texels: darkness.into_iter().enumerate().map(faded).collect(),
        }
    }
}

/// The directions of a texel's rays, for a `phase` from 0 to 1.
fn fan(key: DVec3, phase: f64) -> [DVec3; RAYS] {
    std::array::from_fn(|ray| {
        let angle = ray as f64 * GOLDEN_ANGLE + phase * PHASE_TURN;
        let disc = DVec2::from_angle(angle) * ((ray as f64 + phase) / RAYS as f64).sqrt();
        let sky = DVec3::new(disc.x, (1.0 - disc.length_squared()).sqrt(), disc.y);
        if ray.is_multiple_of(2) { sky } else { (key + DVec3::Y * SOFT_BOX_RISE + sky * SOFT_BOX_SPREAD).normalize() }
    })
}

/// The share of the light that the scene keeps from `origin`.
fn darkness(rays: &dyn RayQuery, origin: DVec3, fan: &[DVec3]) -> f64 {
    let radius = rays.subject().radius();
    let near = rays.cast_fan(origin, fan).into_iter().flatten().filter(|hit| hit.distance < radius * 2.0);
    near.map(|hit| 1.0 / (1.0 + (hit.distance / radius * FALLOFF).powi(2))).sum::<f64>() / RAYS as f64
}
