//! What the viewer's frames and its background jobs share.

use std::sync::{Arc, Mutex};

use super::shots_file::ShotsFile;
use crate::renderer::Renderer;
use crate::scene::{Scene, Warning};
use crate::{FrontChances, Machine, Mode, Scorer, ShootOptions, Viewfinder};

pub struct Context {
    pub renderer: Arc<Renderer>,
    pub scene: Scene,
    pub mode: Mode,
    pub front: Option<FrontChances>,
    pub warnings: Vec<Warning>,
    /// It has at least one size.
    pub options: ShootOptions,
    pub shots_file: ShotsFile,
    /// Kept from one search to the next.
    pub scorer: Mutex<Option<Scorer>>,
    pub machine: Machine,
}

impl Context {
    pub fn viewfinder(&self) -> Viewfinder<'_> {
        let renderer = self.renderer.clone();
        let warnings = self.warnings.clone();
        Viewfinder {
            machine: &self.machine,
            scene: &self.scene,
            mode: self.mode,
            front: self.front,
            renderer,
            warnings,
        }
    }

    /// That of the pictures.
    pub fn aspect(&self) -> f64 {
        self.options.sizes[0].aspect()
    }
}
