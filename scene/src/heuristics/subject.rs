//! The subject's bounds: a box round the scene that a few distant vertices (outliers) cannot stretch.

use glam::DVec3;

use crate::Bounds;
use crate::mesh::prepare::EXTREME_POINTS;
use crate::tables::Tables;

/// Scenes with more primitives than this are sampled.
const MAX_SAMPLES: usize = 400_000;
/// The fraction of corners, at each end of each axis, that may be outliers. The rest are the core.
const TRIMMED_FRACTION: f64 = 0.02;
/// Even beside a plain box, the corners of two triangles may be outliers.
const MIN_TRIMMED_CORNERS: usize = 6;
/// A corner is an outlier when it is further from the core than this many times the core's diagonal.
const OUTLIER_DISTANCE: f64 = 1.5;
/// The same for a protrusion, such as a pole or a handle: a triangle that starts at the core and is not horizontal.
const PROTRUSION_OUTLIER_DISTANCE: f64 = 15.0;
/// A triangle is horizontal when the Y of its unit normal is beyond this.
const HORIZONTAL_NORMAL_Y: f64 = 0.95;

/// It takes this many triangles of wall to make a room round the core.
const MIN_ROOM_TRIANGLES: usize = 24;
/// A room's radius, over that of the core in it.
const MAX_ROOM_RADIUS_RATIO: f64 = 200.0;
/// The height of an ornament in a room, over its longest side. A level among far hills is flatter.
const MIN_ORNAMENT_HEIGHT_RATIO: f64 = 0.4;

/// The diagonal of the colliders' footprint, over the subject's. A collider on a prop or two says nothing about the
/// rest.
const MIN_PLAYABLE_RATIO: f64 = 0.1;

/// The primitives of `instances`, in the scene's space: all, or about `max_count` taken evenly. A line or a point
/// repeats its last corner.
pub fn sample_primitives<'a>(
    tables: &'a Tables,
    instances: &'a [usize],
    max_count: usize,
) -> impl Iterator<Item = [DVec3; 3]> + 'a {
    let geometry = &*tables.geometry;
    let primitives = move |instance: usize| {
        let mesh = tables.mesh_of(instance);
        geometry.mesh_indices(mesh).chunks_exact(mesh.topology.corners())
    };
    let stride = instances.iter().map(|&i| primitives(i).len()).sum::<usize>().div_ceil(max_count).max(1);
    instances.iter().flat_map(move |&i| {
        let transform = &tables.instances.transforms()[i];
        let position = move |index: u32| transform.transform_point3(geometry.positions[index as usize].as_dvec3());
        primitives(i).step_by(stride).map(move |corners| [0, 1, 2].map(|k| position(corners[k.min(corners.len() - 1)])))
    })
}

/// The outermost vertices of `instances`, or of about `max_instances` of them taken evenly. Sampling would miss a
/// large and plain part, such as a plinth.
pub fn extreme_points<'a>(
    tables: &'a Tables,
    instances: &'a [usize],
    max_instances: usize,
) -> impl Iterator<Item = DVec3> + 'a {
    instances.iter().step_by(instances.len().div_ceil(max_instances).max(1)).flat_map(move |&i| {
        let transform = &tables.instances.transforms()[i];
        tables.mesh_of(i).extremes.iter().map(move |point| transform.transform_point3(point.as_dvec3()))
    })
}

/// The box that holds all of `corners` but the outermost few.
fn trimmed_bounds(corners: &[DVec3]) -> Bounds {
    let mut bounds = Bounds::EMPTY;
    let Some(last) = corners.len().checked_sub(1) else { return bounds };
    let trimmed = ((last as f64 * TRIMMED_FRACTION) as usize).max(MIN_TRIMMED_CORNERS.min(last / 6));
    for axis in 0..3 {
        let mut values: Vec<f64> = corners.iter().map(|point| point[axis]).collect();
        bounds.min[axis] = *values.select_nth_unstable_by(trimmed, f64::total_cmp).1;
        bounds.max[axis] = *values.select_nth_unstable_by(last - trimmed, f64::total_cmp).1;
    }
    bounds
}

