//! The ray query interface: all that the search needs to know about geometry.

use glam::DVec3;

use crate::{Bounds, Camera};

/// The longest ray that f32 can follow.
pub(crate) const MAX_RAY_LENGTH: f64 = 1e30;

/// Where a ray hit a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// From the ray's origin.
    pub distance: f64,
    /// The face's unit normal, on the side that the ray came from.
    pub normal: DVec3,
    /// The ray hit the back of a two-sided face.
    pub back: bool,
}

impl Hit {
    /// On a face whose `front`, of any length, points as given.
    #[inline]
    pub(crate) fn facing(distance: f64, front: DVec3, direction: DVec3) -> Self {
        let back = front.dot(direction) > 0.0;
        let front = front.normalize_or_zero();
        Self { distance, normal: if back { -front } else { front }, back }
    }
}

/// Geometry as the search sees it. [`crate::Scene`] implements it, and so can an engine with its own physics.
pub trait RayQuery: Sync {
    /// The box round what is worth looking at.
    fn subject(&self) -> Bounds;

    /// The part of the subject where visitors can go.
    fn playable(&self) -> Bounds {
        self.subject()
    }

    /// Views that the scene's author chose, which the search tries first.
    fn cameras(&self) -> &[Camera] {
        &[]
    }

    /// Places where a visitor's eye can be.
    fn spawn_points(&self) -> &[DVec3] {
        &[]
    }

    /// A few hundred points on the subject's surfaces, the most where it is most finely modelled. They tell the search
    /// what the scene was built to show.
    fn detail_points(&self) -> &[DVec3] {
        &[]
    }

    /// The highest point of each small part of the subject's footprint. The search leaves headroom above them.
    fn summits(&self) -> &[DVec3] {
        &[]
    }

    /// Whether only the bounds are known. Every ray then misses, and that says nothing against a view.
    fn has_bounds_only(&self) -> bool {
        false
    }

    /// The nearest surface that a camera would see, within `max_distance` along the unit `direction`. Glass, the holes
    /// of a cutout and the backs of one-sided faces do not count.
    fn cast(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit>;

    /// Whether the ray passes through the back of a one-sided face within `max_distance`, as it does from inside a
    /// solid.
    fn leaves_solid(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> bool;

    /// Whether no surface that is drawn lies between two points, whichever way it faces. A scene counts glass and the
    /// holes of a cutout too.
    fn is_clear(&self, from: DVec3, to: DVec3) -> bool {
        let Some(direction) = (to - from).try_normalize() else { return true };
        let distance = from.distance(to);
        self.cast(from, direction, distance).is_none() && !self.leaves_solid(from, direction, distance)
    }

    /// [`RayQuery::cast`] in many directions with no limit, for geometry that is costly to reach.
    fn cast_fan(&self, origin: DVec3, directions: &[DVec3]) -> Vec<Option<Hit>> {
        directions.iter().map(|&direction| self.cast(origin, direction, f64::INFINITY)).collect()
    }

    /// For how many of these directions and maximum distances [`RayQuery::leaves_solid`] holds.
    fn count_leaving(&self, origin: DVec3, rays: &[(DVec3, f64)]) -> usize {
        rays.iter().filter(|&&(direction, max_distance)| self.leaves_solid(origin, direction, max_distance)).count()
    }

    /// The same geometry in a form that answers faster, if preparing one pays off over about this many `rays`.
    fn accelerated(&self, rays: usize) -> Option<&dyn RayQuery> {
        let _ = rays;
        None
    }
}
