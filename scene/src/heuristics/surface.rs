//! Points that are spread over the surfaces of a scene.

use glam::DVec3;

use super::subject::sample_primitives;
use crate::tables::Tables;
use crate::{Bounds, Topology};

/// Cells along each side of the grid of summits.
const SUMMIT_CELLS: usize = 10;
/// The steps of a sequence that covers the unit square evenly: the inverse powers of the plastic number.
const SQUARE_STEPS: [f64; 2] = [0.754_877_666, 0.569_840_291];

/// A point on a surface.
#[derive(Clone, Copy)]
pub struct SurfacePoint {
    pub position: DVec3,
    /// Of unit length, or zero on a line or a point.
    pub normal: DVec3,
}

/// The points that tell a search what a scene shows. See [`crate::RayQuery`].
#[derive(Clone, Debug)]
pub struct Landmarks {
    pub detail_points: Vec<DVec3>,
    pub summits: Vec<DVec3>,
}

/// What a primitive's share of the points goes by.
#[derive(Clone, Copy)]
pub enum Density {
    /// Its area.
    Area,
    /// The root of its area. That favours finely modelled parts over plain ground, yet one dense ornament cannot take
    /// all the points.
    Detail,
}

/// How many points are wanted, and among how many primitives at most.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub points: usize,
    pub primitives: usize,
}

/// Points on those primitives of `instances` that lie `within` a box. They are the same every time.
pub fn points(
    tables: &Tables,
    instances: &[usize],
    within: Bounds,
    density: Density,
    sampling: Sampling,
) -> Vec<SurfacePoint> {
    let is_inside = |corners: &[DVec3; 3]| corners.iter().all(|&corner| within.contains(corner));
    let primitives: Vec<[DVec3; 3]> =
        sample_primitives(tables, instances, sampling.primitives).filter(is_inside).collect();
    let has_triangles = instances.iter().any(|&instance| tables.mesh_of(instance).topology == Topology::Triangles);

    // Lengths are in radii, so that no area overflows.
    let scale = within.radius().recip();
    let scaled_normal = |[a, b, c]: [DVec3; 3]| ((b - a) * scale).cross((c - a) * scale);
    let weight = |corners: [DVec3; 3]| match density {
        _ if !has_triangles => 1.0,
        Density::Area => scaled_normal(corners).length(),
        Density::Detail => scaled_normal(corners).length().sqrt(),
    };
    let spacing = primitives.iter().copied().map(weight).sum::<f64>() / sampling.points as f64;

    let mut points = Vec::with_capacity(sampling.points);
    let mut passed = 0.0;
    for [a, b, c] in primitives {
        passed += weight([a, b, c]);
        while (points.len() as f64 + 0.5) * spacing < passed {
            let [u, v] = SQUARE_STEPS.map(|step| (step * (points.len() + 1) as f64).fract());
            let [u, v] = if u + v > 1.0 { [1.0 - u, 1.0 - v] } else { [u, v] };
            let normal = scaled_normal([a, b, c]).normalize_or_zero();
            points.push(SurfacePoint { position: a + (b - a) * u + (c - a) * v, normal });
        }
    }
    points
}

/// The highest of the `vertices` over each cell of a grid on the footprint of `bounds`.
pub fn summits(vertices: &[DVec3], bounds: Bounds) -> Vec<DVec3> {
    let mut highest: Vec<Option<DVec3>> = vec![None; SUMMIT_CELLS * SUMMIT_CELLS];
    for &vertex in vertices {
        let place = (vertex - bounds.min) / bounds.size() * SUMMIT_CELLS as f64;
        let [column, row] = [place.x, place.z].map(|place| (place as usize).min(SUMMIT_CELLS - 1));
        let cell = &mut highest[row * SUMMIT_CELLS + column];
        *cell = cell.filter(|top| top.y >= vertex.y).or(Some(vertex));
    }
    highest.into_iter().flatten().collect()
}
