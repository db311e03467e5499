//! A scene on a machine, ready to be searched and photographed.

use std::sync::Arc;

use crate::pipeline::{Answers, Client, Pipeline};
use crate::renderer::{Backend, Consumer, DeviceKind, Renderer, Statistics, TileOptions};
use crate::scene::{Camera, Scene, Warning};
use crate::{Error, LookOptions, Machine, Mode};

/// Post-processing measures a grid of this many cells a side, so a larger tile would tell little more.
const SMALL_TILE: u32 = 56;
/// Small tiles in a batch: few enough in software that a search answers its caller often, and enough to fill a GPU.
const SOFTWARE_SMALL_BATCH: usize = 64;
const GPU_SMALL_BATCH: usize = 512;

/// A scene uploaded to a machine's device.
pub struct Viewfinder<'a> {
    /// The hardware.
    pub machine: &'a Machine,
    /// The scene.
    pub scene: &'a Scene,
    /// How the scene is treated.
    pub mode: Mode,
    /// Draws it; see [`crate::renderer::PictureRenderer`].
    pub renderer: Arc<Renderer>,
    /// The scene's warnings.
    pub warnings: Vec<Warning>,
}

impl<'a> Viewfinder<'a> {
    /// Uploads `scene`. Without a `mode`, the scene's shape decides.
    pub fn new(machine: &'a Machine, scene: &'a Scene, mode: Option<Mode>, look: &LookOptions) -> Result<Self, Error> {
        let _span = tracing::info_span!("upload").entered();
        let mode = mode.unwrap_or_else(|| Mode::of(scene));
        let backend = look.backend.unwrap_or_else(|| Backend::choose(machine.device.adapter()));
        let renderer = Renderer::with_cache(&machine.kit, scene, look.resolve(mode)?, backend)?;
        let warnings = [scene.warnings(), renderer.warnings()].concat();
        Ok(Self { machine, scene, mode, renderer, warnings })
    }

    /// The device and the back end.
    pub fn describe(&self) -> String {
        format!("{}, {}", self.machine.device.adapter().name, self.renderer.backend().name())
    }

    /// The statistics of a small tile for each camera, in submits of at `most` that many, while it `goes_on`. No pixel
    /// leaves the device.
    pub(crate) fn glance(
        &self,
        cameras: &[Camera],
        aspect: f64,
        most: Option<usize>,
        goes_on: impl FnMut() -> Result<bool, Error>,
    ) -> Result<Vec<Statistics>, Error> {
        let _span = tracing::info_span!("small tiles", count = cameras.len()).entered();
        let is_software = self.machine.device.adapter().kind == DeviceKind::Software;
        let usual = if is_software { SOFTWARE_SMALL_BATCH } else { GPU_SMALL_BATCH };
        let capacity = cameras.len().min(most.unwrap_or(usize::MAX)).clamp(1, usual) as u32;
        let options =
            TileOptions { size: SMALL_TILE, capacity, consumer: Consumer::Statistics, ..TileOptions::DEFAULT };
        let mut glance = Glance { cameras, goes_on, statistics: Vec::new() };
        Pipeline::drawing(self, options)?.run(aspect, &mut glance)?;
        Ok(glance.statistics)
    }

    /// Draws a tile for each camera and hands it to `take` with its index and statistics.
    pub(crate) fn each_tile(
        &self,
        cameras: &[Camera],
        aspect: f64,
        size: u32,
        mut take: impl FnMut(usize, &[u8], &Statistics) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let capacity = cameras.len().clamp(1, TileOptions::DEFAULT.capacity as usize) as u32;
        let slots = cameras.len().div_ceil(capacity as usize).clamp(1, TileOptions::DEFAULT.slots as usize) as u32;
        let mut indices = 0..;
        Pipeline::drawing(self, TileOptions { size, capacity, slots, ..TileOptions::DEFAULT })?.run_all(
            cameras,
            aspect,
            |answers| {
                answers
                    .tiles()
                    .zip(&mut indices)
                    .try_for_each(|((pixels, statistics), index)| take(index, pixels, statistics))
            },
        )
    }
}

struct Glance<'a, F> {
    cameras: &'a [Camera],
    goes_on: F,
    statistics: Vec<Statistics>,
}

impl<F: FnMut() -> Result<bool, Error>> Client for Glance<'_, F> {
    fn ask(&mut self, most: usize, _: usize) -> Result<Vec<Camera>, Error> {
        if !self.cameras.is_empty() && !(self.goes_on)()? {
            self.cameras = &[];
        }
        Ok(self.cameras.split_off(..most.min(self.cameras.len())).unwrap_or_default().to_vec())
    }

    fn tell(&mut self, answers: Answers) -> Result<(), Error> {
        self.statistics.extend(answers.statistics);
        Ok(())
    }
}
