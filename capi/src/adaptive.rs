//! The controller of adaptive quality.

use std::ffi::c_void;
use std::sync::Mutex;
use std::time::Duration;

use belvedere::renderer::{AdaptiveQuality, Change, DistanceScale, Policy, Setting};

use crate::call::{call, create, destroy};
use crate::input::{UserData, descriptor, given, offer, one_of, set};
use crate::lock::lock;
use crate::status::{BvStatus, usage};

/// Predicts a frame's cost from its pixel count.
pub const BV_POLICY_DEFAULT: u32 = 0;
/// HoloToolkit's rule.
pub const BV_POLICY_BASELINE: u32 = 1;
/// Frame times change nothing.
pub const BV_POLICY_FIXED: u32 = 2;

/// A quality to draw at.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BvSetting {
    /// The share of the full width and height to draw.
    pub scale: f64,
    /// -5 at half scale or less, and 5 at full scale.
    pub level: i32,
}

impl From<Setting> for BvSetting {
    fn from(setting: Setting) -> Self {
        Self { scale: setting.scale, level: setting.level() }
    }
}

#[repr(C)]
pub struct BvAdaptiveDesc {
    pub size: usize,
    /// A frame's time in seconds. By default 1/60.
    pub budget: f64,
    /// A BV_POLICY_ value.
    pub policy: u32,
    /// Unless far_distance is zero, the scale also falls smoothly from 1 there to `floor` at near_distance.
    pub near_distance: f64,
    pub far_distance: f64,
    /// From 0.4 to 0.5. By default 0.45.
    pub floor: f64,
    /// Called for each change, by the call that made it.
    pub changed: Option<unsafe extern "C" fn(user: *mut c_void, before: BvSetting, after: BvSetting)>,
    pub user: *mut c_void,
}

/// Chooses the scale of an engine's frames. It needs no context, touches no device and reads no clock.
pub struct BvAdaptive {
    quality: Mutex<AdaptiveQuality>,
    changed: Option<unsafe extern "C" fn(*mut c_void, BvSetting, BvSetting)>,
    user: UserData,
}

/// Starts at full scale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_adaptive_create(desc: *const BvAdaptiveDesc, adaptive: *mut *mut BvAdaptive) -> BvStatus {
    create(adaptive, || {
        let desc = descriptor(desc)?;
        let budget = Duration::try_from_secs_f64(set(desc.budget).unwrap_or(1.0 / 60.0));
        let budget =
            budget.ok().and_then(set).ok_or_else(|| usage("the budget must be a positive number of seconds"))?;
        let policy = one_of(desc.policy, &[Policy::Predictive, Policy::Baseline, Policy::Fixed], "the policy")?;
        let floor = set(desc.floor).unwrap_or(DistanceScale::FLOOR);
        let distance_scale = set(desc.far_distance).map(|far| DistanceScale { near: desc.near_distance, far, floor });
        distance_scale
            .and_then(|distance_scale| distance_scale.validation_error())
            .map_or(Ok(()), |fault| Err(usage(fault)))?;
        let quality = AdaptiveQuality::new(budget, policy, distance_scale).into();
        Ok(BvAdaptive { quality, changed: desc.changed, user: UserData(desc.user) })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_adaptive_destroy(adaptive: *mut BvAdaptive) {
    destroy(adaptive);
}

unsafe fn update(
    adaptive: *mut BvAdaptive,
    setting: *mut BvSetting,
    input: impl FnOnce(&mut AdaptiveQuality) -> Option<Change>,
) -> crate::status::Result {
    let adaptive = given(adaptive, "the controller")?;
    let mut quality = lock(&adaptive.quality);
    let change = input(&mut quality);
    let now = quality.setting();
    drop(quality);
    if let Some((changed, Change { before, after })) = adaptive.changed.zip(change) {
        changed(adaptive.user.0, before.into(), after.into());
    }
    offer(setting, now.into())
}

/// Takes the time between the GPU's timestamps for a frame that was drawn at `scale`, or zero if there is none. Give
/// each frame once, in order, whenever its timestamps are ready: never wait for them. `setting`, which may be null,
/// gets what to draw the next frame at.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_adaptive_observe(
    adaptive: *mut BvAdaptive,
    seconds: f64,
    scale: f64,
    setting: *mut BvSetting,
) -> BvStatus {
    call(|| {
        let time = Duration::try_from_secs_f64(seconds).ok().filter(|_| scale > 0.0 && scale <= 1.0);
        let time = time.ok_or_else(|| usage("the time must be zero or more, and the scale above 0 and at most 1"))?;
        update(adaptive, setting, |quality| quality.observe(time, scale))
    })
}

/// Takes, once a frame, the distance to the surface ahead or to a target that is in view, or infinity if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_adaptive_approach(
    adaptive: *mut BvAdaptive,
    distance: f64,
    setting: *mut BvSetting,
) -> BvStatus {
    call(|| update(adaptive, setting, |quality| quality.approach(distance)))
}
