//! A coarse closed surface round what a capture shows. It is never drawn: it is what is framed, and what rays hit.
//!
//! The splats' opacity is gathered in a grid. Small islands of dense cells are floaters, and are dropped. The rest is
//! wrapped as in Gibson, "Constrained Elastic Surface Nets" (1998).

use std::collections::HashMap;

use glam::{IVec3, Vec3, Vec4};

use super::{Splat, percentile};
use crate::{MeshData, srgb_to_linear};

/// Cells along the longest side of the grid.
const RESOLUTION: f32 = 96.0;
/// About this many splats decide where the grid lies.
const SAMPLES: usize = 50_000;
/// A capture has surroundings, such as far trees and a sky, if a tenth of its splats are this many times as far from its
/// middle as the median splat. The grid then reaches that far.
const SURROUNDINGS_DISTANCE: f32 = 4.0;
/// Otherwise it reaches this many times as far as all but the furthest hundredth, and as all but the furthest tenth,
/// whichever is less.
const OUTLIER_DISTANCES: [f32; 2] = [1.5, 4.0];
/// A cell is solid if its splats would cover this share of one of its sides.
const MIN_COVERAGE: f32 = 0.35;
/// An island with under this share of the largest one's cells is a floater.
const MIN_ISLAND_SHARE: f32 = 0.03;
/// A splat is spread over the cells within this many standard deviations.
const REACH: f32 = 2.0;
/// It is spread in so many steps to a cell, and at most in so many to each side.
const STEPS_PER_CELL: f32 = 1.25;
const MAX_STEPS: f32 = 4.0 * RESOLUTION;
/// The cells that all splats together may be spread over, and that each may in any case. A larger splat is haze.
const ALL_SPREAD_CELLS: usize = 4_000_000;
const MIN_SPREAD_CELLS: usize = 100;

struct Grid {
    /// The corner of the first cell.
    origin: Vec3,
    cell: f32,
    size: IVec3,
    /// Each cell's colour times its coverage, and its coverage.
    sums: Vec<Vec4>,
}

/// The surface of `splats`, which has no triangles if they cover nothing.
pub fn wrap<'a>(splats: impl ExactSizeIterator<Item = &'a Splat> + Clone) -> MeshData {
    let _span = tracing::info_span!("surface of splats").entered();
    let Some(mut grid) = Grid::round(splats.clone().step_by(splats.len().div_ceil(SAMPLES).max(1)).collect()) else {
        return MeshData::default();
    };
    let max_cells = (ALL_SPREAD_CELLS / splats.len()).max(MIN_SPREAD_CELLS);
    splats.for_each(|splat| grid.add(splat, max_cells));
    grid.surface(&grid.solid_cells())
}

impl Grid {
    fn round(samples: Vec<&Splat>) -> Option<Self> {
        samples.first()?;
        let quantile = |share: f32, value: &dyn Fn(&Splat) -> f32| {
            percentile(samples.iter().map(|splat| value(splat)).collect(), share)
        };
        let middle = Vec3::from([0, 1, 2].map(|axis| quantile(0.5, &|splat| splat.position[axis])));
        let distance = |share: f32| quantile(share, &|splat| splat.position.distance(middle));
        let surroundings = SURROUNDINGS_DISTANCE * distance(0.5);
        let outliers = f32::min(OUTLIER_DISTANCES[0] * distance(0.99), OUTLIER_DISTANCES[1] * distance(0.9));
        let reach = if distance(0.9) > surroundings { surroundings } else { outliers };

        let margin = REACH * quantile(0.9, &|splat| splat.scale.abs().max_element());
        let within = samples.iter().map(|splat| splat.position).filter(|position| position.distance(middle) <= reach);
        let (min, max) = within.fold((middle, middle), |(min, max), position| (min.min(position), max.max(position)));
        let cell = ((max - min).max_element() + 2.0 * margin) / RESOLUTION;
        // The outermost cells stay empty, which closes the surface.
        let margin = margin + 2.0 * cell;
        let size = ((max - min + 2.0 * margin) / cell).ceil().as_ivec3();
        cell.is_normal().then(|| Self {
            origin: min - margin,
            cell,
            size,
            sums: vec![Vec4::ZERO; size.element_product() as usize],
        })
    }

    fn index(&self, cell: IVec3) -> usize {
        (cell.x + self.size.x * (cell.y + self.size.y * cell.z)) as usize
    }

    fn is_inner(&self, cell: IVec3) -> bool {
        cell.cmpgt(IVec3::ZERO).all() && cell.cmplt(self.size - 1).all()
    }

    fn inner_cells(&self) -> impl Iterator<Item = IVec3> {
        block(IVec3::ONE, self.size - 2)
    }

