//! The viewer's slow jobs, each on threads of its own: searches, saves and final pictures.
//! None of it knows of adaptive quality.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, mpsc};
use std::time::{Duration, Instant};

use super::atlas::THUMBNAIL;
use super::context::Context;
use super::shots_file::SavedPicture;
use crate::pictures::draw::{Drawn, PictureJob, PictureRequest};
use crate::scene::{Camera, Warning};
use crate::{Error, Model, Progress, ScoredView, Scorer, SearchOptions, ShootOptions, Stop, Task};

/// Tiles in one submit of a search, which frames wait behind.
const SOFTWARE_BATCH: usize = 6;
const GPU_BATCH: usize = 64;

/// A shot in the strip.
pub struct ShotEntry {
    pub camera: Camera,
    /// Zero if no scorer has seen it.
    pub score: f32,
    /// It is in shots.json, and not only proposed.
    pub is_saved: bool,
    /// A tile.
    pub thumbnail: Vec<u8>,
}

/// Work that gives entries for the strip, and things to report.
pub type ShotJob<T> = Task<(Vec<ShotEntry>, Vec<T>)>;

impl Context {
    /// `views` are cameras with their scores.
    pub fn entries(&self, views: &[(Camera, f32)], is_saved: bool) -> Result<Vec<ShotEntry>, Error> {
        let cameras = Vec::from_iter(views.iter().map(|view| view.0));
        let mut entries = Vec::new();
        if !cameras.is_empty() {
            self.viewfinder().for_each_tile(&cameras, self.aspect(), THUMBNAIL, |index, pixels, _| {
                entries.push(ShotEntry {
                    camera: views[index].0,
                    score: views[index].1,
                    is_saved,
                    thumbnail: pixels.into(),
                });
                Ok(())
            })?;
        }
        Ok(entries)
    }

    /// Proposes shots. Each `round` has a seed of its own.
    pub fn search(self: &Arc<Self>, round: u64) -> Result<ShotJob<Warning>, Error> {
        let stop = Stop::default();
        let start = Instant::now();
        self.start(stop.clone(), move |this, progress| {
            let ShootOptions { search, time_limit, .. } = &this.options;
            let mut kept = this.scorer.lock().unwrap_or_else(PoisonError::into_inner);
            let scorer = match &mut *kept {
                Some(scorer) => scorer,
                none => {
                    let model = locate(this.options.model_name().into(), &stop, progress)?;
                    none.insert(Scorer::new(&this.machine, &model, &this.mode.prompts(&search.prompts))?)
                }
            };
            let is_software = this.machine.is_software();
            let most_tiles = Some(if is_software { SOFTWARE_BATCH } else { GPU_BATCH });
            let search = SearchOptions { seed: search.seed.wrapping_add(round), most_tiles, stop, ..search.clone() };
            let deadline = time_limit.and_then(|limit| start.checked_add(limit));
            let found = this.viewfinder().find(scorer, &search, this.aspect(), deadline, progress)?;
            let views: Vec<_> = found.views.iter().map(|view| (view.camera, view.score)).collect();
            Ok((this.entries(&views, false)?, found.warnings))
        })
    }

    /// Writes the pictures that `render` would for this camera, and adds them to shots.json.
    pub fn save(self: &Arc<Self>, camera: Camera, score: f32) -> Result<ShotJob<PathBuf>, Error> {
        self.start(Stop::default(), move |this, _| {
            let viewfinder = this.viewfinder();
            let options = &this.options;
            let mut pictures = Vec::new();
            for (index, &size) in options.sizes.iter().enumerate() {
                if !options.sizes[..index].contains(&size) {
                    let view = viewfinder.meter(vec![ScoredView { camera, score, exposure: 0.0 }], size.aspect())?[0];
                    let requests = [PictureRequest::new(&view, size.aspect())];
                    let encode = |Drawn { pixels, sun, .. }| {
                        let saved = |format| SavedPicture {
                            size,
                            format,
                            view,
                            sun,
                            file: options.encode(format, &pixels, size),
                        };
                        Vec::from_iter(options.formats().into_iter().map(saved))
                    };
                    let stop = Stop::default();
                    let job = PictureJob::new(&requests, size, &stop);
                    pictures.extend(viewfinder.collect_pictures(job, |_| {}, encode)?.into_iter().flatten());
                }
            }
            let paths = this.shots_file.add(&viewfinder, options, &pictures)?;
            Ok((this.entries(&[(camera, score)], true)?, paths))
        })
    }

    /// A final picture of `size` for each of `eyes`, lit and exposed as one that is saved from `camera` would be.
    pub fn refine(
        self: &Arc<Self>,
        camera: Camera,
        eyes: Vec<Camera>,
        size: [u32; 2],
        stop: Stop,
    ) -> Result<Task<Vec<u8>>, Error> {
        self.start(stop.clone(), move |this, _| {
            let view =
                this.viewfinder().meter(vec![ScoredView { camera, score: 0.0, exposure: 0.0 }], this.aspect())?[0];
            stop.check()?;
            let requests = Vec::from_iter(
                eyes.into_iter().map(|camera| PictureRequest { camera, ..PictureRequest::new(&view, this.aspect()) }),
            );
            let job = PictureJob { requests: &requests, size, has_short_submits: true, stop: &stop };
            Ok(this.viewfinder().collect_pictures(job, |_| {}, |drawn| drawn.pixels)?.concat())
        })
    }

    fn start<T: Send + 'static>(
        self: &Arc<Self>,
        stop: Stop,
        work: impl FnOnce(&Self, &mut dyn FnMut(Progress)) -> Result<T, Error> + Send + 'static,
    ) -> Result<Task<T>, Error> {
        let this = self.clone();
        Task::start(0, stop, move |progress| {
            // SAFETY: this has no precondition. On Linux it lowers only the calling thread, so frames come first.
            rayon::broadcast(|_| unsafe { libc::nice(10) });
            work(&this, progress)
        })
    }
}

/// A download cannot be interrupted, so it has a thread that holds nothing else and that nothing waits for.
fn locate(name: String, stop: &Stop, progress: &mut dyn FnMut(Progress)) -> Result<Model, Error> {
    let (sender, reports) = mpsc::channel();
    let download = move || Model::locate(&name, &mut |progress| drop(sender.send(progress.detach())));
    let thread = std::thread::Builder::new().spawn(download).map_err(|error| Error::Thread(error.to_string()))?;
    while !thread.is_finished() {
        stop.check()?;
        reports.try_iter().last().inspect(|(report, file)| progress(report.attach(file)));
        std::thread::sleep(Duration::from_millis(50));
    }
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
