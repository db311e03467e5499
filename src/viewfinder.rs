//! A scene on a machine, ready to be searched and photographed.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::renderer::{Backend, Renderer, TileOptions, TileRing};
use crate::scene::{Camera, Scene, Warning};
use crate::search::Layout;
use crate::{Error, LookOptions, Machine};

/// Whether a scene is a place or a thing. That decides its light, its prompts and its search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Searched from inside and outside, under a sky.
    World,
    /// Shown whole, in a studio.
    Object,
}

impl Mode {
    /// Judges a scene by its shape.
    pub fn of(scene: &Scene) -> Self {
        if Layout::new(scene).is_world() { Self::World } else { Self::Object }
    }

    /// The size of pictures unless another is asked for.
    pub fn default_size(self) -> Size {
        match self {
            Self::World => Size([1280, 720]),
            Self::Object => Size([1024, 1024]),
        }
    }
}

/// A picture's width and height in pixels, each from 1 to [`Size::LONGEST`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "[u32; 2]")]
pub struct Size([u32; 2]);

impl Size {
    /// The most pixels on a side.
    pub const LONGEST: u32 = 8192;

    /// Width and height.
    pub fn pixels(self) -> [u32; 2] {
        self.0
    }

    /// Width over height.
    pub fn aspect(self) -> f64 {
        f64::from(self.0[0]) / f64::from(self.0[1])
    }
}

impl TryFrom<[u32; 2]> for Size {
    type Error = Error;

    fn try_from(pixels: [u32; 2]) -> Result<Self, Error> {
        match pixels.iter().all(|side| (1..=Self::LONGEST).contains(side)) {
            true => Ok(Self(pixels)),
            false => Err(Error::Usage(format!("each side of a picture must be from 1 to {} pixels", Self::LONGEST))),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.0[0], self.0[1])
    }
}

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
