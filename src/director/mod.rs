//! A search of a world that an engine draws by itself.

mod crew;
mod inbox;
mod rays;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use glam::DVec3;

use self::crew::{Call, Reply};
pub(crate) use self::rays::Blind;
pub use self::rays::Physics;
use crate::renderer::{Device, Export};
use crate::scene::Bounds;
use crate::search::Proposal;
use crate::task::Worker;
use crate::{Error, Findings, Mode, Pixels, Progress, Scorer, SearchOptions};

/// A step returns this soon whatever time it is given, so that silences are noticed.
const MAX_STEP: Duration = Duration::from_millis(50);

/// What a step takes if it has physics and is given no time. One ray a frame would take hours.
const RAY_STEP: Duration = Duration::from_millis(2);

/// What an engine says about its world.
pub struct Stage {
    /// The box round what is worth looking at, without any sky.
    pub bounds: Bounds,
    /// The pictures' width over their height.
    pub aspect: f64,
    /// Places where a visitor's eye can be.
    pub spawn_points: Vec<DVec3>,
    /// Whether every step brings [`Physics`]. Rays keep cameras out of walls, and compose the views.
    pub has_physics: bool,
    /// By default, rays decide. Without them it is a world.
    pub mode: Option<Mode>,
    /// How long the search waits in silence before it asks for other views. The third silence in a row ends it.
    pub patience: Duration,
    /// The buffers that [`Director::tell_exported`] refers to.
    pub exchange: Option<Exchange>,
}

impl Stage {
    /// A world of which only the bounds are known, for 16:9 pictures, with ten seconds' patience.
    pub fn new(bounds: Bounds) -> Self {
        Self {
            bounds,
            aspect: 16.0 / 9.0,
            spawn_points: Vec::new(),
            has_physics: false,
            mode: None,
            patience: Duration::from_secs(10),
            exchange: None,
        }
    }

    fn check(&self) -> Result<(), Error> {
        let fault = if self.bounds.is_empty() || !self.bounds.radius().is_normal() {
            "the bounds must be a finite box that is more than a point, with no min above its max"
        } else if !(1e-4..=1e4).contains(&self.aspect) {
            "the aspect must be from 0.0001 to 10000"
        } else if !self.spawn_points.iter().all(|point| point.is_finite()) {
            "the spawn points must be finite"
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault.into()))
    }
}

/// An engine's exported tile buffers. CUDA scores them in place; for any other scorer `device` copies them.
pub struct Exchange {
    /// The buffers and any semaphores, under the rules of our own exports. Tiles have [`crate::Scorer::tile_size`] pixels a
    /// side, and no statistics follow them.
    pub export: Export,
    /// A device on the same GPU.
    pub device: Arc<Device>,
}

/// Hands out cameras and takes back pictures, in any order, late or never. It plans and scores on threads of its own.
///
/// Each frame, [`step`](Self::step) it, [`ask`](Self::ask) for as many cameras as there is time to draw, and
/// [`tell`](Self::tell) whichever pictures are ready. Dropping it cancels the search.
pub struct Director {
    replies: Sender<Reply>,
    worker: Worker<Findings, Call>,
    waiting: VecDeque<Proposal>,
    /// The ids that have been asked and not answered.
    open: HashSet<u64>,
    tile_size: u32,
    patience: Duration,
    /// When the engine last took a camera or answered one, unless the worker has been told of the silence since.
    active: Option<Instant>,
    /// The exchange's slots, and the tiles in each.
    ring: Option<(u64, usize)>,
    /// Batches told, and batches read.
    batches: [u64; 2],
}

