//! The requests that wait for the renderer, taken from each client in turn (round robin).

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::oneshot;

use crate::Request;

pub struct Job {
    pub client: usize,
    pub request: Request,
    /// It closes when the client leaves.
    pub reply_sender: oneshot::Sender<Arc<[u8]>>,
}

/// A queue for each client, of at most its requests in flight.
#[derive(Default)]
pub struct FairQueue(VecDeque<VecDeque<Job>>);

impl FairQueue {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, job: Job) {
        match self.0.iter_mut().find(|jobs| jobs[0].client == job.client) {
            Some(jobs) => jobs.push_back(job),
            None => self.0.push_back([job].into()),
        }
    }

    /// Up to `max_jobs` jobs, after dropping those that nobody waits for.
    pub fn take(&mut self, max_jobs: usize) -> Vec<Job> {
        self.0.retain_mut(|jobs| {
            jobs.retain(|job| !job.reply_sender.is_closed());
            !jobs.is_empty()
        });
        let next = || {
            let mut jobs = self.0.pop_front()?;
            let job = jobs.pop_front();
            self.0.extend((!jobs.is_empty()).then_some(jobs));
            job
        };
        std::iter::from_fn(next).take(max_jobs).collect()
    }
}
