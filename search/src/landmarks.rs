//! Estimates the detail points and the summits of a world whose triangles are not at hand.

use belvedere_scene::{Hit, RayQuery};
use fastrand::Rng;
use glam::DVec3;

use crate::parameters::landmarks::*;
use crate::sampling::{fibonacci, point_in};

/// Stand-ins for [`RayQuery::detail_points`] and [`RayQuery::summits`].
#[derive(Default)]
pub struct CastLandmarks {
    /// Places where the surface bends or ends.
    pub detail_points: Vec<DVec3>,
    /// The highest of all the hits.
    pub summits: Vec<DVec3>,
}

impl CastLandmarks {
    /// Casts pairs of close rays from all over the subject. A pair that meets two different planes has found a detail.
    pub fn new(rays: &dyn RayQuery) -> Self {
        let bounds = rays.subject();
        let mut rng = Rng::with_seed(0);
        let nudged = |direction: DVec3| (direction + direction.any_orthonormal_vector() * PAIR_ANGLE).normalize();
        let directions: Vec<DVec3> =
            (0..PAIRS).map(|index| fibonacci(index, PAIRS)).flat_map(|first| [first, nudged(first)]).collect();

        let mut hits = Vec::new();
        let mut detail_points = Vec::new();
        for _ in 0..ORIGINS {
            let origin = point_in(&mut rng, bounds);
            for (pair, direction) in rays.cast_fan(origin, &directions).chunks(2).zip(directions.iter().step_by(2)) {
                let Some(hit) = pair[0].filter(|hit| !hit.back) else { continue };
                let point = origin + *direction * hit.distance;
                let is_alike = |other: Hit| other.normal.dot(hit.normal) > ALIKE_COSINE;
                if bounds.contains(point) {
                    hits.push(point);
                    detail_points.extend((!pair[1].is_some_and(is_alike)).then_some(point));
                }
            }
        }

        rng.shuffle(&mut detail_points);
        detail_points.truncate(MAX_DETAIL_POINTS);
        if detail_points.len() < MIN_DETAIL_POINTS {
            return Self::default();
        }
        Self { detail_points, summits: belvedere_scene::summits(&hits, bounds) }
    }
}
