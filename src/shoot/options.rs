//! What a job is told.

use std::time::Duration;

use crate::inference::DEFAULT_MODEL;
use crate::scene::LoadOptions;
use crate::{Format, LookOptions, MachineOptions, Mode, SearchOptions, Size};

/// Everything that [`crate::shoot()`] can be told.
#[derive(Clone, Debug, Default)]
pub struct ShootOptions {
    /// How the scene is loaded.
    pub load: LoadOptions,
    /// The hardware.
    pub machine: MachineOptions,
    /// By default, the scene's shape decides.
    pub mode: Option<Mode>,
    /// A name for [`crate::Model::locate`]. By default, [`DEFAULT_MODEL`].
    pub model: Option<String>,
    /// What to search for.
    pub search: SearchOptions,
    /// When the search stops, counted from the start of the job. The final pictures come after it.
    pub time_limit: Option<Duration>,
    /// The pictures of each shot. The search composes for the first. By default, the mode's size.
    pub sizes: Vec<Size>,
    /// The light and the back end.
    pub look: LookOptions,
    /// The pictures' file format.
    pub format: Format,
}

impl ShootOptions {
    pub(crate) fn model_name(&self) -> &str {
        self.model.as_deref().unwrap_or(DEFAULT_MODEL)
    }
}
