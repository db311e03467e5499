//! What a job is told.

use std::time::Duration;

use crate::inference::DEFAULT_MODEL;
use crate::scene::LoadOptions;
use crate::{
    ClipOptions, Compression, Error, Format, Front, Given, LookOptions, MachineOptions, Mode, SearchOptions, Size,
};

/// Everything that [`crate::shoot()`] can be told.
#[derive(Clone, Debug, Default)]
pub struct ShootOptions {
    /// How the scene is loaded.
    pub load: LoadOptions,
    /// The hardware.
    pub machine: MachineOptions,
    /// By default, the scene's shape decides.
    pub mode: Option<Mode>,
    /// The side that an object faces. By default, the scorer or the file's format decides.
    pub front: Option<Front>,
    /// A name for [`crate::Model::locate`]. By default, [`DEFAULT_MODEL`].
    pub model: Option<String>,
    /// What to search for.
    pub search: SearchOptions,
    /// When the search stops, counted from the start of the job. The final pictures come after it.
    pub time_limit: Option<Duration>,
    /// The pictures of each shot. The search composes for the first, and those of one shape are drawn once.
    /// By default, the mode's size.
    pub sizes: Vec<Size>,
    /// The light and the back end.
    pub look: LookOptions,
    /// The pictures' file format.
    pub format: Format,
    /// Further formats, in which each picture is written too.
    pub more_formats: Vec<Format>,
    /// That of pictures and clips.
    pub compression: Compression,
    /// By default, there is none.
    pub clip: ClipOptions,
}

impl ShootOptions {
    /// Refuses what is out of range, or contradicts the rest.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.search.check()?;
        self.look.check()?;
        self.compression.check(&self.formats())?;
        // Where it is the pictures that are to be lossless, a clip that cannot be has its usual quality.
        let is_for_pictures = self.compression == Compression::Lossless && self.formats().contains(&Format::WebP);
        self.clip.check(if is_for_pictures { Compression::Usual } else { self.compression })
    }

    /// What they settle about the scene. To give a view of it is to take it for an object.
    pub(crate) fn given(&self) -> Given {
        let mode = self.mode.or((!self.search.views.is_empty()).then_some(Mode::Object));
        Given { mode, keeps_axes: self.search.region.is_some(), front: self.front }
    }

    pub(crate) fn formats(&self) -> Vec<Format> {
        self.format.and(&self.more_formats)
    }

    pub(crate) fn encode(&self, format: Format, pixels: &[u8], size: Size) -> Vec<u8> {
        format.encode_with(self.compression, pixels, size.pixels(), self.look.background)
    }

    pub(crate) fn model_name(&self) -> &str {
        self.model.as_deref().unwrap_or(DEFAULT_MODEL)
    }
}
