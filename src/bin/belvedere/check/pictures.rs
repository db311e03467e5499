//! The two back ends, and the path tracer.

use std::time::Instant;

use belvedere::internals::sample_cameras;
use belvedere::renderer::{Backend, PathTracing};
use belvedere::scene::{Camera, Scene};
use belvedere::{Error, LookOptions, Machine, ScoredView, Size, Stop, Viewfinder};

use super::result::Check;
use crate::image_error::mean_error;

/// The mean difference, in levels of 255, that the two back ends' pictures stay under.
const BACK_ENDS_AGREE: f64 = 3.0;

/// The same for a photo and a final picture, which only approximates its light.
const QUALITIES_AGREE: f64 = 12.0;

/// The `trace` back end against `raster`, over `views` of a search's tiles and one final picture, and then a photo against that.
pub fn pictures(machine: &Machine, scene: &Scene, views: usize) -> Result<Vec<Check>, Error> {
    let cameras: Vec<Camera> = sample_cameras(scene, views);
    let draw = |backend| {
        let viewfinder =
            Viewfinder::new(machine, scene, None, &LookOptions { backend: Some(backend), ..Default::default() })?;
        let mut tiles = Vec::new();
        let mut detail = 0.0_f32;
        viewfinder.for_each_tile(&cameras, 1.0, 224, |_, pixels, statistics| {
            tiles.extend(pixels);
            detail = detail.max(statistics.detail);
            Ok(())
        })?;
        let view = ScoredView { camera: cameras[0], score: 0.0, exposure: 0.0 };
        let picture =
            viewfinder.photograph(&[view], Size::try_from([160, 90])?, &Stop::default(), &mut |_| {})?.remove(0);
        Ok::<_, Error>(([tiles, picture], detail))
    };
    let (raster, detail) = draw(Backend::Raster)?;
    let (trace, _) = draw(Backend::Trace)?;
    let compare = |(index, what): (usize, &str)| {
        let error = mean_error(&raster[index], &trace[index]);
        // Two blank pictures would agree too.
        let passed = error < BACK_ENDS_AGREE && detail > 0.01;
        Check { name: format!("trace against raster, {what}"), passed, detail: format!("mean error {error:.2} of 255") }
    };
    let photo = photo(machine, scene, cameras[0])?;
    Ok(["tiles", "final picture"].into_iter().enumerate().map(compare).chain([photo]).collect())
}

/// On a GPU the pictures have their usual size, so that the times are worth reporting.
fn photo(machine: &Machine, scene: &Scene, camera: Camera) -> Result<Check, Error> {
    let size = Size::try_from(if machine.is_software() { [96, 54] } else { [1280, 720] })?;
    let draw = |path_tracing| {
        let viewfinder = Viewfinder::new(machine, scene, None, &LookOptions { path_tracing, ..Default::default() })?;
        let views = [ScoredView { camera, score: 0.0, exposure: 0.0 }];
        let photograph = || viewfinder.photograph(&views, size, &Stop::default(), &mut |_| {});
        // The first one compiles the pipelines.
        photograph()?;
        let start = Instant::now();
        Ok::<_, Error>((photograph()?.remove(0), start.elapsed().as_secs_f64()))
    };
    let (final_picture, final_seconds) = draw(None)?;
    let (photo, photo_seconds) = draw(Some(PathTracing::default()))?;
    let error = mean_error(&final_picture, &photo);
    Ok(Check {
        name: "photo against final".into(),
        passed: error < QUALITIES_AGREE,
        detail: format!("mean error {error:.2} of 255; {photo_seconds:.2} s and {final_seconds:.2} s at {size}"),
    })
}
