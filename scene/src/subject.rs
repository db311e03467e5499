//! Bounds that a few far vertices cannot stretch.

use glam::DVec3;

use crate::{Bounds, Geometry, Instances};

/// Scenes with more primitives than this are sampled.
const SAMPLES: usize = 400_000;
/// The share of corners, at each end of each axis, that may be strays.
const TAIL: f64 = 0.02;
/// A corner is a stray when it is further from the bulk than this many times the bulk's diagonal.
const REACH: f64 = 1.5;
/// The same for a pole or a handle: a triangle that starts at the bulk and does not lie flat.
const LIMB_REACH: f64 = 15.0;

/// The primitives of the instances `seen`, in the scene's space: all, or about `most` taken evenly. A line or a point
/// repeats its last corner.
pub(crate) fn primitives<'a>(
    geometry: &'a Geometry,
    instances: &'a Instances,
    seen: &'a [usize],
    most: usize,
) -> impl Iterator<Item = [DVec3; 3]> + 'a {
    let list = |i: usize| {
        let mesh = &geometry.meshes[instances.meshes()[i] as usize];
        geometry.mesh_indices(mesh).chunks_exact(mesh.topology.corners())
    };
    let stride = seen.iter().map(|&i| list(i).len()).sum::<usize>().div_ceil(most).max(1);
    seen.iter().flat_map(move |&i| {
        let place =
            move |index: u32| instances.transforms()[i].transform_point3(geometry.positions[index as usize].as_dvec3());
        list(i).step_by(stride).map(move |corners| [0, 1, 2].map(|k| place(corners[k.min(corners.len() - 1)])))
    })
}

/// The box round the bulk of the corners and all that lie within reach of it. Counting corners, not area, is what
/// leaves out a vast ground plane: it has four.
pub(crate) fn bounds(geometry: &Geometry, instances: &Instances, seen: &[usize]) -> Bounds {
    let primitives: Vec<[DVec3; 3]> = primitives(geometry, instances, seen, SAMPLES).collect();
    let Some(last) = (primitives.len() * 3).checked_sub(1) else { return Bounds::EMPTY };
    // Even beside a plain box, two triangles may be strays.
    let tail = ((last as f64 * TAIL) as usize).max(6.min(last / 6));
    let mut bulk = Bounds::EMPTY;
    for axis in 0..3 {
        let mut values: Vec<f64> = primitives.as_flattened().iter().map(|point| point[axis]).collect();
        bulk.min[axis] = *values.select_nth_unstable_by(tail, f64::total_cmp).1;
        bulk.max[axis] = *values.select_nth_unstable_by(last - tail, f64::total_cmp).1;
    }
    let [near, far] = [REACH, LIMB_REACH].map(|reach| bulk.grown(bulk.size().length() * reach));
    let is_limb = |corners @ [a, b, c]: [DVec3; 3]| {
        let lies_flat = (b - a).cross(c - a).normalize_or_zero().y.abs() > 0.95;
        !lies_flat
            && corners.iter().any(|&point| near.contains(point))
            && corners.iter().all(|&point| far.contains(point))
    };
    let kept = |corners: [DVec3; 3]| {
        corners.into_iter().filter(move |&point| bulk.radius() == 0.0 || near.contains(point) || is_limb(corners))
    };
    Bounds::of(primitives.into_iter().flat_map(kept))
}
