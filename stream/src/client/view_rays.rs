//! What a camera sees, from a coarse grid of rays, and so which tiles it needs.

use belvedere_renderer::{CubeTile, RenderSpace};
use belvedere_scene::{Camera, RayQuery, Scene};
use glam::{DVec2, DVec3};

use crate::StreamingMode;
use crate::panorama::PanoramaId;

/// Pixels between two rays. It is well under a tile.
const MAX_SPACING: f64 = 40.0;
/// Steps of the grid along a side of the picture.
const MIN_STEPS: f64 = 8.0;
const MAX_STEPS: f64 = 40.0;
/// A hit beyond this fraction of the cube's radius counts as far.
const FAR_THRESHOLD: f64 = 0.9;

pub struct ViewRays {
    pub eye: DVec3,
    /// From the middle of the picture outwards.
    rays: Vec<Ray>,
}

struct Ray {
    /// Of unit length.
    direction: DVec3,
    /// To its hit, or zero if it has none.
    inverse_distance: f64,
}

/// The cube tile that a ray looks through.
#[derive(Clone, Copy)]
pub struct VisibleTile {
    pub cube_tile: CubeTile,
    /// What the ray hits lies outside the cube.
    pub is_far: bool,
}

impl ViewRays {
    pub fn new(scene: &Scene, camera: &Camera, size: [u32; 2]) -> Self {
        let size = DVec2::from(size.map(f64::from));
        let half = camera.half_extent(size.x / size.y);
        let steps = (size / MAX_SPACING).ceil().clamp(DVec2::splat(MIN_STEPS), DVec2::splat(MAX_STEPS));
        let grid = (0..=steps.y as u32).flat_map(|y| (0..=steps.x as u32).map(move |x| DVec2::new(x.into(), y.into())));
        let mut points: Vec<DVec2> = grid.map(|point| (point / steps * 2.0 - 1.0) * half).collect();
        points.sort_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));

        let basis = camera.basis();
        let cast = |point: DVec2| {
            let direction = basis * point.extend(-1.0).normalize();
            let hit = scene.cast(camera.position, direction, f64::INFINITY);
            Ray { direction, inverse_distance: hit.map_or(0.0, |hit| 1.0 / hit.distance.max(1e-300)) }
        };
        Self { eye: camera.position, rays: points.into_iter().map(cast).collect() }
    }

    /// For each ray, its cube tile at `level`.
    pub fn visible_tiles(
        &self,
        space: RenderSpace,
        panorama: PanoramaId,
        level: u8,
    ) -> impl Iterator<Item = VisibleTile> {
        let offset = self.eye - panorama.center(space);
        let radius = panorama.radius(space);
        self.rays.iter().map(move |&Ray { direction, inverse_distance }| {
            let from_center = direction + offset * inverse_distance;
            let is_far = from_center.abs().max_element() >= FAR_THRESHOLD * radius * inverse_distance;
            let is_reprojected = is_far && panorama.mode == StreamingMode::Split;
            VisibleTile {
                cube_tile: CubeTile::toward(if is_reprojected { from_center } else { direction }, level),
                is_far,
            }
        })
    }
}
