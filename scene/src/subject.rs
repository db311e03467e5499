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

/// The outermost vertices of the instances `seen`, or of about `most` of them taken evenly. Sampling would miss a
/// large and plain part, such as a plinth.
pub(crate) fn extremes<'a>(
    geometry: &'a Geometry,
    instances: &'a Instances,
    seen: &'a [usize],
    most: usize,
) -> impl Iterator<Item = DVec3> + 'a {
    seen.iter().step_by(seen.len().div_ceil(most).max(1)).flat_map(move |&i| {
        let corners = geometry.meshes[instances.meshes()[i] as usize].extremes.iter();
        corners.map(move |corner| instances.transforms()[i].transform_point3(corner.as_dvec3()))
    })
}

/// The box that holds all of `corners` but the outermost few.
fn bulk(corners: &[DVec3]) -> Bounds {
    let (Some(last), mut bulk) = (corners.len().checked_sub(1), Bounds::EMPTY) else { return Bounds::EMPTY };
    // Even beside a plain box, two triangles may be strays.
    let tail = ((last as f64 * TAIL) as usize).max(6.min(last / 6));
    for axis in 0..3 {
        let mut values: Vec<f64> = corners.iter().map(|point| point[axis]).collect();
        bulk.min[axis] = *values.select_nth_unstable_by(tail, f64::total_cmp).1;
        bulk.max[axis] = *values.select_nth_unstable_by(last - tail, f64::total_cmp).1;
    }
    bulk
}

/// The box outside which one of `corners` is a stray.
pub(crate) fn reach(corners: &[DVec3]) -> Bounds {
    let bulk = bulk(corners);
    bulk.grown(if bulk.radius() > 0.0 { bulk.size().length() * REACH } else { f64::INFINITY })
}

/// The box round the bulk of the corners and all that lie within reach of it. Counting corners, not area, is what
/// leaves out a vast ground plane: it has four.
pub(crate) fn bounds(geometry: &Geometry, instances: &Instances, seen: &[usize]) -> Bounds {
    let primitives: Vec<[DVec3; 3]> = primitives(geometry, instances, seen, SAMPLES).collect();
    let lies_flat = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).normalize_or_zero().y.abs() > 0.95;
    let mut core = bulk(primitives.as_flattened());
    if core.is_empty() || core.radius() == 0.0 {
        return Bounds::of(primitives.into_iter().flatten());
    }
    let reaches = |core: Bounds| [REACH, LIMB_REACH].map(|reach| core.grown(core.size().length() * reach));

    // One dense ornament can outnumber the plain room that it stands in. A level among far hills is flat, unlike it.
    let near = reaches(core)[0];
    let walls =
        primitives.iter().filter(|&&corners| !lies_flat(corners) && !corners.iter().any(|&point| near.contains(point)));
    let walls: Vec<DVec3> = walls.flatten().copied().collect();
    let room = bulk(&walls);
    let surrounds = (room.min.cmplt(core.min) & room.max.cmpgt(core.max)).bitmask() & 0b101 == 0b101;
    if walls.len() >= 3 * 24
        && surrounds
        && core.size().y > 0.4 * core.size().max_element()
        && room.radius() < 200.0 * core.radius()
    {
        core = core.union(room);
    }

    let [near, far] = reaches(core);
    let is_limb = |corners: [DVec3; 3]| {
        !lies_flat(corners)
            && corners.iter().any(|&point| near.contains(point))
            && corners.iter().all(|&point| far.contains(point))
    };
    let kept = |corners: [DVec3; 3]| corners.into_iter().filter(move |&point| near.contains(point) || is_limb(corners));
    let outermost = extremes(geometry, instances, seen, SAMPLES / 26).filter(|&point| near.contains(point));
    Bounds::of(primitives.into_iter().flat_map(kept).chain(outermost))
}
