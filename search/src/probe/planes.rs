//! Which cells of a grid lie in one plane.

use glam::{BVec4A, Vec4};

use super::ray_grid::RayGrid;
use crate::parameters::probe::{COPLANAR_COSINE, COPLANAR_GAP, PLANE_SEED_STRIDE};

const LANES: usize = 4;

/// The cells' planes, a column for each number, so that four are compared at a time. A miss is all zeros, and so is
/// coplanar with nothing.
pub struct Planes {
    /// The normal, the point relative to the camera, and the allowed gap. Zeros pad each to whole vectors.
    fields: [Vec<f32>; 7],
    is_hit: Vec<bool>,
    columns: usize,
}

/// The fields of four cells.
type Cells = [Vec4; 7];

fn coplanar(a: &Cells, b: &Cells) -> BVec4A {
    let [normal_x, normal_y, normal_z, x, y, z, max_gap] = *a;
    let cosine = normal_x * b[0] + normal_y * b[1] + normal_z * b[2];
    let gap = normal_x * (b[3] - x) + normal_y * (b[4] - y) + normal_z * (b[5] - z);
    cosine.cmpgt(Vec4::splat(COPLANAR_COSINE)) & gap.abs().cmplt(max_gap)
}

impl Planes {
    /// Lengths are in `unit`s, which keeps them within f32 at any scale.
    pub fn new(grid: &RayGrid, unit: f64) -> Self {
        let mut fields = std::array::from_fn(|_| vec![0.0; grid.hits.len() + LANES]);
        for (cell, (cell_hit, direction)) in grid.hits.iter().zip(&grid.directions).enumerate() {
            let Some(cell_hit) = cell_hit else { continue };
            let normal = cell_hit.hit.normal.as_vec3();
            let distance = (cell_hit.hit.distance / unit) as f32;
            let point = direction.as_vec3() * distance;
            let values = [normal.x, normal.y, normal.z, point.x, point.y, point.z, COPLANAR_GAP * distance];
            fields.iter_mut().zip(values).for_each(|(field, value): (&mut Vec<f32>, _)| field[cell] = value);
        }
        Self { fields, is_hit: grid.hits.iter().map(Option::is_some).collect(), columns: grid.columns }
    }

    fn four_from(&self, cell: usize) -> Cells {
        self.fields.each_ref().map(|field| Vec4::from_slice(&field[cell..]))
    }

    /// How many pairs of neighbours differ in plane, or in whether they hit anything.
    pub fn edges(&self) -> usize {
        let mut edges = 0;
        for step in [1, self.columns] {
            for first in (step..self.is_hit.len()).step_by(LANES) {
                let same = coplanar(&self.four_from(first), &self.four_from(first - step)).bitmask();
                for cell in first..self.is_hit.len().min(first + LANES) {
                    let are_neighbours = step > 1 || cell % self.columns > 0;
                    let differs = (self.is_hit[cell] | self.is_hit[cell - step]) & (same >> (cell - first) & 1 == 0);
                    edges += usize::from(are_neighbours & differs);
                }
            }
        }
        edges
    }

    /// The most cells in one plane.
    pub fn largest(&self) -> usize {
        let all: Vec<Cells> = (0..self.is_hit.len()).step_by(LANES).map(|cell| self.four_from(cell)).collect();
        let size = |seed: usize| {
            let seed = self.fields.each_ref().map(|field| Vec4::splat(field[seed]));
            let ones = |cells| Vec4::select(coplanar(&seed, cells), Vec4::ONE, Vec4::ZERO);
            all.iter().map(ones).sum::<Vec4>().element_sum() as usize
        };
        (0..self.is_hit.len()).filter(|&cell| self.is_hit[cell]).step_by(PLANE_SEED_STRIDE).map(size).max().unwrap_or(0)
    }
}
