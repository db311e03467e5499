//! What a camera sees, from a coarse grid of rays, and so which tiles it needs.

use belvedere_renderer::{Patch, Space};
use belvedere_scene::{Camera, RayQuery, Scene};
use glam::{DVec2, DVec3};

use crate::Scheme;
use crate::panorama::PanoramaId;

/// The most pixels between two rays, which is well under a tile, and the most rays along a side.
const SPACING: f64 = 40.0;
const MAX_RAYS: f64 = 40.0;

pub struct Gaze {
    pub eye: DVec3,
    /// Unit directions, the middle first, each with the inverse of the distance to what it meets.
    rays: Vec<(DVec3, f64)>,
}

impl Gaze {
    pub fn new(scene: &Scene, camera: &Camera, size: [u32; 2]) -> Self {
        let size = DVec2::from(size.map(f64::from));
        let basis = camera.basis();
        let half = camera.half_extent(size.x / size.y);
        let steps = (size / SPACING).ceil().clamp(DVec2::splat(8.0), DVec2::splat(MAX_RAYS));
        let rows = (0..=steps.y as u32).flat_map(|y| (0..=steps.x as u32).map(move |x| DVec2::new(x.into(), y.into())));
        let mut places: Vec<DVec2> = rows.map(|place| (place / steps * 2.0 - 1.0) * half).collect();
        places.sort_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
        let cast = |place: DVec2| {
            let direction = basis * place.extend(-1.0).normalize();
            (
                direction,
                scene.cast(camera.position, direction, f64::INFINITY).map_or(0.0, |hit| 1.0 / hit.distance.max(1e-300)),
            )
        };
        Self { eye: camera.position, rays: places.into_iter().map(cast).collect() }
    }

    /// For each ray, the patch of `level` that it looks through, and whether what it meets lies outside the cube.
    pub fn patches(&self, space: Space, panorama: PanoramaId, level: u8) -> impl Iterator<Item = (Patch, bool)> {
        let offset = self.eye - panorama.center(space);
        let radius = panorama.radius(space);
        self.rays.iter().map(move |&(direction, nearness)| {
            let from_center = direction + offset * nearness;
            let is_far = from_center.abs().max_element() >= 0.9 * radius * nearness;
            (
                Patch::toward(if is_far && panorama.scheme == Scheme::Split { from_center } else { direction }, level),
                is_far,
            )
        })
    }
}
