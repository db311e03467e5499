//! Many uploads, unattended. One bad file costs that file, and an interrupted run picks up where it stopped.
//!
//! [`run`] is the supervisor. It opens no upload itself: worker processes do, each of which runs [`work`].

mod asset_folder;
mod attempts;
mod choices;
mod edits;
mod files;
mod gallery;
mod history;
mod identity;
mod inputs;
mod journal;
mod lane;
mod manifest;
mod merge;
mod process;
mod record;
mod register;
mod set_aside;
mod shard;
mod worker;
mod workers;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use self::history::History;
use self::journal::Journal;
use self::lane::{Lane, Message, Settled};
use self::shard::Note;
use crate::inference::DEFAULT_MODEL;
use crate::scene::Warning;
use crate::{Error, Model, Progress, ShootOptions, machine};

pub(crate) use asset_folder::belongs_to_batch;
pub use merge::merge;
pub use record::{ErrorClass, Record, Status, Timings};
pub use shard::Shard;
pub use worker::work;
pub use workers::usual_workers;

/// Everything that [`run`] can be told.
#[derive(Clone, Debug)]
pub struct BatchOptions {
    /// How each asset is shot, unless its line of a manifest says otherwise.
    pub shoot: ShootOptions,
    /// Worker processes. By default up to eight for each card that scores, as memory and cores allow. Otherwise two for
    /// each GPU, or else one for each four cores and at least two, so that one loads while another scores.
    pub jobs: Option<usize>,
    /// The longest that one asset may take. Its search stops half way through.
    pub timeout: Duration,
    /// The most resident memory that a worker may have, in bytes.
    pub memory_limit: u64,
    /// The share of the assets that this run takes.
    pub shard: Option<Shard>,
    /// Whether failed assets are tried again even if they have not changed.
    pub retry_failed: bool,
}

/// What a run has done so far, or in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The assets that the inputs name.
    pub assets: u64,
    /// Those with pictures.
    pub ok: u64,
    /// Those without.
    pub failed: u64,
    /// Those of either kind that an earlier run had finished.
    pub skipped: u64,
    /// Those with doubtful pictures.
    pub needs_review: u64,
    /// The worker processes that may run at once.
    pub workers: usize,
}

/// What a run reports while it works.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The model is being fetched.
    Preparing(Progress<'a>),
    /// An input gave fewer assets than it might seem to.
    Warning(&'a Warning),
    /// An asset has its result.
    Finished(&'a Record, Summary),
}

/// Shoots every asset that `inputs` name into `folder`, and lists them in results.jsonl and a gallery there.
///
/// An input is a model, a folder of them, a .jsonl manifest, or `-` for a manifest on standard input. `worker` gives the
/// command of a process that calls [`work`] with the same folder and options. Once `stop` is set, the assets in hand are
/// dropped and the run ends in good order. An error means that the run could not go on, and blames no asset.
pub fn run(
    inputs: &[PathBuf],
    folder: &Path,
    options: &BatchOptions,
    worker: &(dyn Fn() -> Command + Sync),
    stop: &AtomicBool,
    report: &mut dyn FnMut(Event),
) -> Result<Summary, Error> {
    options.shoot.search.check()?;
    let sources = inputs::Sources::open(inputs, folder)?;
    let devices = machine::equal_devices(&options.shoot.machine)?;
    let name = options.shoot.model.as_deref().unwrap_or(DEFAULT_MODEL);
    let model = Model::locate(name, &mut |progress| report(Event::Preparing(progress)))?;
    let taste = identity::taste(&model, &options.shoot)?;
    let journal = Journal::open(folder)?;
    let history = History::read(folder, journal.read()?, options.shard)?;
    let note = options.shard.map(Note::new);
    note.iter().try_for_each(|note| note.write(folder))?;
    sources.warnings.iter().for_each(|warning| report(Event::Warning(warning)));

    let (messages, inbox) = mpsc::channel();
    let queue = Mutex::new(sources.stream(options.shard, messages.clone()));
    let halt = AtomicBool::new(false);
    let mut lanes = options.jobs.unwrap_or_else(|| workers::on_this_host(&devices)).max(1);
    let mut summary = Summary { workers: lanes, ..Summary::default() };
    let mut failure = None;
    let mut listed = None;
    std::thread::scope(|scope| {
        for device in devices.uuids.iter().cycle().take(lanes) {
            let device = (devices.uuids.len() > 1).then_some(device.as_str());
            let lane =
                Lane { folder, options, taste, history: &history, command: worker, device, stops: [stop, &halt] };
            let queue = &queue;
            let messages = messages.clone();
            scope.spawn(move || messages.send(Message::Ended(lane.serve(queue, &messages))));
        }
        while let Some(message) = (lanes > 0).then(|| inbox.recv().ok()).flatten() {
            let outcome = match message {
                Message::Listed => {
                    summary.assets += 1;
                    Ok(())
                }
                Message::AllListed(keys) => {
                    listed = Some(keys);
                    Ok(())
                }
                Message::Finished { settled, counts } => {
                    let Settled { record, is_skipped } = *settled;
                    let is_listed = history.results.get(&record.id) == Some(&record);
                    let appended = if is_listed { Ok(()) } else { journal.append(&record) };
                    appended.map(|()| {
                        if counts {
                            summary.count(&record, is_skipped);
                        }
                        report(Event::Finished(&record, summary));
                    })
                }
                Message::Ended(outcome) => {
                    lanes -= 1;
                    outcome
                }
            };
            if let Err(error) = outcome {
                halt.store(true, Ordering::Relaxed);
                failure.get_or_insert(error);
            }
        }
    });
    // A fault in the inputs that this run did not meet again has been mended.
    let is_whole = failure.is_none() && listed.is_some() && summary.ok + summary.failed == summary.assets;
    let is_ours = |record: &Record| options.shard.is_none_or(|shard| shard.holds(shard::key(&record.id)));
    let is_mended =
        |record: &Record| !record.is_asset() && history.results.get(&record.id) == Some(record) && is_ours(record);
    let finished = journal.finish(|record| !(is_whole && is_mended(record)));
    failure.map_or(finished, Err)?;
    if is_whole && listed.as_ref().is_some_and(Vec::is_empty) {
        return Err(Error::input(Path::new("standard input"), inputs::EMPTY_MANIFEST));
    }
    if let Some(mut note) = note.filter(|_| is_whole) {
        note.listed = listed;
        note.write(folder)?;
    }
    Ok(summary)
}

impl Summary {
    fn count(&mut self, record: &Record, is_skipped: bool) {
        let one = u64::from;
        self.ok += one(record.status == Status::Ok);
        self.failed += one(record.status == Status::Failed);
        self.skipped += one(is_skipped);
        self.needs_review += one(record.needs_review);
    }
}
