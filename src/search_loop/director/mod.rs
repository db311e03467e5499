//! A search of a world that an engine draws by itself.

mod evaluator;
mod messages;
pub mod physics;
mod ray_proxy;
mod receiver;
pub mod stage;

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use self::messages::{FromEngine, ToEngine};
use self::physics::Physics;
use crate::job::task::SteppedWorker;
use crate::search::Proposal;
use crate::{Error, Exchange, Pixels, Progress, Scorer, SearchOptions, SearchResult, Stage};

/// A step returns this soon whatever time it is given, so that timeouts are noticed.
const MAX_STEP: Duration = Duration::from_millis(50);

/// What a step takes if it has physics and is given no time. One ray a frame would take hours.
const RAY_STEP: Duration = Duration::from_millis(2);

/// That of an exchange.
#[derive(Clone, Copy)]
struct RingSize {
    slots: u64,
    /// Tiles in each.
    capacity: usize,
}

/// Hands out cameras and takes back pictures, in any order, late or never. It plans and scores on threads of its own.
///
/// Each frame, [`step`](Self::step) it, [`ask`](Self::ask) for as many cameras as there is time to draw, and
/// [`tell`](Self::tell) whichever pictures are ready. Dropping it cancels the search.
pub struct Director {
    replies: Sender<FromEngine>,
    worker: SteppedWorker<SearchResult, ToEngine>,
    waiting: VecDeque<Proposal>,
    /// The ids that have been asked and not answered.
    open: HashSet<u64>,
    tile_size: u32,
    patience: Duration,
    /// When the engine last took a camera or answered one, unless the worker has been told of a timeout since.
    active: Option<Instant>,
    ring: Option<RingSize>,
    batches_told: u64,
    batches_read: u64,
}

impl Director {
    /// Starts a search on at most this many `threads`, or with zero, on one a core.
    pub fn start(scorer: &Scorer, mut stage: Stage, options: SearchOptions, threads: usize) -> Result<Self, Error> {
        options.check()?;
        stage.check()?;
        let scorer = scorer.clone();
        let exchange = stage.exchange.take();
        let tile_size = scorer.tile_size();
        let tile_bytes = 4 * u64::from(tile_size).pow(2);
        let ring = exchange.as_ref().map(|Exchange { export, .. }| RingSize {
            slots: export.slots.len() as u64,
            capacity: (export.buffer_size / tile_bytes) as usize,
        });
        if ring.is_some_and(|ring| ring.slots == 0 || ring.capacity == 0) {
            return Err(Error::Usage(format!(
                "there must be an exported buffer, with room for a tile of {tile_bytes} bytes"
            )));
        }

        let (replies, receiver) = mpsc::channel();
        let stop = options.stop.clone();
        let patience = stage.patience;
        let worker = SteppedWorker::start(threads, stop, move |outbox| {
            evaluator::search(&scorer, receiver, exchange, &stage, &options, outbox)
        })?;
        Ok(Self {
            replies,
            worker,
            waiting: VecDeque::new(),
            open: HashSet::new(),
            tile_size,
            patience,
            active: None,
            ring,
            batches_told: 0,
            batches_read: 0,
        })
    }

    /// Casts the search's rays and reports its progress, on this thread, for up to `time`. It returns sooner with news.
    /// With physics, no time means 2 ms. Gives the result once.
    pub fn step(
        &mut self,
        time: Duration,
        mut physics: Option<&mut dyn Physics>,
        progress: &mut dyn FnMut(Progress),
    ) -> Option<Result<SearchResult, Error>> {
        if self.waiting.is_empty() && self.active.take_if(|since| since.elapsed() > self.patience).is_some() {
            let _ = self.replies.send(FromEngine::Timeout);
        }
        let time = if time.is_zero() && physics.is_some() { RAY_STEP } else { time };
        let outcome = self.worker.step(time.min(MAX_STEP), progress, |call| match call {
            ToEngine::Rays(rays) => {
                rays.answer(physics.as_deref_mut());
                true
            }
            ToEngine::Read(batch) => {
                self.batches_read = batch;
                false
            }
            ToEngine::Cameras(proposals) => {
                self.waiting.extend(proposals);
                false
            }
        });
        outcome.inspect(|_| self.waiting.clear())
    }

    /// Up to `max_count` cameras to draw, with the stage's aspect.
    pub fn ask(&mut self, max_count: usize) -> Vec<Proposal> {
        let proposals: Vec<_> = self.waiting.drain(..max_count.min(self.waiting.len())).collect();
        self.open.extend(proposals.iter().map(|proposal| proposal.id));
        self.active = proposals.first().map(|_| Instant::now()).or(self.active);
        proposals
    }

    /// Answers with the whole picture in sRGB, or with none for a view that cannot be drawn. The pixels are copied, and
    /// stretched to [`crate::Scorer::tile_size`] a side. Alpha is ignored, and so is an `id` that is unknown or
    /// answered.
    pub fn tell(&mut self, id: u64, picture: Option<Pixels>) -> Result<(), Error> {
        if self.open.contains(&id) {
            let picture = picture.map(|picture| picture.shrunk(2 * self.tile_size)).transpose()?;
            self.open.remove(&id);
            self.reply(FromEngine::Picture(id, picture));
        }
        Ok(())
    }

    /// Answers with the exchange's next batch, whose tiles are those of `ids` in order, and returns its number. The
    /// work that draws it has been submitted or, where there are no semaphores, has finished.
    pub fn tell_exported(&mut self, ids: &[u64]) -> Result<u64, Error> {
        let Some(RingSize { slots, capacity }) = self.ring else {
            return Err(Error::Usage("the search was started without exported buffers".into()));
        };
        if !(1..=capacity).contains(&ids.len()) {
            return Err(Error::Usage(format!("a batch must have from 1 to {capacity} tiles")));
        }
        if self.batches_told - self.batches_read >= slots {
            return Err(Error::Usage("every slot holds a batch that is yet to be read; step until one is free".into()));
        }
        self.batches_told += 1;
        ids.iter().for_each(|id| _ = self.open.remove(id));
        self.reply(FromEngine::Batch(self.batches_told, ids.into()));
        Ok(self.batches_told)
    }

    /// How many batches have been read, so that their slots may be drawn into again. Go by this even where there are
    /// semaphores, since a search that ends signals no more.
    pub fn batches_read(&self) -> u64 {
        self.batches_read
    }

    /// Ends the search with the best so far, as [`crate::Stop::finish`] does.
    pub fn finish(&self) {
        self.worker.stop.finish();
    }

    fn reply(&mut self, reply: FromEngine) {
        self.active = Some(Instant::now());
        // A search that has ended needs no more answers.
        let _ = self.replies.send(reply);
    }
}
