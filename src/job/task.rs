//! Work on threads of its own that advances as a frame loop steps it.

use std::convert::Infallible;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Error, Progress, Stop, ThreadPool};

/// A report may borrow, so it crosses threads as the call that makes it.
type Report = Box<dyn FnOnce(&mut dyn FnMut(Progress)) + Send>;

type Thread<T> = JoinHandle<Result<T, Error>>;

enum Event<M> {
    Progress(Report),
    Message(M),
}

/// The work's side of a [`SteppedWorker`]. Each call waits for a step, unless the worker has been dropped.
pub(crate) struct Outbox<M>(SyncSender<Event<M>>);

impl<M> Outbox<M> {
    pub fn send(&self, message: M) {
        let _ = self.0.send(Event::Message(message));
    }

    pub fn report(&self, progress: Progress) {
        let (progress, name) = progress.detach();
        let _ = self.0.send(Event::Progress(Box::new(move |show| show(progress.attach(&name)))));
    }
}

/// A [`Task`] whose work also sends messages.
pub(crate) struct SteppedWorker<T, M> {
    /// Until the work has ended.
    running: Option<(Receiver<Event<M>>, Thread<T>)>,
    pub stop: Stop,
}

impl<T: Send + 'static, M: Send + 'static> SteppedWorker<T, M> {
    pub fn start(
        threads: usize,
        stop: Stop,
        work: impl FnOnce(&Outbox<M>) -> Result<T, Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let (sender, events) = mpsc::sync_channel(0);
        let run = move || ThreadPool::new(threads, "belvedere-job")?.run(|| work(&Outbox(sender)));
        let thread = thread::Builder::new().name("belvedere-idle".into()).spawn(run);
        Ok(Self { running: Some((events, thread.map_err(|error| Error::Thread(error.to_string()))?)), stop })
    }

    /// Takes reports and messages until `time` is up, `take` returns false, or the work ends.
    pub fn step(
        &mut self,
        time: Duration,
        progress: &mut dyn FnMut(Progress),
        mut take: impl FnMut(M) -> bool,
    ) -> Option<Result<T, Error>> {
        let start = Instant::now();
        let Some((events, _)) = &self.running else {
            return Some(Err(Error::Usage("the job has ended; start another".into())));
        };
        loop {
            match events.recv_timeout(time.saturating_sub(start.elapsed())) {
                Ok(Event::Progress(report)) => report(progress),
                Ok(Event::Message(message)) => {
                    if !take(message) {
                        return None;
                    }
                }
                Err(RecvTimeoutError::Timeout) => return None,
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if start.elapsed() >= time {
                return None;
            }
        }
        let outcome = self.running.take()?.1.join().unwrap_or_else(|panic| resume_unwind(panic));
        Some(self.stop.check().and(outcome))
    }
}

impl<T, M> Drop for SteppedWorker<T, M> {
    fn drop(&mut self) {
        if let Some((events, thread)) = self.running.take() {
            self.stop.cancel();
            drop(events);
            let _ = thread.join();
        }
    }
}

/// Runs a job in the background, one stretch between two reports of progress for each [`Task::step`]. So a loop that
/// stops stepping also stops the work. Dropping it cancels the job, and waits for the stretch that is under way.
pub struct Task<T>(SteppedWorker<T, Infallible>);

impl<T: Send + 'static> Task<T> {
    /// Starts `work` on at most this many `threads`, or with zero, on one a core. `stop` is the one that it obeys.
    pub fn start(
        threads: usize,
        stop: Stop,
        work: impl FnOnce(&mut dyn FnMut(Progress)) -> Result<T, Error> + Send + 'static,
    ) -> Result<Self, Error> {
        SteppedWorker::start(threads, stop, |outbox| work(&mut |progress| outbox.report(progress))).map(Self)
    }

    /// Passes on the job's progress, on this thread, for up to `time`, which may be zero. Gives the result once.
    pub fn step(&mut self, time: Duration, progress: &mut dyn FnMut(Progress)) -> Option<Result<T, Error>> {
        self.0.step(time, progress, |never| match never {})
    }
}
