//! Clip file formats.

mod gif;
#[cfg(feature = "mp4")]
mod mp4;
pub mod record;
mod webp;

use crate::renderer::Background;
use crate::{Compression, Error, Size};

/// The longer and the shorter side that H.264's encoder takes, at most.
const MAX_SIDES: [u32; 2] = [3840, 2160];
/// The side of its macroblocks.
pub const MIN_VIDEO_SIDE: u32 = 16;
/// The pixels of all frames together. A file is made in memory, and WebP's may not pass 4 GiB.
const MAX_IMAGE_PIXELS: u64 = 800_000_000;
const MAX_VIDEO_PIXELS: u64 = 16_000_000_000;
/// The frames that a GIF's colours are chosen from.
const PALETTE_FRAMES: usize = 8;

/// A clip's file format. Each plays in a browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

    /// Fails if it cannot have this `fps` and this `compression`.
    pub(crate) fn check(self, fps: u32, compression: Compression) -> Result<(), Error> {
        match self {
            Self::WebP => Ok(()),
            _ if compression == Compression::Lossless => Err(Compression::not_lossless(self.extension())),
            Self::Gif if fps > gif::MAX_FPS => {
                Err(Error::Usage(format!("a gif may have up to {} frames a second", gif::MAX_FPS)))
            }
            _ => Ok(()),
        }
    }

    /// Fails if it cannot hold this many `frames` of this `size`.
    pub(crate) fn check_size(self, size: Size, frames: usize) -> Result<(), Error> {
        let [width, height] = size.pixels();
        let [long, short] = MAX_SIDES;
        let is_video = !matches!(self, Self::WebP | Self::Gif);
        let max_pixels = if is_video { MAX_VIDEO_PIXELS } else { MAX_IMAGE_PIXELS };
        let max_frames = max_pixels / (u64::from(width) * u64::from(height));

        let fault = if width.max(height) > long || width.min(height) > short {
            format!("a clip may have up to {long}x{short} pixels, or {short}x{long}")
        } else if is_video && [width, height].iter().any(|&side| side % 2 == 1 || side < MIN_VIDEO_SIDE) {
            format!("each side of an mp4 clip must be even, and at least {MIN_VIDEO_SIDE}")
        } else if frames as u64 > max_frames {
            format!("{} may have up to {max_frames} frames of {size}; make it shorter or smaller", self.file_name())
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault))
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
    /// How long a `frame` lasts, on a clock with this many `ticks` a second. Rounding its ends keeps
    /// the rate true.
    fn duration(&self, frame: u32, ticks: u32) -> u32 {
        let start = |frame: u32| (frame * ticks + self.fps / 2) / self.fps;
        start(frame + 1) - start(frame)
    }
}
