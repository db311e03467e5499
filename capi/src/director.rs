//! A job whose views the engine draws.

use std::ffi::c_void;
use std::time::Duration;

use belvedere::glam::DVec3;
use belvedere::{Director, Exchange, Mode, Stage};

use crate::call::{call, create};
use crate::exchange::BvExchange;
use crate::input::{UserData, descriptor, given, offer, output, set, slice};
use crate::job::{BvJob, BvJobDesc, JobSettings, Work};
use crate::physics::{BvCastCallback, BvLeavesSolidCallback, RayCallbacks};
use crate::scorer::BvScorer;
use crate::status::{BvStatus, Result, usage};
use crate::values::{self, BvBounds, BvCamera, BvImage};

/// What an engine says about its world. Only the bounds are needed, but rays give much better shots.
#[repr(C)]
pub struct BvStageDesc {
    pub size: usize,
    /// The box round what is worth looking at, without any sky.
    pub bounds: BvBounds,
    /// Places where a visitor's eye can be, as three doubles each.
    pub spawn_points: *const f64,
    pub spawn_point_count: u32,
    /// A BV_MODE_ value. Without rays, BV_MODE_AUTO is a world.
    pub mode: u32,
    /// Called about two million times for a world, and only from bv_job_step, so give each step a few milliseconds.
    pub cast: BvCastCallback,
    /// Optional, beside `cast`.
    pub leaves_solid: BvLeavesSolidCallback,
    pub ray_user: *mut c_void,
    /// Seconds of silence after which other views are asked for. The third silence in a row ends the search. By default 10.
    pub patience: f64,
    /// The buffers that bv_job_tell_exported refers to, with tiles of bv_scorer_tile_size and no statistics.
    pub exchange: *const BvExchange,
}

/// A view to draw.
#[repr(C)]
pub struct BvRequest {
    pub id: u64,
    pub camera: BvCamera,
    /// The job's width over its height.
    pub aspect: f64,
}

/// Starts a search of a world that the engine draws. Each frame, step it, ask it and tell it. Its shots have no pixels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_direct(
    stage: *const BvStageDesc,
    scorer: *mut BvScorer,
    desc: *const BvJobDesc,
    job: *mut *mut BvJob,
) -> BvStatus {
    create(job, || {
        let given = descriptor(stage)?;
        let mode = values::mode(given.mode)?;
        let usual = Stage::new(given.bounds.into());
        let (settings, options) = JobSettings::read(scorer, desc, mode.unwrap_or(Mode::World), false)?;
        let context = &settings.scorer.context;
        let points = given.spawn_points.cast::<[f64; 3]>();
        let exchange = || {
            Ok(Exchange { export: descriptor(given.exchange)?.duplicate()?, device: context.machine()?.device.clone() })
        };
        let patience = set(given.patience).map_or(Ok(usual.patience), Duration::try_from_secs_f64);
        let stage = Stage {
            aspect: settings.size.aspect(),
            spawn_points: slice(points, given.spawn_point_count as usize, 1 << 20, "the spawn points")?
                .iter()
                .copied()
                .map(DVec3::from)
                .collect(),
            has_physics: given.cast.is_some(),
            mode,
            patience: patience.map_err(|_| usage("the patience must be a finite time"))?,
            exchange: (!given.exchange.is_null()).then(|| -> Result<_> { exchange() }).transpose()?,
            ..usual
        };
        let director = Director::start(&settings.scorer.scorer, stage, options, context.threads)?;
        let rays = RayCallbacks { cast: given.cast, leaves_solid: given.leaves_solid, user: UserData(given.ray_user) };
        Ok(settings.begin(Work::Directing(director.into(), rays)))
    })
}

unsafe fn direct(job: *mut BvJob, body: impl FnOnce(&mut Director) -> Result) -> BvStatus {
    call(|| {
        given(job, "the job")?.work.take(|work| match work {
            Work::Directing(director, _) => body(director),
            Work::Shooting(_) => Err(usage("only a job from bv_job_direct is asked and told")),
        })
    })
}

/// Takes up to `capacity` views to draw. There may be none until after more steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_ask(
    job: *mut BvJob,
    requests: *mut BvRequest,
    capacity: u32,
    count: *mut u32,
) -> BvStatus {
    direct(job, |director| {
        let count = output(count, 0, "the place for the count")?;
        if capacity > 0 {
            output(requests, std::mem::zeroed(), "the place for the requests")?;
        }
        let aspect = (*job).settings.size.aspect();
        for proposal in director.ask(capacity as usize) {
            requests.add(*count as usize).write(BvRequest { id: proposal.id, camera: proposal.camera.into(), aspect });
            *count += 1;
        }
        Ok(())
    })
}

/// Answers a request: at any time, in any order, or never. `image` holds the whole picture at any size, and is
/// stretched to the scorer's tile. Null says that the view cannot be drawn. An id that is unknown or answered is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_tell(job: *mut BvJob, id: u64, image: *const BvImage) -> BvStatus {
    direct(job, |director| Ok(director.tell(id, (!image.is_null()).then(|| values::pixels(image)).transpose()?)?))
}

/// Answers with the exchange's next batch, whose tiles are those of `ids` in order, and gives its number. The work that
/// draws it must have been submitted or, where there are no semaphores, have finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_tell_exported(
    job: *mut BvJob,
    ids: *const u64,
    count: u32,
    batch: *mut u64,
) -> BvStatus {
    direct(job, |director| offer(batch, director.tell_exported(slice(ids, count as usize, 1 << 20, "the ids")?)?))
}

/// How many exported batches have been read. Submit batch n only once that has reached n minus the number of slots,
/// even with semaphores, since a job that ends signals no more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_batches_read(job: *mut BvJob, count: *mut u64) -> BvStatus {
    direct(job, |director| output(count, director.batches_read(), "the place for the count").map(drop))
}
