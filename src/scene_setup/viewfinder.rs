//! A scene on a machine, ready to be searched and photographed.

use std::sync::Arc;

use crate::renderer::{Backend, Renderer};
use crate::scene::{Scene, Warning};
use crate::{Error, Front, FrontChances, LookOptions, Machine, Mode};

/// A scene uploaded to a machine's device.
// Each later stage adds its own methods: see `tiles/`, `search_loop/` and `pictures/`.
pub struct Viewfinder<'a> {
    /// The hardware.
    pub machine: &'a Machine,
    /// The scene.
    pub scene: &'a Scene,
    /// How the scene is treated.
    pub mode: Mode,
    /// Which side an object faces, if anything tells.
    pub front: Option<FrontChances>,
    /// Draws it; see [`crate::renderer::PictureRenderer`].
    pub renderer: Arc<Renderer>,
    /// The scene's warnings.
    pub warnings: Vec<Warning>,
}

impl<'a> Viewfinder<'a> {
    /// Uploads `scene`. Without a `mode`, the scene's shape decides.
    pub fn new(machine: &'a Machine, scene: &'a Scene, mode: Option<Mode>, look: &LookOptions) -> Result<Self, Error> {
        Self::facing(machine, scene, mode.unwrap_or_else(|| Mode::likeliest(scene)), None, look)
    }

    /// The same for a scene whose `mode` is known, and perhaps its `front`.
    pub fn facing(
        machine: &'a Machine,
        scene: &'a Scene,
        mode: Mode,
        front: Option<FrontChances>,
        look: &LookOptions,
    ) -> Result<Self, Error> {
        let _span = tracing::info_span!("upload").entered();
        let front = front.or(Front::promised_by(scene).map(Into::into));
        let backend = look.backend.unwrap_or_else(|| Backend::choose(machine.device.adapter()));
        let renderer = Renderer::with_cache(&machine.cache, scene, look.resolve(mode, front)?, backend)?;
        Ok(Self { machine, scene, mode, front, renderer, warnings: scene.warnings().into() })
    }

    /// The device and the back end.
    pub fn describe(&self) -> String {
        format!("{}, {}", self.machine.device.adapter().name, self.renderer.backend().name())
    }
}
