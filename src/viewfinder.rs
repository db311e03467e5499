//! A scene on a machine, ready to be searched and photographed.

use std::sync::Arc;

use crate::renderer::{Backend, Consumer, Renderer, Statistics, TileOptions, TileRing};
use crate::scene::{Camera, Scene, Warning};
use crate::{Error, LookOptions, Machine, Mode};

/// The last stage measures a grid of this many cells a side, so a larger tile would tell little more.
const SMALL_TILE: u32 = 56;

/// A scene uploaded to a machine's device.
pub struct Viewfinder<'a> {
    /// The hardware.
    pub machine: &'a Machine,
    /// The scene.
    pub scene: &'a Scene,
    /// How the scene is treated.
    pub mode: Mode,
    /// Draws it; see [`crate::renderer::Pictures`].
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
        let renderer = Renderer::with_kit(&machine.kit, scene, look.resolve(mode)?, backend)?;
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
        mut goes_on: impl FnMut() -> Result<bool, Error>,
    ) -> Result<Vec<Statistics>, Error> {
        let _span = tracing::info_span!("small tiles", count = cameras.len()).entered();
        let (capacity, consumer) =
            (cameras.len().min(most.unwrap_or(usize::MAX)).clamp(1, 128) as u32, Consumer::Statistics);
        let options = TileOptions { size: SMALL_TILE, capacity, slots: 1, consumer, ..TileOptions::DEFAULT };
        let (mut ring, mut statistics) = (TileRing::new(&self.renderer, self.scene, options)?, Vec::new());
        for part in cameras.chunks(capacity as usize) {
            if !goes_on()? {
                break;
            }
            let batch = ring.submit(self.scene, part, aspect, &[])?;
            statistics.extend(ring.read(&batch)?.statistics);
            ring.release(batch);
        }
        Ok(statistics)
    }

    /// Draws a tile for each camera and hands it to `take` with its index and statistics.
    pub(crate) fn each_tile(
        &self,
        cameras: &[Camera],
        aspect: f64,
        size: u32,
        mut take: impl FnMut(usize, &[u8], &Statistics) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let options =
            TileOptions { size, capacity: cameras.len().clamp(1, 32) as u32, slots: 1, ..TileOptions::DEFAULT };
        let mut ring = TileRing::new(&self.renderer, self.scene, options)?;
        let mut done = 0;
        for part in cameras.chunks(options.capacity as usize) {
            let batch = ring.submit(self.scene, part, aspect, &[])?;
            let tiles = ring.read(&batch)?;
            for (pixels, statistics) in tiles.pixels.chunks_exact(tiles.pixels.len() / part.len()).zip(tiles.statistics)
            {
                take(done, pixels, statistics)?;
                done += 1;
            }
            ring.release(batch);
        }
        Ok(())
    }
}
