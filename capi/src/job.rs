//! A search that advances in steps, and its shots.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use belvedere::inference::{Head, Prompts};
use belvedere::{Director, Error, Mode, Progress, SearchOptions, SearchResult, Size, Stop, Task, Viewfinder};

use crate::call::{call, create, destroy};
use crate::input::{UserData, descriptor, fill, flags, given, output, path, set, slice, text};
use crate::lock::NonReentrantMutex;
use crate::memory::Reservation;
use crate::physics::RayCallbacks;
use crate::progress::{BvProgressCallback, report};
use crate::scene::{BvScene, Level};
use crate::scorer::{BvScorer, LoadedScorer};
use crate::status::{BvStatus, Result, usage};
use crate::values::{BvBounds, BvCamera};

/// What a scored view keeps.
const VIEW_BYTES: u64 = 4096;

/// Find the cameras, and render no pictures.
pub const BV_JOB_CAMERAS_ONLY: u32 = 1;

#[repr(C)]
pub struct BvJobDesc {
    pub size: usize,
    /// Different shots, up to 99. By default 6.
    pub count: u32,
    /// Views that the scorer sees. By default 210 for a world and 32 for an object; on CUDA, 4,200 and 256.
    pub budget: u32,
    /// The pictures' size, up to 8192 a side. If both are zero, 1280 by 720, or 1024 by 1024 for what is known to be an object.
    pub width: u32,
    pub height: u32,
    pub seed: u64,
    /// What a good picture shows, in UTF-8.
    pub prompts: *const *const c_char,
    /// What it does not show.
    pub avoid: *const *const c_char,
    pub prompt_count: u32,
    pub avoid_count: u32,
    /// The path of a file from `belvedere train`, which judges in place of prompts.
    pub head: *const c_char,
    /// In a world, cameras stand in this box. Of an object, the part in it is shown. By default, everywhere.
    pub region: BvBounds,
    pub progress: BvProgressCallback,
    pub progress_user: *mut c_void,
    /// The most tiles in one submit, for a queue that also draws frames. By default, what suits the scorer.
    pub most_tiles: u32,
    /// BV_JOB_ bits.
    pub flags: u32,
}

/// A chosen view.
#[repr(C)]
pub struct BvShot {
    pub size: usize,
    pub camera: BvCamera,
    /// They last as long as the job. Null if it renders no pictures.
    pub pixels: *const u8,
    pub width: u32,
    pub height: u32,
    /// From 0 to 1.
    pub score: f32,
    /// In stops.
    pub exposure: f32,
}

/// A search, and then its shots.
pub struct BvJob {
    pub(crate) work: NonReentrantMutex<Work>,
    result: OnceLock<Result<JobOutput>>,
    pub(crate) settings: JobSettings,
}

pub(crate) struct JobOutput {
    search: SearchResult,
    /// One for each view, or none.
    pictures: Vec<Vec<u8>>,
}

pub(crate) enum Work {
    Shooting(Task<JobOutput>),
    Directing(Box<Director>, RayCallbacks),
}

/// What both kinds of job are told.
pub(crate) struct JobSettings {
    pub size: Size,
    has_pictures: bool,
    stop: Stop,
    progress: BvProgressCallback,
    user: UserData,
    _reservation: Reservation,
    pub scorer: Arc<LoadedScorer>,
}

unsafe fn texts(list: *const *const c_char, count: u32) -> Result<Vec<String>> {
    let read = |&one: &*const c_char| text(one, "a prompt")?.ok_or_else(|| usage("a prompt is null"));
    slice(list, count as usize, 256, "the list of prompts")?.iter().map(read).collect()
}

impl JobSettings {
    pub unsafe fn read(
        scorer: *mut BvScorer,
        desc: *const BvJobDesc,
        mode: Mode,
        renders: bool,
    ) -> Result<(Self, SearchOptions)> {
        let scorer = given(scorer, "the scorer")?.0.clone();
        let desc = descriptor(desc)?;
        let size = set([desc.width, desc.height]).map_or(Ok(mode.default_size()), Size::try_from)?;
        let head = path(desc.head).map(|path| Head::read(&path)).transpose().map_err(Error::from)?;
        let wanted = texts(desc.prompts, desc.prompt_count)?;
        let avoid = texts(desc.avoid, desc.avoid_count)?;
        let reads_text = wanted.len() + avoid.len() > 0;
        let has_pictures = flags(desc.flags)? == [false] && renders;
        let usual = SearchOptions::default();
        let options = SearchOptions {
            count: set(desc.count as usize).unwrap_or(usual.count),
            prompts: Prompts { wanted, avoid, head, ..Prompts::default() },
            region: set(desc.region).map(Into::into),
            budget: set(desc.budget as usize),
            seed: desc.seed,
            most_tiles: set(desc.most_tiles as usize),
            ..usual
        };
        options.check()?;
        let pictures = size.pixels().map(u64::from).iter().product::<u64>() * 4 * options.count as u64;
        // The text tower is about as large as the image tower, and is held in f32 for a moment.
        let bytes = [
            (has_pictures, pictures),
            (reads_text, scorer.parameters * 5),
            (true, options.budget.unwrap_or(4200) as u64 * VIEW_BYTES),
        ];
        let _reservation =
            scorer.context.memory.reserve(bytes.iter().filter(|part| part.0).map(|part| part.1).sum(), "the job")?;
        let stop = options.stop.clone();
        let user = UserData(desc.progress_user);
        Ok((Self { size, has_pictures, stop, progress: desc.progress, user, _reservation, scorer }, options))
    }

