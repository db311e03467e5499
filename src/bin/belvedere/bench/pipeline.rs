//! Views rendered and scored each second, with each step of the design by itself.

use belvedere::inference::Arithmetic;
use belvedere::internals::{HandOff, TilePipeline, Tiles};
use belvedere::renderer::TileOptions;
use belvedere::scene::Camera;
use belvedere::{Error, Scorer, Viewfinder};

use super::render::setting;
use super::report::Measurement;
use super::timing::rates;
use super::{Report, Workload};

/// The slow designs would take minutes over a GPU's share of views.
const MAX_SINGLE_VIEWS: usize = 256;

/// Measures four designs, from one view at a time to the one that the search uses. All score as the search does.
pub fn pipeline(
    viewfinder: &Viewfinder,
    scorer: &Scorer,
    cameras: &[Camera],
    workload: Workload,
) -> Result<Report, Error> {
    let few = &cameras[..cameras.len().min(MAX_SINGLE_VIEWS)];
    let mut direct =
        TilePipeline::scoring(viewfinder, HandOff::new(scorer, scorer.prompts())?, cameras.len().div_ceil(2))?;
    let name = match direct.warning.take() {
        None if direct.is_exported() => "exported, with no copy",
        None => "in mapped memory, with no copy",
        Some(warning) => return Err(Error::NoGpu(warning.message)),
    };
    let batch = direct.capacity();
    direct.arithmetic = Arithmetic::Approximate;
    let last = Measurement::new(
        name,
        "views/s",
        rates(workload.repeats, cameras.len(), || direct.run_all(cameras, 1.0, |_| Ok(())))?,
    );
    drop(direct);

    let designs = [
        ("one view at a time, read back", few, 1, 1, 1),
        ("one view a submit, scored in batches", few, 1, 1, batch),
        ("tiled, with asynchronous read-back", cameras, batch, 2, batch),
    ];
    let mut results = Vec::new();
    for (name, cameras, capacity, slots, scored_together) in designs {
        let options =
            TileOptions { size: scorer.tile_size(), capacity: capacity as u32, slots, ..TileOptions::DEFAULT };
        let mut drawing = TilePipeline::drawing(viewfinder, options)?;
        let mut hand_off = HandOff::new(scorer, scorer.prompts())?;
        let work = || read_back(&mut drawing, &mut hand_off, cameras, scored_together);
        results.push(Measurement::new(name, "views/s", rates(workload.repeats, cameras.len(), work)?));
    }
    let over_single = last.median / results[0].median;
    let over_tiled = last.median / results[2].median;
    results.push(last.with("gain over one view at a time", over_single).with("gain over tiled read-back", over_tiled));
    Ok(Report::new("pipeline", &[setting(viewfinder), vec![("scorer", scorer.describe_search())]].concat(), results))
}

/// Draws into host memory, and scores each time that this many tiles have come `together`.
fn read_back(
    drawing: &mut TilePipeline,
    hand_off: &mut HandOff,
    cameras: &[Camera],
    together: usize,
) -> Result<(), Error> {
    let mut gathered = Vec::new();
    let mut held = 0;
    let mut left = cameras.len();
    drawing.run_all(cameras, 1.0, |batch| {
        held += batch.statistics.len();
        left -= batch.statistics.len();
        let is_due = held >= together || left == 0;
        if !(is_due && gathered.is_empty()) {
            gathered.extend_from_slice(batch.pixels);
        }
        if is_due {
            let pixels = if gathered.is_empty() { batch.pixels } else { &gathered };
            hand_off.submit(
                Tiles::Host(pixels),
                &Vec::from_iter(0..std::mem::take(&mut held) as u32),
                Arithmetic::Approximate,
            )?;
            hand_off.collect()?;
            gathered.clear();
        }
        Ok(())
    })
}
