//! What `render` is told.

use crate::scene::LoadOptions;
use crate::{ClipFormat, Compression, Error, Format, LookOptions, MachineOptions, Mode, Size};

/// How well to draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quality {
    /// As `shoot` draws its pictures, which [`LookOptions::path_tracing`] decides.
    #[default]
    Final,
    /// Exactly what a scorer is shown: the picture squeezed into a square tile with this side.
    Tile(u32),
}

/// Everything that [`crate::render()`] can be told.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions {
    /// How the scene is loaded. A shots.json makes the choices that this does not.
    pub load: LoadOptions,
    /// The hardware.
    pub machine: MachineOptions,
    /// Chooses the built-in light. By default, that of the shots.json, or else the scene's shape decides.
    pub mode: Option<Mode>,
    /// By default, that of the shots.json, or else the mode's size.
    pub size: Option<Size>,
    /// Only this one of the cameras, counted from 1.
    pub shot: Option<usize>,
    /// How well to draw.
    pub quality: Quality,
    /// The light and the back end. A shots.json makes the choices about the light that this does not.
    pub look: LookOptions,
    /// Disregards the exposures in a shots.json.
    pub meters_afresh: bool,
    /// The pictures' file format.
    pub format: Format,
    /// Further formats, in which each picture is written too.
    pub more_formats: Vec<Format>,
    /// That of pictures and clips.
    pub compression: Compression,
    /// With any, the cameras are written as one clip in each, and not as pictures.
    pub clip_formats: Vec<ClipFormat>,
}

impl RenderOptions {
    pub(super) fn formats(&self) -> Vec<Format> {
        self.format.and(&self.more_formats)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.look.check()?;
        if !self.clip_formats.is_empty() && (self.shot.is_some() || self.quality != Quality::Final) {
            return Err(Error::Usage("a clip has every camera, and no tiles; drop --shot and --quality tile".into()));
        }
        self.compression.check(&if self.clip_formats.is_empty() { self.formats() } else { Vec::new() })
    }
}
