//! The main thread of a run: it starts a dispatcher for each worker, and appends their results to the journal.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use super::dispatcher::Dispatcher;
use super::history::History;
use super::inputs::choices::Choices;
use super::inputs::listing::{EMPTY_MANIFEST, Inputs};
use super::messages::{FinishedAsset, Message};
use super::options::BatchOptions;
use super::results::fingerprint;
use super::results::journal::Journal;
use super::results::record::Record;
use super::shard::{self, Shard, ShardStatus};
use super::summary::{Event, Summary};
use super::worker::count;
use super::worker::idle::IdleWorkers;
use super::worker::retry::Launcher;
use crate::device::selection::equal_devices;
use crate::{Error, Model};

/// An upload that comes while the gallery is written must wait. So that is done after this long a pause, or after this
/// many times what it took before.
const GALLERY_PAUSE: Duration = Duration::from_secs(5);
const PAUSE_PER_WRITE: u32 = 50;

/// Shoots every asset that `inputs` name into `folder`, and lists them in results.jsonl and a gallery there.
///
/// An input is a model, a folder of them, a .jsonl manifest, the gallery's choices, or `-` for a manifest on standard
/// input. `worker` gives the command of a process that calls [`super::work`] with the same folder and options. Once
/// `stop` is set, the assets in hand are dropped and the run ends in good order. An error means that the run could not
/// go on, and blames no asset.
pub fn run(
    inputs: &[PathBuf],
    folder: &Path,
    options: &BatchOptions,
    worker: &(dyn Fn() -> Command + Sync),
    stop: &AtomicBool,
    report: &mut dyn FnMut(Event),
) -> Result<Summary, Error> {
    options.shoot.check()?;
    let sources = Inputs::open(inputs, folder)?;
    let devices = equal_devices(options.shoot.machine.device.as_deref())?;
    let name = options.shoot.model_name();
    let model = Model::locate(name, &mut |progress| report(Event::Preparing(progress)))?;
    let run_hash = fingerprint::run_hash(&model, &options.shoot)?;
    let journal = Journal::open(folder)?;
    let history = Arc::new(History::read(folder, journal.read()?, options.shard)?);
    let names_assets = !sources.are_only_choices();
    let status = options.shard.filter(|_| names_assets).map(ShardStatus::new);
    status.iter().try_for_each(|status| status.write(folder))?;
    sources.warnings.iter().for_each(|warning| report(Event::Warning(warning)));

    let (messages, inbox) = mpsc::channel();
    let choices = Choices { folder: folder.into(), history: history.clone(), run_hash, options: options.shoot.clone() };
    let queue = Mutex::new(sources.stream(options.shard, choices, messages.clone()));
    let halt = AtomicBool::new(false);
    let workers = options.jobs.unwrap_or_else(|| count::on_this_host(&devices)).max(1);
    let summary = Summary { workers, ..Summary::default() };
    let mut tally = Tally {
        journal,
        history: &history,
        summary,
        dispatchers: workers,
        listed: None,
        failure: None,
        is_gallery_stale: false,
        gallery_pause: GALLERY_PAUSE,
    };
    let named = devices.uuids.iter().map(|device| (devices.uuids.len() > 1).then_some(device.as_str()));
    let idle = IdleWorkers::new(named.cycle().take(workers).collect());
    std::thread::scope(|scope| {
        for _ in 0..workers {
            let launcher = Launcher { folder, options, command: worker, stops: [stop, &halt] };
            let dispatcher = Dispatcher { run_hash, history: &history, launcher, workers: &idle };
            let queue = &queue;
            let messages = messages.clone();
            scope.spawn(move || messages.send(Message::Ended(dispatcher.serve(queue, &messages))));
        }
        while tally.dispatchers > 0 {
            let outcome = match inbox.recv_timeout(tally.gallery_pause) {
                Ok(message) => tally.take(message, report),
                Err(_) => tally.refresh_gallery(),
            };
            if let Err(error) = outcome {
                halt.store(true, Ordering::Relaxed);
                tally.failure.get_or_insert(error);
            }
        }
    });
    drop(idle);
    tally.finish(folder, options.shard, status, names_assets)
}

/// What the main thread has learnt of a run so far.
struct Tally<'a> {
    journal: Journal,
    history: &'a History,
    summary: Summary,
    /// Those that have not ended.
    dispatchers: usize,
    /// The keys of all the assets, once the inputs have ended.
    listed: Option<Vec<u64>>,
    /// The first error that halted the run.
    failure: Option<Error>,
    is_gallery_stale: bool,
    /// How long a run that waits for standard input must be idle before it writes the gallery.
    gallery_pause: Duration,
}

impl Tally<'_> {
    fn take(&mut self, message: Message, report: &mut dyn FnMut(Event)) -> Result<(), Error> {
        match message {
            Message::Listed => self.summary.assets += 1,
            Message::AllListed(keys) => self.listed = Some(keys),
            Message::Finished { finished, is_first_listing } => {
                let FinishedAsset { record, is_skipped } = *finished;
                if !self.is_from_before(&record) {
                    self.journal.append(&record)?;
                    self.is_gallery_stale = true;
                }
                if is_first_listing {
                    self.summary.count(&record, is_skipped);
                }
                report(Event::Finished(&record, self.summary));
            }
            Message::Ended(result) => {
                self.dispatchers -= 1;
                result?;
            }
        }
        Ok(())
    }

    /// Lets a process that a site keeps be reviewed while it runs.
    fn refresh_gallery(&mut self) -> Result<(), Error> {
        let is_waiting = self.listed.is_none() && self.summary.ok + self.summary.failed == self.summary.assets;
        if is_waiting && std::mem::take(&mut self.is_gallery_stale) {
            let start = Instant::now();
            self.journal.write_gallery()?;
            self.gallery_pause = GALLERY_PAUSE.max(start.elapsed() * PAUSE_PER_WRITE);
        }
        Ok(())
    }

    /// Whether the journal held this very record when the run began.
    fn is_from_before(&self, record: &Record) -> bool {
        self.history.results.get(&record.id) == Some(record)
    }

    /// Compacts the journal and, if every asset has its result, says so in the shard's `status`.
    fn finish(
        self,
        folder: &Path,
        shard: Option<Shard>,
        status: Option<ShardStatus>,
        names_assets: bool,
    ) -> Result<Summary, Error> {
        let summary = self.summary;
        let is_whole = self.failure.is_none() && self.listed.is_some() && summary.ok + summary.failed == summary.assets;
        // A fault in the inputs that this run did not meet again has been mended.
        let is_ours = |record: &Record| shard.is_none_or(|shard| shard.holds(shard::key(&record.id)));
        let is_mended = |record: &Record| !record.is_asset() && self.is_from_before(record) && is_ours(record);
        let finished = self.journal.finish(|record| !(is_whole && is_mended(record)));
        self.failure.map_or(finished, Err)?;

        if is_whole && names_assets && summary.assets == 0 && self.listed.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::input(Path::new("standard input"), EMPTY_MANIFEST));
        }
        if let Some(mut status) = status.filter(|_| is_whole) {
            status.listed = self.listed;
            status.write(folder)?;
        }
        Ok(summary)
    }
}
