//! A remote world, of which only the bounds are known.

use glam::DVec3;

use crate::scene::{Bounds, Hit, RayQuery};

pub struct BoundsOnly(pub Bounds);

impl RayQuery for BoundsOnly {
    fn subject(&self) -> Bounds {
        self.0
    }

    fn has_bounds_only(&self) -> bool {
        true
    }

    fn cast(&self, _: DVec3, _: DVec3, _: f64) -> Option<Hit> {
        None
    }

    fn leaves_solid(&self, _: DVec3, _: DVec3, _: f64) -> bool {
        false
    }
}
