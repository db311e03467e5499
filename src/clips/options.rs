//! What a clip is to be.

use std::ops::RangeInclusive;

use crate::output::clip::MIN_VIDEO_SIDE;
use crate::output::clip::record::MAX_FPS;
use crate::output::distinct;
use crate::{ClipFormat, Compression, Error, Mode, Size};

const USUAL_FPS: u32 = 24;
const SECONDS: RangeInclusive<f64> = 0.1..=120.0;
/// The usual length of the longer side.
const OBJECT_SIDE: f64 = 512.0;
const WORLD_SIDE: f64 = 640.0;

/// A turntable of an object, or a fly-through of a world.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClipOptions {
    /// It is written in each. With none, there is no clip.
    pub formats: Vec<ClipFormat>,
    /// From 0.1 to 120. By default about 4 for a turntable, and 4 to 12 for a fly-through.
    pub seconds: Option<f64>,
    /// By default the shape of the first picture, with a longer side of 512 for an object and 640 for a world.
    pub size: Option<Size>,
    /// Frames a second, up to 60. By default 24.
    pub fps: Option<u32>,
    /// Plays the file's first animation. One that [`crate::scene::LoadOptions::animation`] names is played in any case.
    pub animates: bool,
}

impl ClipOptions {
    pub(crate) fn is_wanted(&self) -> bool {
        !self.formats.is_empty()
    }

    /// The different formats.
    pub(crate) fn formats(&self) -> Vec<ClipFormat> {
        distinct(self.formats.iter().copied())
    }

    pub(crate) fn fps(&self) -> u32 {
        self.fps.unwrap_or(USUAL_FPS)
    }

    /// For a scene in this `mode`, whose first picture has this `aspect`.
    pub(crate) fn size(&self, mode: Mode, aspect: f64) -> Size {
        let side = if mode == Mode::Object { OBJECT_SIDE } else { WORLD_SIDE };
        let even = |length: f64| (2 * (length / 2.0).round() as u32).max(MIN_VIDEO_SIDE);
        self.size.unwrap_or(Size([side * aspect.min(1.0), side / aspect.max(1.0)].map(even)))
    }

    pub(crate) fn check(&self, compression: Compression) -> Result<(), Error> {
        let fault = if !self.is_wanted() && *self != Self::default() {
            "no clip is asked for; give its format with --clip".into()
        } else if self.seconds.is_some_and(|seconds| !SECONDS.contains(&seconds)) {
            format!("a clip must last from {} to {} seconds", SECONDS.start(), SECONDS.end())
        } else if !(1..=MAX_FPS).contains(&self.fps()) {
            format!("a clip must have from 1 to {MAX_FPS} frames a second")
        } else {
            let frames = (self.seconds.unwrap_or(0.0) * f64::from(self.fps())).round() as usize;
            return self.formats.iter().try_for_each(|format| {
                format.check(self.fps(), compression)?;
                self.size.map_or(Ok(()), |size| format.check_size(size, frames))
            });
        };
        Err(Error::Usage(fault))
    }
}
