//! Tiles drawn each second, with no scorer.

use belvedere::internals::TilePipeline;
use belvedere::renderer::{Backend, Consumer, TileOptions, Timings, TraceCounts};
use belvedere::scene::Camera;
use belvedere::{Error, Viewfinder};

use super::report::Measurement;
use super::timing::rates;
use super::{Report, Workload};
use crate::image_error::mean_error;

/// The views whose rays count their work.
const COUNTED_VIEWS: usize = 24;

pub fn setting(viewfinder: &Viewfinder) -> Vec<(&'static str, String)> {
    let triangles = viewfinder.scene.primitive_count();
    let instances = viewfinder.scene.instances().len();
    vec![
        ("renderer", viewfinder.describe()),
        ("driver", viewfinder.machine.device.adapter().driver.clone()),
        ("scene", format!("{triangles} triangles, {instances} instances")),
    ]
}

/// Draws a 224-pixel tile for each camera, and also compares the tiles with those at full detail.
pub fn render(
    viewfinder: &Viewfinder,
    cameras: &[Camera],
    Workload { repeats, .. }: Workload,
) -> Result<Report, Error> {
    let software = viewfinder.machine.is_software();
    let options = TileOptions { capacity: if software { 12 } else { 256 }, ..TileOptions::DEFAULT };
    // On a GPU, tiles in host memory would be timed across the bus.
    let consumer = if software { Consumer::Host } else { Consumer::Statistics };
    let mut pipeline = TilePipeline::drawing(viewfinder, TileOptions { consumer, ..options })?;
    let samples = rates(repeats, cameras.len(), || pipeline.run_all(cameras, 1.0, |_| Ok(())))?;

    let mut total = Timings::default();
    let mut draws = 0;
    let mut triangles = 0;
    pipeline.is_timed = true;
    pipeline.run_all(cameras, 1.0, |batch| {
        total.record += batch.timings.record;
        total.draw += batch.timings.draw;
        total.post_process += batch.timings.post_process;
        draws += batch.draw_stats.draws;
        triangles += batch.draw_stats.primitives;
        Ok(())
    })?;
    drop(pipeline);
    let pixels = |options| {
        let mut pixels = Vec::new();
        TilePipeline::drawing(viewfinder, options)?.run_all(cameras, 1.0, |batch| {
            pixels.extend_from_slice(batch.pixels);
            Ok(())
        })?;
        Ok::<_, Error>(pixels)
    };
    let error =
        mean_error(&pixels(options)?, &pixels(TileOptions { detail_error: 0.0, occlusion_culling: false, ..options })?);

    let each = |time: std::time::Duration| time.as_secs_f64() * 1e3 / cameras.len() as f64;
    let mut result = Measurement::new("tiles at 224x224", "views/s", samples)
        .with("host: cull, sort, sift, record, ms a view", each(total.record))
        .with("device: draw, ms a view", each(total.draw))
        .with("device: last stage, ms a view", each(total.post_process))
        .with("draw calls a view", draws as f64 / cameras.len() as f64)
        .with("triangles a view", triangles as f64 / cameras.len() as f64)
        .with("error from full detail, levels of 255", error);
    if viewfinder.renderer.backend() == Backend::Trace {
        let counted = &cameras[..cameras.len().min(COUNTED_VIEWS)];
        let counts = TraceCounts::measure(&viewfinder.renderer, viewfinder.scene, counted, options.size)?;
        result = result
            .with("a ray: steps", counts.steps)
            .with("a ray: steps of its warp's slowest", counts.warp_steps)
            .with("a ray: triangle tests", counts.triangles)
            .with("a ray: walks from the root", counts.walks)
            .with("a ray: texture reads", counts.texture_reads);
    }
    Ok(Report::new("render", &setting(viewfinder), vec![result]))
}
