//! The requests that wait for the studio, taken from each client in turn.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::oneshot;

use crate::Request;

pub struct Job {
    pub client: usize,
    pub request: Request,
    /// It closes when the client leaves.
    pub taker: oneshot::Sender<Arc<[u8]>>,
}

/// Each client has at most a window of jobs in it.
#[derive(Default)]
pub struct Queue(VecDeque<VecDeque<Job>>);

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, job: Job) {
        match self.0.iter_mut().find(|jobs| jobs[0].client == job.client) {
            Some(jobs) => jobs.push_back(job),
            None => self.0.push_back([job].into()),
        }
    }

    /// Up to `most` jobs, after dropping those that nobody waits for.
    pub fn take(&mut self, most: usize) -> Vec<Job> {
        self.0.retain_mut(|jobs| {
            jobs.retain(|job| !job.taker.is_closed());
            !jobs.is_empty()
        });
        let next = || {
            let mut jobs = self.0.pop_front()?;
            let job = jobs.pop_front();
            self.0.extend((!jobs.is_empty()).then_some(jobs));
            job
        };
        std::iter::from_fn(next).take(most).collect()
    }
}
