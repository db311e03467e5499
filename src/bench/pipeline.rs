//! Views rendered and scored each second, with each step of the design by itself.

use std::collections::VecDeque;

use super::render::{setting, stream};
use super::{Effort, Measurement, Report, rates};
use crate::feed::Feed;
use crate::renderer::{TileOptions, TileRing};
use crate::scene::Camera;
use crate::{Error, Scorer, Viewfinder};

/// The slow designs would take minutes over a GPU's share of views.
const MOST_SINGLE_VIEWS: usize = 256;

/// Measures four designs, from one view at a time to the one that the search uses.
pub fn pipeline(
    viewfinder: &Viewfinder,
    scorer: &mut Scorer,
    cameras: &[Camera],
    effort: Effort,
) -> Result<Report, Error> {
    let (scene, size, few) = (viewfinder.scene, scorer.tile_size(), &cameras[..cameras.len().min(MOST_SINGLE_VIEWS)]);
    let mut feed = Feed::new(viewfinder, scorer, cameras.len().div_ceil(2))?;
    let (batch, warning) = (feed.capacity(), feed.warning.clone());
    let in_place = rates(effort.repeats, cameras.len(), || without_copies(&mut feed, viewfinder, cameras))?;
    drop(feed);

    let designs = [
        ("one view at a time, read back", few, 1, 1, 1),
        ("one view a submit, scored in batches", few, 1, 1, batch),
        ("tiled, with asynchronous read-back", cameras, batch, 2, batch),
    ];
    let mut results = Vec::new();
    for (name, cameras, capacity, slots, scored_together) in designs {
        let options = TileOptions { size, capacity: capacity as u32, slots, ..TileOptions::DEFAULT };
        let (mut ring, mut copy) = (TileRing::new(&viewfinder.renderer, scene, options)?, Vec::new());
        let samples = rates(effort.repeats, cameras.len(), || {
            let (mut held, mut left) = (0, cameras.len());
            stream(&mut ring, scene, cameras, |ring, batch| {
                if capacity == scored_together {
                    return scorer.score_pixels(ring.read(batch)?.pixels, &Vec::from_iter(0..batch.tiles())).map(drop);
                }
                copy.extend_from_slice(ring.read(batch)?.pixels);
                (held, left) = (held + batch.tiles(), left - batch.tiles() as usize);
                if held as usize >= scored_together || left == 0 {
                    scorer.score_pixels(&copy, &Vec::from_iter(0..std::mem::take(&mut held)))?;
                    copy.clear();
                }
                Ok(())
            })
        })?;
        results.push(Measurement::new(name, "views/s", samples));
    }
    let name = match warning {
        None if scorer.is_cuda() => "exported, with no copy",
        None => "in mapped memory, with no copy",
        Some(warning) => return Err(Error::NoGpu(warning.message)),
    };
    let last = Measurement::new(name, "views/s", in_place);
    let (over_single, over_tiled) = (last.median / results[0].median, last.median / results[2].median);
    results.push(last.with("gain over one view at a time", over_single).with("gain over tiled read-back", over_tiled));
    Ok(Report::new("pipeline", &[setting(viewfinder), vec![("scorer", scorer.describe())]].concat(), results))
}

fn without_copies(feed: &mut Feed, viewfinder: &Viewfinder, cameras: &[Camera]) -> Result<(), Error> {
    let (mut waiting, mut in_flight) = (cameras.chunks(feed.capacity()), VecDeque::new());
    loop {
        while let Some(part) = feed.ring.has_free_slot().then(|| waiting.next()).flatten() {
            in_flight.push_back(feed.ring.submit(viewfinder.scene, part, 1.0, &[])?);
        }
        let Some(batch) = in_flight.pop_front() else { return Ok(()) };
        feed.statistics(&batch)?;
        feed.score(&batch, &Vec::from_iter(0..batch.tiles()))?;
        feed.release(batch)?;
    }
}
