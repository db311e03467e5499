//! Checks that this machine's drivers compute what they should.

mod hand_off;

use serde::Serialize;

use crate::inference;
use crate::renderer::Backend;
use crate::scene::{Camera, Scene};
use crate::{Error, Found, LookOptions, Machine, Model, Size, Stop, Viewfinder, bench};

pub use hand_off::hand_off;

/// The mean difference, in levels of 255, that the two back ends' pictures stay under.
const BACK_ENDS_AGREE: f64 = 3.0;

/// The outcome of one check.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What was checked.
    pub name: String,
    /// Whether it holds.
    pub passed: bool,
    /// What was measured.
    pub detail: String,
}

/// Each CUDA kernel against its formula, at the default model's width. It needs no Vulkan.
pub fn kernels(gpu: &inference::CudaDevice) -> Result<Vec<Check>, Error> {
    let describe = |check: inference::KernelCheck| Check {
        name: format!("kernel {}, {} tokens", check.kernel, check.tokens),
        passed: check.passed(),
        detail: format!("relative error {:.1e}", check.error),
    };
    Ok(inference::check_kernels(gpu, 768)?.into_iter().map(describe).collect())
}

/// The mean difference between the colours of two RGBA pictures, in levels of 255.
pub fn mean_error(a: &[u8], b: &[u8]) -> f64 {
    let colors = a.iter().zip(b).enumerate().filter(|(index, _)| index % 4 != 3);
    colors.map(|(_, (a, b))| f64::from(a.abs_diff(*b))).sum::<f64>() / (a.len() / 4 * 3) as f64
}

/// The `trace` back end against `raster`, over `views` of a search's tiles and one final picture.
pub fn pictures(machine: &Machine, scene: &Scene, views: usize) -> Result<Vec<Check>, Error> {
    let cameras: Vec<Camera> = bench::cameras(scene, views);
    let draw = |backend| {
        let viewfinder =
            Viewfinder::new(machine, scene, None, &LookOptions { backend: Some(backend), ..Default::default() })?;
        let mut tiles = Vec::new();
        let mut detail = 0.0_f32;
        viewfinder.each_tile(&cameras, 1.0, 224, |_, pixels, statistics| {
            tiles.extend(pixels);
            detail = detail.max(statistics.detail);
            Ok(())
        })?;
        let view = Found { camera: cameras[0], score: 0.0, exposure: 0.0 };
        let picture = viewfinder.photograph(&[view], Size([160, 90]), &Stop::default(), &mut |_| {})?.remove(0);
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
    Ok(["tiles", "final picture"].into_iter().enumerate().map(compare).collect())
}

/// The scorer that the hand-off is checked with.
fn cuda_scorer(machine: &Machine, model: &Model) -> Result<crate::Scorer, Error> {
    machine.gpu()?;
    model.files()?;
    let scorer = crate::Scorer::new(machine, model, &Default::default())?;
    match scorer.warnings.first().filter(|_| !scorer.is_cuda()) {
        Some(warning) => Err(Error::NoGpu(warning.message.clone())),
        None => Ok(scorer),
    }
}
