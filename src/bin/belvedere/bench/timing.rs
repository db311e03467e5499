//! Repeats, rates and percentiles.

use std::time::Instant;

use belvedere::Error;

/// How much to measure.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// Views in one repeat.
    pub views: usize,
    /// Timed repeats, after one that warms up.
    pub repeats: usize,
}

/// The rates at which `work` gets through `items`, once it is warm.
pub fn rates(repeats: usize, items: usize, mut work: impl FnMut() -> Result<(), Error>) -> Result<Vec<f64>, Error> {
    work()?;
    let timed = |_| {
        let start = Instant::now();
        work().map(|()| items as f64 / start.elapsed().as_secs_f64())
    };
    (0..repeats).map(timed).collect()
}

/// The value that this `share` of `values`, of which there is at least one, do not exceed.
pub fn percentile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).clamp(1, values.len()) - 1]
}
