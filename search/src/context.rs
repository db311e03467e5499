//! What every part of a search works from: the scene's ray queries, the goal, and the box that is searched.

use belvedere_scene::{Bounds, Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;

use crate::parameters::{MOVE_CLEARANCE, outline, pool, probe};
use crate::sampling::{fibonacci, low_point_in, point_in};
use crate::{Goal, ViewProbe};

#[derive(Clone, Copy)]
pub struct SearchContext<'a> {
    pub rays: &'a dyn RayQuery,
    pub goal: Goal,
    pub bounds: Bounds,
}

impl<'a> SearchContext<'a> {
    pub fn new(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        Self { rays, goal, bounds: goal.bounds(rays) }
    }

    /// For the many rays of a world's search, which may pay for a faster BVH.
    pub fn for_world(rays: &'a dyn RayQuery, goal: Goal) -> Self {
        let expected_rays = pool_tries(goal) * probe::RAYS;
        Self::new(rays.accelerated(expected_rays).unwrap_or(rays), goal)
    }

    pub fn is_ranking_fitted(&self) -> bool {
        self.goal.is_ranking_fitted(self.rays)
    }

    /// The scene's, unless only a region of it is searched.
    pub fn detail_points(&self) -> &'a [DVec3] {
        if self.goal.region.is_some() { &[] } else { self.rays.detail_points() }
    }

    pub fn probe(&self, camera: Camera) -> ViewProbe {
        ViewProbe::new(self.rays, camera, self.goal.aspect)
    }

    /// Whether a camera can move `distance` along the unit `direction`, and keep clear of what lies ahead.
    pub fn is_way_free(&self, from: DVec3, direction: DVec3, distance: f64) -> bool {
        self.rays.cast(from, direction, distance * MOVE_CLEARANCE).is_none()
    }

    /// Points of the subject's outer surface or, without rays, of its box.
    pub fn outline(&self, rng: &mut Rng) -> Vec<DVec3> {
        if self.rays.has_bounds_only() {
            let points = (0..outline::BOUNDS_ONLY_POINTS).map(|_| low_point_in(rng, self.bounds));
            return points.chain(self.bounds.corners()).collect();
        }

        let radius = self.bounds.radius();
        let first_hit = |ray| {
            let direction = fibonacci(ray, outline::RAYS);
            let origin = point_in(rng, self.bounds) - direction * radius * outline::RAY_START;
            self.rays.cast(origin, direction, f64::INFINITY).map(|hit| origin + direction * hit.distance)
        };
        let inside = self.bounds.grown(radius * outline::TOLERANCE);
        (0..outline::RAYS).filter_map(first_hit).filter(|&point| inside.contains(point)).collect()
    }
}

/// How many cameras are tried for a world's pool.
pub fn pool_tries(goal: Goal) -> usize {
    goal.budget.saturating_mul(pool::TRIES_PER_VIEW).clamp(pool::MIN_TRIES, pool::MAX_TRIES)
}
