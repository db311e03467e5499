//! A coarse depth picture: one ray for each cell of a camera's view.

use belvedere_scene::{Camera, Hit, RayQuery};
use glam::{DMat3, DVec2, DVec3};

/// Rays in a grid, whatever its aspect.
pub const RAYS: usize = 112;
/// A grid has at least this many cells along each side.
const MIN_SIDE: usize = 4;

/// Where a ray landed.
#[derive(Clone, Copy)]
pub struct Landing {
    pub hit: Hit,
    pub point: DVec3,
}

/// Its cells run row by row from the bottom left.
pub struct Grid {
    pub camera: Camera,
    pub basis: DMat3,
    pub half_extent: DVec2,
    pub columns: usize,
    pub directions: Vec<DVec3>,
    pub landings: Vec<Option<Landing>>,
    /// The distance to what lies straight above the camera.
    pub above: Option<f64>,
    pub below: Option<f64>,
}

impl Grid {
    /// For a picture whose width over its height is `aspect`.
    pub fn cast(rays: &dyn RayQuery, camera: Camera, aspect: f64) -> Self {
        let columns = (RAYS as f64 * aspect).sqrt().clamp(MIN_SIDE as f64, (RAYS / MIN_SIDE) as f64).round() as usize;
        let rows = (RAYS as f64 / columns as f64).round() as usize;
        let basis = camera.basis();
        let half_extent = camera.half_extent(aspect);
        let cell = 2.0 * half_extent / DVec2::new(columns as f64, rows as f64);
        let mut directions = Vec::with_capacity(columns * rows + 2);
        for row in 0..rows {
            let middle = basis.y_axis * ((row as f64 + 0.5) * cell.y - half_extent.y) - basis.z_axis;
            let across = |column: usize| basis.x_axis * ((column as f64 + 0.5) * cell.x - half_extent.x);
            directions.extend((0..columns).map(|column| (middle + across(column)).normalize()));
        }
        directions.extend([DVec3::Y, DVec3::NEG_Y]);

        let mut hits = rays.cast_fan(camera.position, &directions);
        let [below, above] = [(); 2].map(|()| hits.pop().flatten().map(|hit| hit.distance));
        directions.truncate(hits.len());
        let land = |(hit, direction): (Option<Hit>, &DVec3)| {
            hit.map(|hit| Landing { hit, point: camera.position + direction * hit.distance })
        };
        let landings = hits.into_iter().zip(&directions).map(land).collect();
        Self { camera, basis, half_extent, columns, directions, landings, above, below }
    }

    /// The landings of each row.
    pub fn rows(&self) -> std::slice::Chunks<'_, Option<Landing>> {
        self.landings.chunks(self.columns)
    }

    /// A count of cells as a share of the picture.
    pub fn share(&self, cells: usize) -> f64 {
        cells as f64 / self.landings.len() as f64
    }

    /// The distances that these rising `shares` of the hits lie within, or zero if there is no hit.
    pub fn quantiles<const N: usize>(&self, shares: [f64; N]) -> [f64; N] {
        let mut distances: Vec<f64> = Vec::with_capacity(self.landings.len());
        distances.extend(self.landings.iter().flatten().map(|landing| landing.hit.distance));
        let mut sorted = 0;
        shares.map(|share| match (distances.len() as f64 * share) as usize {
            rank if rank < distances.len() => {
                let start = std::mem::replace(&mut sorted, rank);
                *distances[start..].select_nth_unstable_by_key(rank - start, |distance| distance.to_bits()).1
            }
            _ => 0.0,
        })
    }
}
