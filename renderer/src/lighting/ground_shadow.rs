//! The soft shadow that an object casts on the studio's floor, traced on the host.

use belvedere_scene::{RayQuery, Scene};
use glam::{DVec2, DVec3};
use rayon::prelude::*;

use crate::RenderSpace;

/// Texels along the map's side.
pub const SIDE: usize = 112;
const RAYS: usize = 20;
/// How far the map reaches past the object, as a share of its radius.
const MARGIN: f64 = 0.7;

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
        let middle = bounds.center().with_y(bounds.min.y - bounds.radius() * 2e-3);
        let place =
            |index: usize| (DVec2::new((index % SIDE) as f64, (index / SIDE) as f64) + 0.5) / SIDE as f64 * 2.0 - 1.0;
        let darkness = |index: usize| {
            let origin = middle + DVec3::new(place(index).x, 0.0, place(index).y) * half;
            // Each texel of a 4x4 block takes other rays, which the blur then averages.
            let phase = (index % 4 * 4 + (index / SIDE + index) % 4) as f64 / 16.0;
            let blocked = |ray: usize| {
                let disc = DVec2::from_angle(ray as f64 * 2.399_963 + phase * 23.0)
                    * ((ray as f64 + phase) / RAYS as f64).sqrt();
                let sky = DVec3::new(disc.x, (1.0 - disc.length_squared()).sqrt(), disc.y);
                let direction =
                    if ray.is_multiple_of(2) { sky } else { (key + DVec3::Y * 0.6 + sky * 0.45).normalize() };
                let hit = scene.cast(origin, direction, bounds.radius() * 2.0);
                hit.map_or(0.0, |hit| 1.0 / (1.0 + (hit.distance / bounds.radius() * 1.6).powi(2)))
            };
            (0..RAYS).map(blocked).sum::<f64>() / RAYS as f64
        };
        let mut map: Vec<f64> = (0..SIDE * SIDE).into_par_iter().map(darkness).collect();
        for step in [1, SIDE] {
            let at = |index: usize, tap: usize| {
                *(index + tap * step).checked_sub(2 * step).and_then(|i| map.get(i)).unwrap_or(&0.0)
            };
            map = (0..map.len())
                .map(|index| (0..5).map(|tap| at(index, tap) * if tap % 4 == 0 { 0.125 } else { 0.25 }).sum())
                .collect();
        }
        let faded = |(index, dark): (usize, f64)| {
            let rim =
                ((0.97 - place(index).abs().max_element()) * half / (bounds.radius() * MARGIN * 0.8)).clamp(0.0, 1.0);
            (dark * rim * rim * (3.0 - 2.0 * rim) * 255.0).round() as u8
        };
        Self {
            place: space.point(middle).extend(half / space.unit).as_vec4().to_array(),
            texels: map.into_iter().enumerate().map(faded).collect(),
        }
    }
}
