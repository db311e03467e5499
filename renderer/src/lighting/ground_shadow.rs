//! The soft shadow that an object casts on the studio's floor, traced on the host.

use belvedere_scene::{RayQuery, Scene};
use glam::{DVec2, DVec3};
use rayon::prelude::*;

use crate::RenderSpace;

/// Texels along the map's side.
pub const SIDE: usize = 112;
/// Rays from each texel. Every other one goes to the soft box.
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
/// In radians. Successive rays turn by the first, and the rays of neighbouring texels by shares of the second.
const GOLDEN_ANGLE: f64 = 2.399_963;
const PHASE_TURN: f64 = 23.0;
const BLUR_KERNEL: [f64; 5] = [0.125, 0.25, 0.25, 0.25, 0.125];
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
    /// Half of the light comes from the whole room, and half from a soft box in the direction `key`.
    pub fn new(scene: &Scene, key: DVec3) -> Self {
        let bounds = scene.subject();
        let space = RenderSpace::of(scene);
        let half = bounds.size().with_y(0.0).max_element() * 0.5 + bounds.radius() * MARGIN;
        let middle = bounds.center().with_y(bounds.min.y - bounds.radius() * FLOOR_GAP);

        let traced = (0..SIDE * SIDE).into_par_iter().map(|texel| {
            let place = place_of(texel);
            darkness(scene, middle + DVec3::new(place.x, 0.0, place.y) * half, key, texel)
        });
        let traced: Vec<f64> = traced.collect();
        let blurred = blur(&blur(&traced, 1), SIDE);

        let fade_width = bounds.radius() * MARGIN * FADE_WIDTH;
        let faded = |(texel, dark): (usize, f64)| {
            let rim = ((FADE_END - place_of(texel).abs().max_element()) * half / fade_width).clamp(0.0, 1.0);
            (dark * rim * rim * (3.0 - 2.0 * rim) * 255.0).round() as u8
        };
        Self {
            place: space.point(middle).extend(half / space.unit).as_vec4().to_array(),
            texels: blurred.into_iter().enumerate().map(faded).collect(),
        }
    }
}

/// The middle of a texel, from -1 to 1.
fn place_of(texel: usize) -> DVec2 {
    (DVec2::new((texel % SIDE) as f64, (texel / SIDE) as f64) + 0.5) / SIDE as f64 * 2.0 - 1.0
}

/// The share of the light that the scene keeps from the `texel` at `origin`.
fn darkness(scene: &Scene, origin: DVec3, key: DVec3, texel: usize) -> f64 {
    let radius = scene.subject().radius();
    // Each texel of a 4x4 block takes other rays, which the blur then averages.
    let phase = (texel % 4 * 4 + (texel / SIDE + texel) % 4) as f64 / 16.0;
    let blocked = |ray: usize| {
        let angle = ray as f64 * GOLDEN_ANGLE + phase * PHASE_TURN;
        let disc = DVec2::from_angle(angle) * ((ray as f64 + phase) / RAYS as f64).sqrt();
        let sky = DVec3::new(disc.x, (1.0 - disc.length_squared()).sqrt(), disc.y);
        let soft_box = || (key + DVec3::Y * SOFT_BOX_RISE + sky * SOFT_BOX_SPREAD).normalize();
        let hit = scene.cast(origin, if ray.is_multiple_of(2) { sky } else { soft_box() }, radius * 2.0);
        hit.map_or(0.0, |hit| 1.0 / (1.0 + (hit.distance / radius * FALLOFF).powi(2)))
    };
    (0..RAYS).map(blocked).sum::<f64>() / RAYS as f64
}

/// Blurs along the axis on which texels are `stride` apart.
fn blur(map: &[f64], stride: usize) -> Vec<f64> {
    let reach = BLUR_KERNEL.len() / 2 * stride;
    let blurred = |texel: usize| {
        let at = |tap: usize| (texel + tap * stride).checked_sub(reach).and_then(|index| map.get(index));
        BLUR_KERNEL.iter().enumerate().map(|(tap, weight)| at(tap).unwrap_or(&0.0) * weight).sum()
    };
    (0..map.len()).map(blurred).collect()
}
