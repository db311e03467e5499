//! Images scored each second, with no rendering in between.

use std::time::Instant;

use belvedere::inference::Arithmetic;
use belvedere::internals::{BatchResult, HandOff, TileClient, TilePipeline, sample_cameras};
use belvedere::renderer::Statistics;
use belvedere::scene::Camera;
use belvedere::{Error, Scorer, Viewfinder};

use super::report::Measurement;
use super::{Report, Workload};

/// Scores real tiles that are already where the scorer reads them: as the search does and, where that is approximate,
/// exactly.
pub fn score(viewfinder: &Viewfinder, scorer: &Scorer, Workload { views, repeats }: Workload) -> Result<Report, Error> {
    let mut pipeline = TilePipeline::scoring(viewfinder, HandOff::new(scorer, scorer.prompts())?, views)?;
    let cameras = sample_cameras(viewfinder.scene, pipeline.capacity());
    let exact = scorer.approximates().then_some(("scoring exactly", Arithmetic::Exact));
    let mut results = Vec::new();
    for (name, arithmetic) in [("scoring", Arithmetic::Approximate)].into_iter().chain(exact) {
        pipeline.arithmetic = arithmetic;
        let mut rate = |_| {
            let mut repeat = Repeat { cameras: cameras.clone(), views, start: Instant::now(), rate: 0.0 };
            pipeline.run(1.0, &mut repeat).map(|()| repeat.rate)
        };
        rate(0)?;
        let samples = (0..repeats).map(rate).collect::<Result<_, _>>()?;
        results.push(Measurement::new(name, "images/s", samples).with("images a batch", cameras.len() as f64));
    }
    Ok(Report::new("score", &[("scorer", scorer.describe_search())], results))
}

/// One batch, whose tiles are scored over and over. The clock starts once they are drawn.
struct Repeat {
    cameras: Vec<Camera>,
    views: usize,
    start: Instant,
    rate: f64,
}

impl TileClient for Repeat {
    fn ask(&mut self, _: usize, _: usize) -> Result<Vec<Camera>, Error> {
        Ok(std::mem::take(&mut self.cameras))
    }

    fn admit(&mut self, statistics: &[Statistics]) -> Vec<u32> {
        self.start = Instant::now();
        (0..statistics.len() as u32).cycle().take(self.views).collect()
    }

    fn tell(&mut self, batch: BatchResult) -> Result<(), Error> {
        self.rate = batch.admitted.len() as f64 / self.start.elapsed().as_secs_f64();
        Ok(())
    }
}
