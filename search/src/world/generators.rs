//! Random cameras in a world, of each kind that its pool is made of.

use belvedere_scene::Camera;
use fastrand::Rng;
use glam::DVec3;

use crate::context::SearchContext;
use crate::frame;
use crate::parameters::generators::*;
use crate::parameters::{WALKABLE_NORMAL_Y, pool};
use crate::sampling::{any_yaw, heading, log_uniform, low_point_in, point_in, uniform, yaw_and_pitch};

/// A place to stand.
pub struct Floor {
    pub point: DVec3,
    /// Infinite in the open.
    pub headroom: f64,
}

/// A camera from the mixture of all generators. `outline` holds points of the subject's surface.
pub fn any(context: &SearchContext, outline: &[DVec3], rng: &mut Rng) -> Option<Camera> {
    const AERIAL_START: u32 = pool::OVERVIEW_WEIGHT;
    const FLOATING_START: u32 = AERIAL_START + pool::AERIAL_WEIGHT;
    const FLOATING_END: u32 = FLOATING_START + pool::FLOATING_WEIGHT;

    let details = context.detail_points();
    if !details.is_empty() && rng.f64() < pool::AIMED_SHARE {
        return if rng.f64() < pool::DISTRICT_SHARE {
            district(context, details, rng)
        } else {
            from_edge(context, details, rng)
        };
    }

    let rays = context.rays;
    let spawn_weight = if rays.has_bounds_only() { pool::BOUNDS_ONLY_SPAWN_WEIGHT } else { pool::SPAWN_WEIGHT };
    match rng.u32(..pool::TOTAL_WEIGHT) {
        ..AERIAL_START if !outline.is_empty() => Some(overview(context, outline, rng)),
        AERIAL_START..FLOATING_START if !outline.is_empty() => Some(aerial(context, outline, rng)),
        FLOATING_START..FLOATING_END if context.goal.region.is_some() => Some(floating(context, rng)),
        draw if draw >= pool::TOTAL_WEIGHT - spawn_weight && !rays.spawn_points().is_empty() => {
            near_spawn(context, rng)
        }
        _ if rays.has_bounds_only() => Some(level(context, low_point_in(rng, context.bounds), rng)),
        _ => standing_at(context, any_place(context, rng), rng),
    }
}

/// The whole subject from outside, as for a diorama or a building.
fn overview(context: &SearchContext, outline: &[DVec3], rng: &mut Rng) -> Camera {
    let forward = heading(any_yaw(rng), -uniform(rng, OVERVIEW_ELEVATION));
    frame(outline, forward, uniform(rng, OVERVIEW_FOV), context.goal.aspect, uniform(rng, OVERVIEW_FILL))
}

/// Part of the subject from above and to one side.
fn aerial(context: &SearchContext, outline: &[DVec3], rng: &mut Rng) -> Camera {
    let target = outline[rng.usize(..outline.len())];
    let back = heading(any_yaw(rng), uniform(rng, AERIAL_ELEVATION)) * context.bounds.radius();
    Camera::looking_at(target + back * log_uniform(rng, AERIAL_DISTANCE), target, uniform(rng, AERIAL_FOV))
}

/// The `details` round one of them, whole and from outside.
fn district(context: &SearchContext, details: &[DVec3], rng: &mut Rng) -> Option<Camera> {
    let heart = *rng.choice(details)?;
    let mut points = details.to_vec();
    let count = (details.len() as f64 * log_uniform(rng, DISTRICT_SIZE)).ceil() as usize;
    if count < points.len() {
        points.select_nth_unstable_by_key(count, |point| point.distance_squared(heart).to_bits());
        points.truncate(count);
    }

    let forward = heading(any_yaw(rng), -uniform(rng, DISTRICT_ELEVATION));
    let camera = frame(&points, forward, uniform(rng, DISTRICT_FOV), context.goal.aspect, uniform(rng, DISTRICT_FILL));
    camera.validation_error().is_none().then_some(camera)
}

