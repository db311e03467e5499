//! Bounds that a few far vertices cannot stretch.

use glam::DVec3;

use crate::{Bounds, Geometry, Instances};

/// Scenes with more corners than this are sampled.
const SAMPLES: usize = 1_000_000;
/// The share of corners, at each end of each axis, that may be strays.
const TAIL: f64 = 0.02;
/// A corner is a stray when it is further from the bulk than this many times the bulk's diagonal.
const REACH: f64 = 1.5;

/// The corners of the primitives of the instances `seen`, in the scene's space: all, or about `most` taken evenly.
pub(crate) fn corners<'a>(
    geometry: &'a Geometry,
    instances: &'a Instances,
    seen: &'a [usize],
    most: usize,
) -> impl Iterator<Item = DVec3> + 'a {
    let indices = |i: usize| geometry.mesh_indices(&geometry.meshes[instances.meshes()[i] as usize]);
    let stride = seen.iter().map(|&i| indices(i).len()).sum::<usize>().div_ceil(most).max(1);
    seen.iter().flat_map(move |&i| {
        let place = move |&index: &u32| geometry.positions[index as usize].as_dvec3();
        indices(i).iter().step_by(stride).map(place).map(move |point| instances.transforms()[i].transform_point3(point))
    })
}

/// The box round the bulk of the corners and all that lie within reach of it. Counting corners, not area, is what
/// leaves out a vast ground plane: it has four.
pub(crate) fn bounds(geometry: &Geometry, instances: &Instances, seen: &[usize]) -> Bounds {
    let mut points: Vec<DVec3> = corners(geometry, instances, seen, SAMPLES).collect();
    if points.is_empty() {
        return Bounds::EMPTY;
    }
    let (tail, last) = ((points.len() as f64 * TAIL) as usize, points.len() - 1);
    let mut bulk = Bounds::EMPTY;
    for axis in 0..3 {
        bulk.min[axis] = points.select_nth_unstable_by(tail, |a, b| a[axis].total_cmp(&b[axis])).1[axis];
        bulk.max[axis] = points.select_nth_unstable_by(last - tail, |a, b| a[axis].total_cmp(&b[axis])).1[axis];
    }
    let reach = bulk.grown(bulk.size().length() * REACH);
    Bounds::of(points.into_iter().filter(|&point| bulk.radius() == 0.0 || reach.contains(point)))
}