    /// Spreads a `splat` over the plane of its two longest axes, in steps of under a cell.
    fn add(&mut self, splat: &Splat, max_cells: usize) {
        let mut axes = splat.axes().map(|axis| axis / self.cell);
        axes.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
        let [long, short] =
            [axes[0], axes[1]].map(|axis| (REACH * axis.length() * STEPS_PER_CELL).min(MAX_STEPS).round() as i32);
        let center = (splat.position - self.origin) / self.cell;
        if ((2 * long + 1) * (2 * short + 1)) as usize > max_cells || !self.is_inner(center.floor().as_ivec3()) {
            return;
        }
        let steps = |count: i32| (-count..=count).map(move |step| REACH * step as f32 / (count as f32 + 0.5));
        let places = || steps(long).flat_map(|along| steps(short).map(move |across| (along, across)));
        let density = |(along, across): (f32, f32)| {
            if long == 0 { 1.0 } else { (-0.5 * (along * along + across * across)).exp() }
        };
        let coverage = splat.opacity * std::f32::consts::TAU * axes[0].length() * axes[1].length();
        let sum = splat.color.saturate().extend(1.0) * coverage / places().map(density).sum::<f32>();

        for (along, across) in places() {
            let cell = (center + axes[0] * along + axes[1] * across).floor().as_ivec3();
            if self.is_inner(cell) {
                let index = self.index(cell);
                self.sums[index] += sum * density((along, across));
            }
        }
    }

    fn solid_cells(&self) -> Vec<bool> {
        // A capture that is faint all over still has a shape.
        let threshold = MIN_COVERAGE * self.sums.iter().map(|sum| sum.w).fold(0.0, f32::max).min(1.0);
        let mut is_unvisited: Vec<bool> = self.sums.iter().map(|sum| sum.w > threshold).collect();
        let mut islands: Vec<Vec<IVec3>> = Vec::new();
        for seed in self.inner_cells() {
            let mut island = Vec::from_iter(std::mem::take(&mut is_unvisited[self.index(seed)]).then_some(seed));
            let mut next = 0;
            while let Some(&cell) = island.get(next) {
                island.extend(
                    block(cell - 1, cell + 1).filter(|&near| std::mem::take(&mut is_unvisited[self.index(near)])),
                );
                next += 1;
            }
            islands.extend(Some(island).filter(|island| !island.is_empty()));
        }

        let min_cells = MIN_ISLAND_SHARE * islands.iter().map(Vec::len).max().unwrap_or(0) as f32;
        let mut is_solid = vec![false; self.sums.len()];
        let kept = islands.iter().filter(|island| island.len() as f32 >= min_cells);
        kept.flatten().for_each(|&cell| is_solid[self.index(cell)] = true);
        is_solid
    }

    /// A quad for each side of a solid cell that has none beside it.
    fn surface(&self, is_solid: &[bool]) -> MeshData {
        let is_solid = |cell: IVec3| is_solid[self.index(cell)];
        let mut mesh = MeshData::default();
        let mut vertices = HashMap::new();
        for cell in self.inner_cells().filter(|&cell| is_solid(cell)) {
            for (axis, sign) in (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]) {
                let [out, across, up] = [0, 1, 2].map(|turn| IVec3::AXES[(axis + turn) % 3]);
                if is_solid(cell + out * sign) {
                    continue;
                }
                let first = cell + out * sign.max(0);
                let quad = [first, first + across, first + across + up, first + up].map(|corner| {
                    *vertices.entry(corner).or_insert_with(|| {
                        let sum = self.sums[self.index(cell)];
                        mesh.positions.push(self.origin + relaxed(corner, is_solid) * self.cell);
                        mesh.colors.push((sum.truncate() / sum.w).map(srgb_to_linear).extend(1.0));
                        mesh.positions.len() as u32 - 1
                    })
                });
                mesh.indices
                    .extend(if sign > 0 { [0, 1, 2, 0, 2, 3] } else { [0, 2, 1, 0, 3, 2] }.map(|corner| quad[corner]));
            }
        }
        mesh
    }
}

/// The cells from `first` to `last`.
fn block(first: IVec3, last: IVec3) -> impl Iterator<Item = IVec3> {
    (first.z..=last.z)
        .flat_map(move |z| (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| IVec3::new(x, y, z))))
}

/// A `corner` of cells, moved to the middle of the surface's sides that meet there.
fn relaxed(corner: IVec3, is_solid: impl Fn(IVec3) -> bool) -> Vec3 {
    let pairs = block(corner - 1, corner).flat_map(|cell| {
        (0..3).filter(move |&axis| cell[axis] < corner[axis]).map(move |axis| (cell, cell + IVec3::AXES[axis]))
    });
    let sides = pairs.filter(|&(cell, next)| is_solid(cell) != is_solid(next));
    let sum: Vec4 = sides.map(|(cell, next)| ((cell + next + 1).as_vec3() / 2.0).extend(1.0)).sum();
    sum.truncate() / sum.w
}
