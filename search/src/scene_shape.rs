//! Tells a world from an object, by rays.

use belvedere_scene::{Hit, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::parameters::scene_shape::*;
use crate::parameters::{BACK_FACE_REACH, WALKABLE_NORMAL_Y};
use crate::sampling::{fibonacci, heading, point_in};

/// The measurements that decide whether a scene is a world. None depends on its scale, since few files are in metres.
#[derive(Clone, Copy, Debug)]
pub struct SceneShape {
    /// The share of the subject's box that is room: free space with a floor, and surfaces facing it on most sides.
    pub rooms: f64,
    /// The share of its footprint whose top is level enough to stand on.
    pub ground: f64,
    /// How many silhouette edges a visitor there sees on turning round, on average. The top of a single object has few.
    pub silhouette_edges: f64,
    /// Its height over the shorter side of its footprint.
    pub height: f64,
}

impl SceneShape {
    /// Measures a scene.
    pub fn new(rays: &dyn RayQuery) -> Self {
        let bounds = rays.subject();
        let measure = |seed: u64| {
            let point = point_in(&mut Rng::with_seed(seed), bounds);
            (is_in_room(rays, point), silhouette_edges(rays, point))
        };
        let (in_room, edges): (Vec<bool>, Vec<Option<usize>>) = (0..POINTS).into_par_iter().map(measure).unzip();

        let rooms = in_room.into_iter().filter(|&is_in_room| is_in_room).count() as f64;
        let ground = edges.iter().flatten().count() as f64;
        let size = bounds.size();
        Self {
            rooms: rooms / POINTS as f64,
            ground: ground / POINTS as f64,
            silhouette_edges: edges.iter().flatten().sum::<usize>() as f64 / ground.max(1.0),
            height: size.y / size.x.min(size.z),
        }
    }

    /// Whether a visitor would look round inside it, rather than look at it.
    pub fn is_world(&self) -> bool {
        let is_interior =
            self.rooms >= MIN_ROOM_SHARE && (self.height < MAX_INTERIOR_HEIGHT || self.rooms >= MIN_ROOM_SHARE_IF_TALL);
        let is_landscape = self.ground >= MIN_GROUND_SHARE
            && self.silhouette_edges >= MIN_SILHOUETTE_EDGES
            && self.height < MAX_LANDSCAPE_HEIGHT;
        is_interior || is_landscape
    }
}

/// Whether `point` has a floor under it, and front faces on most sides.
fn is_in_room(rays: &dyn RayQuery, point: DVec3) -> bool {
    let is_floor = |hit: Hit| {
        hit.normal.y > FLOOR_NORMAL_Y
            && !hit.back
            && !rays.leaves_solid(point, DVec3::NEG_Y, hit.distance * BACK_FACE_REACH)
    };
    if !rays.cast(point, DVec3::NEG_Y, f64::INFINITY).is_some_and(is_floor) {
        return false;
    }

    let directions: Vec<DVec3> = (0..DIRECTIONS).map(|index| fibonacci(index, DIRECTIONS)).collect();
    let to_front_face = |(hit, direction): (Option<Hit>, DVec3)| {
        Some((direction, hit.filter(|hit| !hit.back)?.distance * BACK_FACE_REACH))
    };
    let fronts: Vec<_> =
        rays.cast_fan(point, &directions).into_iter().zip(directions).filter_map(to_front_face).collect();
    let enclosing = fronts.len() - rays.count_leaving(point, &fronts);
    enclosing as f64 >= DIRECTIONS as f64 * ENCLOSED_SHARE
}

/// The jumps in depth all round a visitor who stands on top of the scene, above or below `point`. `None` if it is too
/// steep there.
fn silhouette_edges(rays: &dyn RayQuery, point: DVec3) -> Option<usize> {
    let bounds = rays.subject();
    let above = point.with_y(bounds.max.y + bounds.radius());
    let top = rays.cast(above, DVec3::NEG_Y, f64::INFINITY).filter(|top| top.normal.y > WALKABLE_NORMAL_Y)?;
    let eye = above + DVec3::Y * (bounds.radius() * EYE_HEIGHT - top.distance);

    let directions: Vec<DVec3> = (0..=HEADINGS).map(|i| heading(360.0 * i as f64 / HEADINGS as f64, 0.0)).collect();
    let depth = |hit: Option<Hit>| hit.map_or(f64::INFINITY, |hit| hit.distance);
    let depths: Vec<f64> = rays.cast_fan(eye, &directions).into_iter().map(depth).collect();
    Some(depths.windows(2).filter(|pair| pair[0].max(pair[1]) > EDGE_DEPTH_RATIO * pair[0].min(pair[1])).count())
}
