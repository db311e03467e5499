//! A cap on threads.

use std::thread::{self, JoinHandle};

use rayon::ThreadPoolBuilder;

use crate::Error;

/// Threads for the library's parallel work. They have all ended once it is dropped, so a plug-in can be unloaded.
pub struct ThreadPool {
    rayon: rayon::ThreadPool,
    /// Dropped after the pool, which tells them to end.
    _threads: Threads,
}

struct Threads(Vec<JoinHandle<()>>);

impl ThreadPool {
    /// Starts `count` threads with this `name`, or with zero, one a core.
    pub fn new(count: usize, name: &str) -> Result<Self, Error> {
        let mut threads = Threads(Vec::new());
        let builder = ThreadPoolBuilder::new().num_threads(count).spawn_handler(|work| {
            thread::Builder::new().name(name.into()).spawn(|| work.run()).map(|thread| threads.0.push(thread))
        });
        let rayon = builder.build().map_err(|error| Error::Thread(error.to_string()))?;
        Ok(Self { rayon, _threads: threads })
    }

    /// How many threads it has.
    pub fn threads(&self) -> usize {
        self.rayon.current_num_threads()
    }

    /// Runs `work` on these threads alone, and waits for it.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.rayon.install(work)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}
