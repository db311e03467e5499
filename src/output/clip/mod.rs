//! Clip file formats.

mod gif;
#[cfg(feature = "mp4")]
mod mp4;
pub mod record;
mod webp;

use crate::renderer::Background;
use crate::{Compression, Error, Size};

/// The frames that a GIF's colours are chosen from.
const PALETTE_FRAMES: usize = 8;

/// A clip's file format. Each plays in a browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClipFormat {
    /// H.264, the smallest. It has no alpha, so a transparent background becomes white.
    #[cfg(feature = "mp4")]
    Mp4,
    /// An animated image that loops, with alpha where the background is transparent.
    WebP,
    /// An animated image of 255 colours that loops. A pixel is either opaque or transparent.
    Gif,
}

/// What all files of one clip have in common.
#[derive(Clone, Copy)]
pub struct ClipSpec {
    pub size: Size,
    pub fps: u32,
    pub compression: Compression,
    pub background: Background,
}

/// Takes a clip's frames in order, as rows of sRGB RGBA8 from the top.
pub trait ClipEncoder: Send {
    fn add(&mut self, frames: &[&[u8]]);

    /// The file.
    fn finish(self: Box<Self>) -> Vec<u8>;
}

impl ClipFormat {
    /// The file name's extension.
    pub fn extension(self) -> &'static str {
        match self {
            #[cfg(feature = "mp4")]
            Self::Mp4 => "mp4",
            Self::WebP => "webp",
            Self::Gif => "gif",
        }
    }

    pub(crate) fn file_name(self) -> String {
        format!("clip.{}", self.extension())
    }

    /// Fails if it cannot hold a clip of this `size`, if that is known, and with this `fps` and `compression`.
    pub(crate) fn check(self, size: Option<Size>, fps: u32, compression: Compression) -> Result<(), Error> {
        let [width, height] = size.map_or([0; 2], Size::pixels);
        if width.max(height) > 3840 || width.min(height) > 2160 {
            return Err(Error::Usage("a clip may have up to 3840x2160 pixels, or 2160x3840".into()));
        }
        match self {
            #[cfg(feature = "mp4")]
            Self::Mp4 => mp4::check(size, compression),
            Self::WebP => Ok(()),
            Self::Gif => gif::check(fps, compression),
        }
    }

    /// Those of a clip's frames that its encoder must see beforehand, out of this `count`.
    pub(crate) fn sampled_frames(self, count: usize) -> Vec<usize> {
        let samples = if self == Self::Gif { PALETTE_FRAMES.min(count) } else { 0 };
        (0..samples).map(|sample| (2 * sample + 1) * count / (2 * samples)).collect()
    }

    /// `samples` are the pixels of [`Self::sampled_frames`].
    pub(crate) fn encoder(self, spec: ClipSpec, samples: &[Vec<u8>]) -> Box<dyn ClipEncoder> {
        match self {
            #[cfg(feature = "mp4")]
            Self::Mp4 => Box::new(mp4::Mp4Encoder::new(spec)),
            Self::WebP => Box::new(webp::WebPEncoder::new(spec)),
            Self::Gif => Box::new(gif::GifEncoder::new(spec, samples)),
        }
    }
}

impl ClipSpec {
    /// How long a `frame` lasts, on a clock with this many `ticks` a second. Its ends are rounded, so the rate stays true.
    fn duration(&self, frame: u32, ticks: u32) -> u32 {
        let start = |frame: u32| (frame * ticks + self.fps / 2) / self.fps;
        start(frame + 1) - start(frame)
    }
}
