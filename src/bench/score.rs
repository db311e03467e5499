//! Images scored each second, with no rendering in between.

use super::{Effort, Measurement, Report, rates};
use crate::feed::Feed;
use crate::{Error, Scorer, Viewfinder};

/// Scores real tiles that are already where the scorer reads them.
pub fn score(viewfinder: &Viewfinder, scorer: &mut Scorer, Effort { views, repeats }: Effort) -> Result<Report, Error> {
    let mut feed = Feed::new(viewfinder, scorer, views)?;
    let batch = feed.ring.submit(viewfinder.scene, &super::cameras(viewfinder.scene, feed.capacity()), 1.0, &[])?;
    feed.statistics(&batch)?;
    let (indices, rounds) = (Vec::from_iter(0..batch.tiles()), views.div_ceil(feed.capacity()));
    let samples = rates(repeats, rounds * indices.len(), || {
        (0..rounds).try_for_each(|_| feed.score(&batch, &indices).map(drop))
    })?;
    feed.release(batch)?;
    let result = Measurement::new("scoring", "images/s", samples).with("images a batch", indices.len() as f64);
    Ok(Report::new("score", &[("scorer", feed.scorer.describe())], vec![result]))
}
