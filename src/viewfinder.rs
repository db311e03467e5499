//! A scene on a machine, ready to be searched and photographed.

use std::sync::Arc;

use crate::renderer::{Backend, Renderer, TileOptions, TileRing};
use crate::scene::{Camera, Scene, Warning};
use crate::{Error, LookOptions, Machine, Mode};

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
        let mode = mode.unwrap_or_else(|| Mode::of(scene));
        let backend = look.backend.unwrap_or_else(|| Backend::choose(machine.device.adapter()));
        let warnings = scene.warnings().to_vec();
        Ok(Self {
            machine,
            scene,
            mode,
            renderer: Renderer::new(&machine.device, scene, look.resolve(mode)?, backend)?,
            warnings,
        })
    }

    /// The device and the back end.
    pub fn describe(&self) -> String {
        format!("{}, {}", self.machine.device.adapter().name, self.renderer.backend().name())
    }

    /// Draws a tile for each camera and hands it to `take` with its index and statistics.
    pub(crate) fn each_tile(
        &self,
        cameras: &[Camera],
        aspect: f64,
        size: u32,
        mut take: impl FnMut(usize, &[u8], &crate::renderer::Statistics) -> Result<(), Error>,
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
