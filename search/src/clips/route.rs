//! Finds a way between two points that keeps clear of every surface, by RRT-Connect (Kuffner and LaValle,
//! "RRT-Connect: an efficient approach to single-query path planning", 2000).

use belvedere_scene::{Bounds, RayQuery};
use fastrand::Rng;
use glam::DVec3;

use crate::parameters::fly_through::route::*;
use crate::sampling::{fibonacci, point_in};

/// The free space of a scene, for a camera that needs some room.
#[derive(Clone, Copy)]
pub struct FreeSpace<'a> {
    pub rays: &'a dyn RayQuery,
    /// How far the camera keeps from surfaces.
    pub clearance: f64,
}

impl<'a> FreeSpace<'a> {
    /// With the `wanted` clearance, or as much of it as the places where cameras stand have.
    pub fn new(rays: &'a dyn RayQuery, wanted: f64, places: &[DVec3]) -> Self {
        let has_room = |clearance: &f64| {
            let mut reaches = (0..ROOM_RAYS).map(|ray| fibonacci(ray, ROOM_RAYS) * clearance * ROOM_CLEARANCES);
            reaches.all(|reach| places.iter().all(|&place| rays.is_clear(place, place + reach)))
        };
        let mut halved = (0..CLEARANCE_HALVINGS).map(|halvings| wanted / 2f64.powi(halvings));
        Self { rays, clearance: halved.find(has_room).unwrap_or(0.0) }
    }

    /// By a ray from `from` to `to`, four more round it, and one across each pair of those at the end.
    pub fn is_free(&self, from: DVec3, to: DVec3) -> bool {
        let Some(direction) = (to - from).try_normalize() else { return true };
        let (right, up) = direction.any_orthonormal_pair();
        let is_free_along = |side: DVec3| {
            self.rays.is_clear(to - side, to + side)
                && [side, -side].into_iter().all(|side| self.rays.is_clear(from + side, to + side))
        };
        self.rays.is_clear(from, to + direction * self.clearance)
            && [right, up].into_iter().all(|axis| is_free_along(axis * self.clearance))
    }

    /// Points from `from` to `to`, with rounded corners. The way may stray from the two by about `reach`.
    pub fn route(&self, from: DVec3, to: DVec3, reach: f64, rng: &mut Rng) -> Option<Vec<DVec3>> {
        // Twice the room is tried first, so that the way keeps to the middle of a door.
        let roomy = Self::new(self.rays, ROOMY_CLEARANCES * self.clearance, &[from, to]);
        let found = |space: &Self| Some(self.rounded(space.shortened(space.connect(from, to, reach, rng)?, rng)));
        [roomy, *self].iter().filter(|space| space.clearance >= self.clearance).find_map(found)
    }

    /// Grows a tree from each end, in turn, until they meet.
    fn connect(&self, from: DVec3, to: DVec3, reach: f64, rng: &mut Rng) -> Option<Vec<DVec3>> {
        let ends = Bounds::of([from, to]);
        let stray = DVec3::new(reach, reach * VERTICAL_REACH, reach);
        // A camera that sinks under both ends is more likely under the floor than on its way.
        let within = Bounds { min: ends.min - stray.with_y(0.0), max: ends.max + stray };
        let step = within.radius() * STEP;

        let mut trees = [Tree::new(from), Tree::new(to)];
        for turn in 0..TRIES {
            let [grown, other] = trees.get_disjoint_mut([turn % 2, 1 - turn % 2]).expect("they differ");
            let aim = point_in(rng, within);
            let parent = grown.nearest(aim);
            let point = grown.points[parent].move_towards(aim, step * rng.f64());
            if !self.is_free(grown.points[parent], point) {
                continue;
            }
            grown.add(point, parent);
            let met = other.nearest(point);
            if self.is_free(point, other.points[met]) {
                let mut way = grown.way_to_root(grown.points.len() - 1);
                way.reverse();
                way.extend(other.way_to_root(met));
                if turn % 2 == 1 {
                    way.reverse();
                }
                return Some(way);
            }
        }
        None
    }

    /// Joins random places on the way that see each other.
    fn shortened(&self, mut way: Vec<DVec3>, rng: &mut Rng) -> Vec<DVec3> {
        for _ in 0..SHORTCUTS {
            let [a, b] = [(); 2].map(|()| rng.usize(..way.len() - 1));
            let (first, last) = (a.min(b), a.max(b));
            let [start, end] = [first, last].map(|leg| way[leg].lerp(way[leg + 1], rng.f64()));
            if first < last && self.is_free(start, end) {
                way.splice(first + 1..=last, [start, end]);
            }
        }
        // Most of the corners that this leaves are not needed.
        let mut corners = vec![way[0]];
        let mut at = 0;
        while at + 1 < way.len() {
            at = (at + 2..way.len()).rev().find(|&next| self.is_free(way[at], way[next])).unwrap_or(at + 1);
            corners.push(way[at]);
        }
        corners
    }

    /// Cuts each corner again and again, as far as there is room to (after Chaikin).
    fn rounded(&self, mut way: Vec<DVec3>) -> Vec<DVec3> {
        let tight = Self { clearance: self.clearance / ROOMY_CLEARANCES, ..*self };
        for _ in 0..ROUNDINGS {
            let cut = |corner: &[DVec3]| {
                let by = |share: f64| [corner[0], corner[2]].map(|neighbour| corner[1].lerp(neighbour, share));
                CORNER_CUTS.map(by).into_iter().find(|&[a, b]| tight.is_free(a, b)).map_or(vec![corner[1]], Vec::from)
            };
            way = [way[0]].into_iter().chain(way.windows(3).flat_map(cut)).chain([way[way.len() - 1]]).collect();
        }
        way
    }
}

struct Tree {
    points: Vec<DVec3>,
    /// The root is its own.
    parents: Vec<usize>,
}

impl Tree {
    fn new(root: DVec3) -> Self {
        Self { points: vec![root], parents: vec![0] }
    }

    fn add(&mut self, point: DVec3, parent: usize) {
        self.points.push(point);
        self.parents.push(parent);
    }

    fn nearest(&self, point: DVec3) -> usize {
        let distances = self.points.iter().map(|other| other.distance_squared(point));
        distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
    }

    fn way_to_root(&self, from: usize) -> Vec<DVec3> {
        let nodes = std::iter::successors(Some(from), |&node| (node > 0).then(|| self.parents[node]));
        nodes.map(|node| self.points[node]).collect()
    }
}
