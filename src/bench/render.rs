//! Tiles drawn each second, with no scorer.

use std::collections::VecDeque;

use super::{Effort, Measurement, Report, rates};
use crate::check::mean_error;
use crate::renderer::{Batch, Consumer, DeviceKind, TileOptions, TileRing, Timings};
use crate::scene::{Camera, Scene};
use crate::{Error, Viewfinder};

/// Draws `cameras` with every slot of `ring` in flight, and hands each batch to `take` in order.
pub(super) fn stream(
    ring: &mut TileRing,
    scene: &Scene,
    cameras: &[Camera],
    mut take: impl FnMut(&TileRing, &Batch) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut waiting, mut in_flight) = (cameras.chunks(ring.options().capacity as usize), VecDeque::new());
    loop {
        while let Some(part) = ring.has_free_slot().then(|| waiting.next()).flatten() {
            in_flight.push_back(ring.submit(scene, part, 1.0, &[])?);
        }
        let Some(batch) = in_flight.pop_front() else { return Ok(()) };
        take(ring, &batch)?;
        ring.release(batch);
    }
}

pub(super) fn setting(viewfinder: &Viewfinder) -> Vec<(&'static str, String)> {
    let (triangles, instances) = (viewfinder.scene.primitive_count(), viewfinder.scene.instances().len());
    vec![
        ("renderer", viewfinder.describe()),
        ("driver", viewfinder.machine.device.adapter().driver.clone()),
        ("scene", format!("{triangles} triangles, {instances} instances")),
    ]
}

/// Draws a 224-pixel tile for each camera, and also compares the tiles with those at full detail.
pub fn render(viewfinder: &Viewfinder, cameras: &[Camera], Effort { repeats, .. }: Effort) -> Result<Report, Error> {
    let (scene, software) = (viewfinder.scene, viewfinder.machine.device.adapter().kind == DeviceKind::Software);
    let options = TileOptions { capacity: if software { 12 } else { 256 }, ..TileOptions::DEFAULT };
    let mut ring = TileRing::new(&viewfinder.renderer, scene, options)?;
    // On a GPU, tiles in host memory would be timed across the bus.
    let adapter = viewfinder.machine.device.adapter();
    let consumer = if software || !adapter.exports_memory { Consumer::Host } else { Consumer::External };
    let mut timed = TileRing::new(&viewfinder.renderer, scene, TileOptions { consumer, ..options })?;
    let samples =
        rates(repeats, cameras.len(), || stream(&mut timed, scene, cameras, |ring, batch| Ok(ring.discard(batch)?)))?;

    let (mut total, mut draws, mut triangles, mut pixels) = (Timings::default(), 0, 0, [Vec::new(), Vec::new()]);
    stream(&mut ring, scene, cameras, |ring, batch| {
        let Timings { record, draw, last_stage } = ring.timings(batch)?;
        total = Timings {
            record: total.record + record,
            draw: total.draw + draw,
            last_stage: total.last_stage + last_stage,
        };
        (draws, triangles) = (draws + batch.work().draws, triangles + batch.work().primitives);
        pixels[0].extend(ring.read(batch)?.pixels);
        Ok(())
    })?;
    let mut exact =
        TileRing::new(&viewfinder.renderer, scene, TileOptions { detail_error: 0.0, sifting: false, ..options })?;
    stream(&mut exact, scene, cameras, |ring, batch| {
        Ok(ring.read(batch).map(|tiles| pixels[1].extend(tiles.pixels))?)
    })?;

    let each = |time: std::time::Duration| time.as_secs_f64() * 1e3 / cameras.len() as f64;
    let result = Measurement::new("tiles at 224x224", "views/s", samples)
        .with("host: cull, sort, sift, record, ms a view", each(total.record))
        .with("device: draw, ms a view", each(total.draw))
        .with("device: last stage, ms a view", each(total.last_stage))
        .with("draw calls a view", draws as f64 / cameras.len() as f64)
        .with("triangles a view", triangles as f64 / cameras.len() as f64)
        .with("error from full detail, levels of 255", mean_error(&pixels[0], &pixels[1]));
    Ok(Report::new("render", &setting(viewfinder), vec![result]))
}