impl Director {
    /// Starts a search on at most this many `threads`, or with zero, on one a core.
    pub fn start(scorer: &Scorer, mut stage: Stage, options: SearchOptions, threads: usize) -> Result<Self, Error> {
        options.check()?;
        stage.check()?;
        let scorer = scorer.clone();
        let exchange = stage.exchange.take();
        let tile_size = scorer.tile_size();
        let tile_bytes = 4 * u64::from(scorer.tile_size()).pow(2);
        let ring = exchange
            .as_ref()
            .map(|Exchange { export, .. }| (export.slots.len() as u64, (export.buffer_size / tile_bytes) as usize));
        if ring.is_some_and(|(slots, capacity)| slots == 0 || capacity == 0) {
            return Err(Error::Usage(format!(
                "there must be an exported buffer, with room for a tile of {tile_bytes} bytes"
            )));
        }
        let (replies, inbox) = mpsc::channel();
        let stop = options.stop.clone();
        let patience = stage.patience;
        let worker =
            Worker::start(threads, stop, move |line| crew::search(&scorer, (inbox, exchange), &stage, &options, line))?;
        Ok(Self {
            replies,
            worker,
            waiting: VecDeque::new(),
            open: HashSet::new(),
            tile_size,
            patience,
            active: None,
            ring,
            batches: [0; 2],
        })
    }

    /// Casts the search's rays and reports its progress, on this thread, for up to `time`. It returns sooner with news.
    /// With physics, no time means 2 ms. Gives the result once.
    pub fn step(
        &mut self,
        time: Duration,
        mut physics: Option<&mut dyn Physics>,
        progress: &mut dyn FnMut(Progress),
    ) -> Option<Result<Findings, Error>> {
        if self.waiting.is_empty() && self.active.take_if(|since| since.elapsed() > self.patience).is_some() {
            let _ = self.replies.send(Reply::Silence);
        }
        let time = if time.is_zero() && physics.is_some() { RAY_STEP } else { time };
        let outcome = self.worker.step(time.min(MAX_STEP), progress, |call| match call {
            Call::Rays(rays) => {
                rays.answer(physics.as_deref_mut());
                true
            }
            Call::Read(batch) => {
                self.batches[1] = batch;
                false
            }
            Call::Cameras(proposals) => {
                self.waiting.extend(proposals);
                false
            }
        });
        outcome.inspect(|_| self.waiting.clear())
    }

    /// Up to `most` cameras to draw, with the stage's aspect.
    pub fn ask(&mut self, most: usize) -> Vec<Proposal> {
        let proposals: Vec<_> = self.waiting.drain(..most.min(self.waiting.len())).collect();
        self.open.extend(proposals.iter().map(|proposal| proposal.id));
        self.active = proposals.first().map(|_| Instant::now()).or(self.active);
        proposals
    }

    /// Answers with the whole picture in sRGB, or with none for a view that cannot be drawn. The pixels are copied, and
    /// stretched to [`crate::Scorer::tile_size`] a side. Alpha is ignored, and so is an `id` that is unknown or answered.
    pub fn tell(&mut self, id: u64, picture: Option<Pixels>) -> Result<(), Error> {
        if self.open.contains(&id) {
            let picture = picture.map(|picture| picture.shrunk(2 * self.tile_size)).transpose()?;
            self.open.remove(&id);
            self.reply(Reply::Picture(id, picture));
        }
        Ok(())
    }

    /// Answers with the exchange's next batch, whose tiles are those of `ids` in order, and returns its number. The work
    /// that draws it has been submitted or, where there are no semaphores, has finished.
    pub fn tell_exported(&mut self, ids: &[u64]) -> Result<u64, Error> {
        let Some((slots, capacity)) = self.ring else {
            return Err(Error::Usage("the search was started without exported buffers".into()));
        };
        if !(1..=capacity).contains(&ids.len()) {
            return Err(Error::Usage(format!("a batch must have from 1 to {capacity} tiles")));
        }
        if self.batches[0] - self.batches[1] >= slots {
            return Err(Error::Usage("every slot holds a batch that is yet to be read; step until one is free".into()));
        }
        self.batches[0] += 1;
        ids.iter().for_each(|id| _ = self.open.remove(id));
        self.reply(Reply::Batch(self.batches[0], ids.into()));
        Ok(self.batches[0])
    }

    /// How many batches have been read, so that their slots may be drawn into again. Go by this even where there are
    /// semaphores, since a search that ends signals no more.
    pub fn batches_read(&self) -> u64 {
        self.batches[1]
    }

    /// Ends the search with the best so far, as [`crate::Stop::finish`] does.
    pub fn finish(&self) {
        self.worker.stop.finish();
    }

    fn reply(&mut self, reply: Reply) {
        self.active = Some(Instant::now());
        // A search that has ended needs no more answers.
        let _ = self.replies.send(reply);
    }
}