/// Towards one of the `details`, from near another, with the camera's back to a wall.
fn from_edge(context: &SearchContext, details: &[DVec3], rng: &mut Rng) -> Option<Camera> {
    let radius = context.bounds.radius();
    let place = *rng.choice(details)? + heading(any_yaw(rng), 0.0) * radius * EDGE_SCATTER * rng.f64();
    let start = standing_at(context, place, rng)?;

    let (yaw, _) = yaw_and_pitch((*rng.choice(details)? - start.position).try_normalize()?);
    let (_, pitch) = yaw_and_pitch(start.forward());
    let back = -heading(yaw, 0.0);
    let reach = radius * EDGE_REACH;
    let room = context.rays.cast(start.position, back, reach).map_or(reach * rng.f64(), |wall| wall.distance);
    let position = start.position + back * room * uniform(rng, EDGE_RETREAT);
    Some(Camera::looking_at(position, position + heading(yaw, pitch) * radius, uniform(rng, EDGE_FOV)))
}

/// From anywhere in the region, as far as that reaches round the subject.
fn floating(context: &SearchContext, rng: &mut Rng) -> Camera {
    let radius = context.bounds.radius();
    let around = context.bounds.grown(radius * FLOATING_MARGIN);
    let position = point_in(rng, around.intersection(context.goal.region.unwrap_or(around)));
    let ahead = heading(any_yaw(rng), uniform(rng, FLOATING_PITCH)) * radius;
    Camera::looking_at(position, position + ahead, uniform(rng, INSIDE_FOV))
}

/// From a short walk away from one of the places that the author knows to be free.
fn near_spawn(context: &SearchContext, rng: &mut Rng) -> Option<Camera> {
    let start = *rng.choice(context.rays.spawn_points())?;
    let direction = heading(any_yaw(rng), uniform(rng, SPAWN_ELEVATION));
    let distance = context.bounds.radius() * log_uniform(rng, SPAWN_DISTANCE);
    context.is_way_free(start, direction, distance).then(|| level(context, start + direction * distance, rng))
}

/// A nearly level view from `position`.
fn level(context: &SearchContext, position: DVec3, rng: &mut Rng) -> Camera {
    let ahead = heading(any_yaw(rng), uniform(rng, LEVEL_PITCH)) * context.bounds.radius() * LEVEL_TARGET_DISTANCE;
    Camera::looking_at(position, position + ahead, uniform(rng, INSIDE_FOV))
}

/// From above one of the floors that lie over or under `place`.
fn standing_at(context: &SearchContext, place: DVec3, rng: &mut Rng) -> Option<Camera> {
    let radius = context.bounds.radius();
    let floors = floors_at(context, place);
    let floor = rng.choice(floors)?;

    let (height, pitch) = if floor.headroom < radius {
        (floor.headroom * uniform(rng, INDOOR_HEIGHT), uniform(rng, INDOOR_PITCH))
    } else {
        let share = rng.f64();
        let height = radius * OUTDOOR_MIN_HEIGHT * OUTDOOR_HEIGHT_RATIO.powf(share);
        (height, uniform(rng, OUTDOOR_PITCH) - OUTDOOR_TILT * share * share)
    };
    let position = floor.point + DVec3::Y * height;
    let ahead = heading(any_yaw(rng), pitch) * radius;
    Some(Camera::looking_at(position, position + ahead, uniform(rng, INSIDE_FOV)))
}

/// The floors under a random place, from the top.
pub fn floors(context: &SearchContext, rng: &mut Rng) -> Vec<Floor> {
    floors_at(context, any_place(context, rng))
}

fn any_place(context: &SearchContext, rng: &mut Rng) -> DVec3 {
    point_in(rng, if context.goal.region.is_some() { context.bounds } else { context.rays.playable() })
}

fn floors_at(context: &SearchContext, place: DVec3) -> Vec<Floor> {
    let rays = context.rays;
    let radius = context.bounds.radius();
    let mut point = place.with_y(rays.subject().max.y + radius * FLOOR_RAY_START);

    let mut floors = Vec::new();
    for storey in 0..MAX_STOREYS {
        let Some(hit) = rays.cast(point, DVec3::NEG_Y, f64::INFINITY) else { break };
        point.y -= hit.distance;
        let headroom = if storey == 0 { f64::INFINITY } else { hit.distance };
        if hit.normal.y > WALKABLE_NORMAL_Y && headroom > radius * MIN_HEADROOM {
            floors.push(Floor { point, headroom });
        }
        point.y -= radius * FLOOR_RAY_OFFSET;
    }
    floors
}
