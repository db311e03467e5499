//! What an engine tells the director about its world and its buffers.

use std::sync::Arc;
use std::time::Duration;

use glam::DVec3;

use crate::renderer::{Device, Export};
use crate::scene::Bounds;
use crate::{Error, Mode};

/// What an engine says about its world.
pub struct Stage {
    /// The box round what is worth looking at, without any sky.
    pub bounds: Bounds,
    /// The pictures' width over their height.
    pub aspect: f64,
    /// Places where a visitor's eye can be.
    pub spawn_points: Vec<DVec3>,
    /// Whether every step brings [`crate::Physics`]. Rays keep cameras out of walls, and compose the views.
    pub has_physics: bool,
    /// By default, rays decide. Without them it is a world.
    pub mode: Option<Mode>,
    /// How long the search waits for an answer before it asks for other views. The third timeout in a row ends it.
    pub patience: Duration,
    /// The buffers that [`crate::Director::tell_exported`] refers to.
    pub exchange: Option<Exchange>,
}

impl Stage {
    /// A world of which only the bounds are known, for 16:9 pictures, with ten seconds' patience.
    pub fn new(bounds: Bounds) -> Self {
        Self {
            bounds,
            aspect: 16.0 / 9.0,
            spawn_points: Vec::new(),
            has_physics: false,
            mode: None,
            patience: Duration::from_secs(10),
            exchange: None,
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let fault = if self.bounds.is_empty() || !self.bounds.radius().is_normal() {
            "the bounds must be a finite box that is more than a point, with no min above its max"
        } else if !(1e-4..=1e4).contains(&self.aspect) {
            "the aspect must be from 0.0001 to 10000"
        } else if !self.spawn_points.iter().all(|point| point.is_finite()) {
            "the spawn points must be finite"
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault.into()))
    }
}

/// An engine's exported tile buffers. CUDA scores them in place; for any other scorer `device` copies them.
pub struct Exchange {
    /// The buffers and any semaphores, under the rules of our own exports. Tiles have [`crate::Scorer::tile_size`]
    /// pixels a side, and no statistics follow them.
    pub export: Export,
    /// A device on the same GPU.
    pub device: Arc<Device>,
}