    pub fn begin(self, work: Work) -> BvJob {
        BvJob { work: NonReentrantMutex::new(work), result: OnceLock::new(), settings: self }
    }
}

/// Starts to search a scene and to render its best views. It returns at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_shoot(
    scene: *mut BvScene,
    scorer: *mut BvScorer,
    desc: *const BvJobDesc,
    job: *mut *mut BvJob,
) -> BvStatus {
    create(job, || {
        let level = Level::of(scene)?;
        let (settings, options) = JobSettings::read(scorer, desc, level.mode, true)?;
        if !Arc::ptr_eq(&level.context, &settings.scorer.context) {
            return Err(usage("the scene and the scorer must be of one context"));
        }
        let scene = level.snapshot();
        let scorer = settings.scorer.scorer.clone();
        let JobSettings { size, has_pictures, .. } = settings;
        let task = Task::start(level.context.threads, settings.stop.clone(), move |progress| {
            let machine = level.context.machine.as_ref().expect("a scene has one");
            let renderer = level.renderer.clone();
            let viewfinder = Viewfinder {
                machine,
                scene: &scene,
                mode: level.mode,
                front: level.front,
                renderer,
                warnings: Vec::new(),
            };
            let result = viewfinder.find(&scorer, &options, size.aspect(), None, progress)?;
            let pictures = has_pictures.then(|| viewfinder.photograph(&result.views, size, &options.stop, progress));
            Ok(JobOutput { search: result, pictures: pictures.transpose()?.unwrap_or_default() })
        })?;
        Ok(settings.begin(Work::Shooting(task)))
    })
}

/// Advances a job, and makes its callbacks, for up to `seconds`, which may be zero. Between steps the job's threads do
/// one more batch of tiles or one more picture, and then wait.
///
/// Sets `done` once the job has ended. From then on it returns the job's own status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_step(job: *mut BvJob, seconds: f64, done: *mut i32) -> BvStatus {
    call(|| {
        let done = output(done, 0, "the place for done")?;
        let BvJob { work, result, settings } = given(job, "the job")?;
        if seconds.is_nan() || seconds < 0.0 {
            return Err(usage("a step's time must be zero or more"));
        }
        let time = Duration::from_secs_f64(seconds.min(1e9));
        let mut progress = |progress: Progress| {
            if report(settings.progress, settings.user, progress) {
                settings.stop.cancel();
            }
        };
        work.take(|work| {
            let outcome = match work {
                _ if result.get().is_some() => None,
                Work::Shooting(task) => task.step(time, &mut progress),
                Work::Directing(director, rays) => director
                    .step(time, rays.physics(), &mut progress)
                    .map(|search| Ok(JobOutput { search: search?, pictures: Vec::new() })),
            };
            if let Some(Ok(output)) = outcome.map(|outcome| result.get_or_init(|| Ok(outcome?))) {
                settings.scorer.context.log.warn(&output.search.warnings);
            }
            Ok(())
        })?;
        *done = result.get().is_some().into();
        result.get().and_then(|result| result.as_ref().err()).cloned().map_or(Ok(()), Err)
    })
}

/// Ends the search early. The job goes on to deliver the best so far. One that the engine draws fails if it has been
/// told no usable picture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_finish(job: *mut BvJob) -> BvStatus {
    call(|| given(job, "the job").map(|job| job.settings.stop.finish()))
}

/// Has the job end with BV_ERROR_CANCELLED. It may be called during a step, from a callback or another thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_cancel(job: *mut BvJob) -> BvStatus {
    call(|| given(job, "the job").map(|job| job.settings.stop.cancel()))
}

/// How many shots it has: none until it has ended well, and then at least one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_shot_count(job: *const BvJob) -> u32 {
    job_output(job).map_or(0, |output| output.search.views.len() as u32)
}

unsafe fn job_output<'a>(job: *const BvJob) -> Result<&'a JobOutput> {
    let result =
        given(job, "the job")?.result.get().ok_or_else(|| usage("the job has not ended; step it until it is done"))?;
    result.as_ref().map_err(Clone::clone)
}

/// The shot at `index`, from 0 for the best.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_shot(job: *const BvJob, index: u32, shot: *mut BvShot) -> BvStatus {
    call(|| {
        let JobOutput { search, pictures } = job_output(job)?;
        let [width, height] = (*job).settings.size.pixels();
        let view = search.views.get(index as usize).ok_or_else(|| usage(format!("there is no shot {index}")))?;
        let pixels = pictures.get(index as usize).map_or(std::ptr::null(), |pixels| pixels.as_ptr());
        fill(shot, || {
            Ok(BvShot {
                size: 0,
                camera: view.camera.into(),
                pixels,
                width,
                height,
                score: view.score,
                exposure: view.exposure,
            })
        })
    })
}

/// Cancels a job that has not ended, and waits for the batch or the picture that is under way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_job_destroy(job: *mut BvJob) {
    destroy(job);
}
