//! Measures how a model would stand with each of its axes pointing up.

use glam::{DAffine3, DVec3, UVec3};

use super::surface::{Sampling, SurfacePoint};
use crate::Bounds;

/// The points that are measured.
pub(crate) const SAMPLING: Sampling = Sampling { points: 8000, primitives: 60_000 };
/// The thickness of the base, as a fraction of the height.
const BASE_THICKNESS: f64 = 0.03;
/// A face is level if the Y of its unit normal is beyond this.
const LEVEL_NORMAL_Y: f64 = 0.98;
/// A height counts as zero within this fraction of the model's.
const ZERO_TOLERANCE: f64 = 0.01;
/// Cells along each side of the grid in which symmetry is measured.
const CELLS: u32 = 12;
/// No side of the box counts as shorter than this fraction of the longest.
const MIN_SIDE: f64 = 0.01;

/// How a model stands with one axis up. No measure depends on its scale.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stance {
    /// The side of the box round its base, as a fraction of that of its footprint.
    pub base_span: f64,
    /// The share of its surface that is level and in its base.
    pub flat_base: f64,
    /// Whether its centroid lies over the box round its base.
    pub is_balanced: bool,
    /// Whether its base lies at zero.
    pub is_grounded: bool,
    /// Whether the origin lies half way up.
    pub is_centred: bool,
    /// The height of its centroid, from 0 to 1.
    pub centroid_height: f64,
    /// The mean Y of its normals. Terrain and scans are open below, so on the whole they face up.
    pub facing_up: f64,
    /// The share of its surface that is level.
    pub level: f64,
    /// How nearly it is its own mirror image from top to bottom, from 0 to 1.
    pub mirror_symmetry: f64,
    /// How nearly it stays the same under a quarter turn about the vertical.
    pub turn_symmetry: f64,
    /// The logarithm of its height over the geometric mean of its width and depth.
    pub tallness: f64,
}

impl Stance {
    /// Of the surface `points`, once they have been rotated by `turn`.
    pub(crate) fn measure(points: &[SurfacePoint], turn: DAffine3) -> Self {
        let bounds = Bounds::of(points.iter().map(|point| turn.matrix3 * point.position));
        if !bounds.radius().is_normal() {
            return Self::default();
        }
        let size = bounds.size().max(DVec3::splat(bounds.size().max_element() * MIN_SIDE));
        let in_unit_box = |point: &SurfacePoint| SurfacePoint {
            position: (turn.matrix3 * point.position - bounds.min) / size,
            normal: turn.matrix3 * point.normal,
        };
        let points: Vec<SurfacePoint> = points.iter().map(in_unit_box).collect();

        let count = points.len() as f64;
        let is_level = |point: &&SurfacePoint| point.normal.y.abs() > LEVEL_NORMAL_Y;
        let base_points = || points.iter().filter(|point| point.position.y < BASE_THICKNESS);
        let base = Bounds::of(base_points().map(|point| point.position));
        let centroid = points.iter().map(|point| point.position).sum::<DVec3>() / count;

        let last = CELLS - 1;
        let cell = |point: &SurfacePoint| (point.position * f64::from(CELLS)).as_uvec3().min(UVec3::splat(last));
        let cells: Vec<UVec3> = points.iter().map(cell).collect();
        let squareness = size.x.min(size.z) / size.x.max(size.z);
        Self {
            base_span: (base.size().x * base.size().z).sqrt(),
            flat_base: base_points().filter(is_level).count() as f64 / count,
            is_balanced: base.contains(centroid.with_y(base.min.y)),
            is_grounded: bounds.min.y.abs() < ZERO_TOLERANCE * size.y,
            is_centred: bounds.center().y.abs() < ZERO_TOLERANCE * size.y,
            centroid_height: centroid.y,
            facing_up: points.iter().map(|point| point.normal.y).sum::<f64>() / count,
            level: points.iter().filter(is_level).count() as f64 / count,
            mirror_symmetry: overlap(&cells, |cell| cell.with_y(last - cell.y)),
            turn_symmetry: squareness * overlap(&cells, |cell| UVec3::new(cell.z, cell.y, last - cell.x)),
            tallness: (size.y / size.x.sqrt() / size.z.sqrt()).ln(),
        }
    }
}

/// The intersection of the histogram of `cells` with that of the same cells once `moved`, from 0 to 1.
fn overlap(cells: &[UVec3], moved: impl Fn(UVec3) -> UVec3) -> f64 {
    let index = |cell: UVec3| ((cell.x * CELLS + cell.y) * CELLS + cell.z) as usize;
    let mut counts = vec![[0_u32; 2]; CELLS.pow(3) as usize];
    for &cell in cells {
        counts[index(cell)][0] += 1;
        counts[index(moved(cell))][1] += 1;
    }
    f64::from(counts.iter().map(|[before, after]| before.min(after)).sum::<u32>()) / cells.len() as f64
}
