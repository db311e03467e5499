//! A coarse depth picture: one ray for each cell of a camera's view.

use belvedere_scene::{Camera, Hit, RayQuery};
use glam::{DMat3, DVec2, DVec3};

use crate::parameters::probe::{MIN_SIDE, RAYS};

/// Where a ray hit.
#[derive(Clone, Copy)]
pub struct GridHit {
    pub hit: Hit,
    pub point: DVec3,
}

/// Its cells run row by row from the bottom left.
pub struct RayGrid {
    pub camera: Camera,
    pub basis: DMat3,
    pub half_extent: DVec2,
    pub columns: usize,
    pub directions: Vec<DVec3>,
    pub hits: Vec<Option<GridHit>>,
    /// The distance to what lies straight above the camera.
    pub above: Option<f64>,
    /// The same below it.
    pub below: Option<f64>,
}

impl RayGrid {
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
        let below = hits.pop().flatten().map(|hit| hit.distance);
        let above = hits.pop().flatten().map(|hit| hit.distance);
        directions.truncate(hits.len());

        let with_point = |(hit, direction): (Option<Hit>, &DVec3)| {
            hit.map(|hit| GridHit { hit, point: camera.position + direction * hit.distance })
        };
        let hits = hits.into_iter().zip(&directions).map(with_point).collect();
        Self { camera, basis, half_extent, columns, directions, hits, above, below }
    }

    /// The cells of each row.
    pub fn rows(&self) -> std::slice::Chunks<'_, Option<GridHit>> {
        self.hits.chunks(self.columns)
    }

    /// What the cell nearest to a `place` in the picture hit. That runs from -1 to 1, with +Y up.
    pub fn at(&self, place: DVec2) -> Option<&GridHit> {
        let rows = self.hits.len() / self.columns;
        let index = |place: f64, count: usize| (((place * 0.5 + 0.5) * count as f64) as usize).min(count - 1);
        self.hits[index(place.y, rows) * self.columns + index(place.x, self.columns)].as_ref()
    }

    /// A count of cells as a share of the picture.
    pub fn share(&self, cells: usize) -> f64 {
        cells as f64 / self.hits.len() as f64
    }

    /// The distances that these rising `shares` of the hits lie within, or zero if there is no hit.
    pub fn quantiles<const N: usize>(&self, shares: [f64; N]) -> [f64; N] {
        let mut distances: Vec<f64> = Vec::with_capacity(self.hits.len());
        distances.extend(self.hits.iter().flatten().map(|cell_hit| cell_hit.hit.distance));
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