fn grown_by_diagonals(bounds: Bounds, diagonals: f64) -> Bounds {
    bounds.grown(bounds.size().length() * diagonals)
}

fn is_horizontal([a, b, c]: [DVec3; 3]) -> bool {
    (b - a).cross(c - a).normalize_or_zero().y.abs() > HORIZONTAL_NORMAL_Y
}

/// The box outside which one of `corners` is an outlier.
pub fn inlier_bounds(corners: &[DVec3]) -> Bounds {
    let core = trimmed_bounds(corners);
    if core.radius() > 0.0 { grown_by_diagonals(core, OUTLIER_DISTANCE) } else { core.grown(f64::INFINITY) }
}

/// The box round the corners of `instances` that are not outliers. Counting corners, not area, is what leaves out a
/// vast ground plane: it has four.
pub fn bounds(tables: &Tables, instances: &[usize]) -> Bounds {
    let primitives: Vec<[DVec3; 3]> = sample_primitives(tables, instances, MAX_SAMPLES).collect();
    let core = trimmed_bounds(primitives.as_flattened());
    if core.is_empty() || core.radius() == 0.0 {
        return Bounds::of(primitives.into_iter().flatten());
    }
    let core = enclosing_room(core, &primitives).map_or(core, |room| core.union(room));

    let near = grown_by_diagonals(core, OUTLIER_DISTANCE);
    let far = grown_by_diagonals(core, PROTRUSION_OUTLIER_DISTANCE);
    let is_protrusion = |corners: [DVec3; 3]| {
        !is_horizontal(corners)
            && corners.iter().any(|&point| near.contains(point))
            && corners.iter().all(|&point| far.contains(point))
    };
    let inliers =
        |corners: [DVec3; 3]| corners.into_iter().filter(move |&point| near.contains(point) || is_protrusion(corners));
    let outermost =
        extreme_points(tables, instances, MAX_SAMPLES / EXTREME_POINTS).filter(|&point| near.contains(point));
    Bounds::of(primitives.into_iter().flat_map(inliers).chain(outermost))
}

/// The walls round `core`, if it is one dense ornament that outnumbers the plain room that it stands in.
fn enclosing_room(core: Bounds, primitives: &[[DVec3; 3]]) -> Option<Bounds> {
    let near = grown_by_diagonals(core, OUTLIER_DISTANCE);
    let is_wall = |corners: &[DVec3; 3]| !is_horizontal(*corners) && !corners.iter().any(|&point| near.contains(point));
    let walls: Vec<[DVec3; 3]> = primitives.iter().copied().filter(is_wall).collect();
    let room = trimmed_bounds(walls.as_flattened());

    let surrounds = room.min.cmplt(core.min) & room.max.cmpgt(core.max);
    let is_room = walls.len() >= MIN_ROOM_TRIANGLES
        && surrounds.x
        && surrounds.z
        && core.size().y > MIN_ORNAMENT_HEIGHT_RATIO * core.size().max_element()
        && room.radius() < MAX_ROOM_RADIUS_RATIO * core.radius();
    is_room.then_some(room)
}

/// The part of the `subject` where visitors can go, judging by the box round its `colliders`.
pub fn playable(subject: Bounds, colliders: Option<Bounds>) -> Bounds {
    let Bounds { min, max } = colliders.unwrap_or(subject).intersection(subject);
    // Floors are often all that has a collider, so height is not narrowed.
    let shared = Bounds { min: min.with_y(subject.min.y), max: max.with_y(subject.max.y) };
    let is_large = shared.size().with_y(0.0).length() > MIN_PLAYABLE_RATIO * subject.size().length();
    if !shared.is_empty() && is_large { shared } else { subject }
}
