//! An engine's ray casts, through its callbacks.

use std::ffi::c_void;

use belvedere::Physics;
use belvedere::glam::DVec3;
use belvedere::scene::Hit;

use crate::input::UserData;

#[repr(C)]
pub struct BvRay {
    pub origin: [f64; 3],
    /// Of unit length.
    pub direction: [f64; 3],
    /// Always finite.
    pub reach: f64,
}

#[repr(C)]
#[derive(Default)]
pub struct BvHit {
    pub distance: f64,
    /// Out of the face's front, whichever side the ray met.
    pub normal: [f64; 3],
}

/// If the ray meets a surface that a camera would see, fills `hit` for the nearest and returns 1. Otherwise returns 0.
pub type BvCastCallback = Option<unsafe extern "C" fn(user: *mut c_void, ray: *const BvRay, hit: *mut BvHit) -> i32>;
/// Returns 1 if the ray passes through the back of a one-sided face, as it does from inside a solid. Otherwise 0.
pub type BvLeavesSolidCallback = Option<unsafe extern "C" fn(user: *mut c_void, ray: *const BvRay) -> i32>;

pub(crate) struct RayCallbacks {
    pub cast: BvCastCallback,
    pub leaves_solid: BvLeavesSolidCallback,
    pub user: UserData,
}

impl RayCallbacks {
    pub fn physics(&mut self) -> Option<&mut dyn Physics> {
        self.cast.map(|_| self as _)
    }
}

impl Physics for RayCallbacks {
    fn cast(&mut self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        let ray = BvRay { origin: origin.into(), direction: direction.into(), reach };
        let mut hit = BvHit::default();
        // SAFETY: the engine gave the function and its argument together.
        let has_hit = unsafe { self.cast?(self.user.0, &ray, &mut hit) } != 0;
        has_hit.then(|| Hit { distance: hit.distance, normal: hit.normal.into(), back: false })
    }

    fn leaves_solid(&mut self, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        let ray = BvRay { origin: origin.into(), direction: direction.into(), reach };
        // SAFETY: as above.
        self.leaves_solid.is_some_and(|leaves| unsafe { leaves(self.user.0, &ray) } != 0)
    }
}
