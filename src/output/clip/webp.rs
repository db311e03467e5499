//! Animated WebP, in which each frame is a whole picture.
//!
//! libwebp's own animations leave out the blocks that have hardly changed since the frame before. On a surface that
//! turns slowly, those errors add up to a patchwork.

use rayon::prelude::*;
use webpx::EncoderConfig;

use super::{ClipEncoder, ClipSpec};
use crate::output::srgb;
use crate::renderer::Background;

/// Motion hides more than a still does.
const QUALITY: u8 = 80;
/// From 0, the fastest, to 6.
const EFFORT: u8 = 3;
const TICKS: u32 = 1000;

// The container's flags, from RFC 9649.
const HAS_PROFILE: u8 = 1 << 5;
const HAS_ALPHA: u8 = 1 << 4;
const IS_ANIMATED: u8 = 1 << 1;
const REPLACES_CANVAS: u8 = 1 << 1;
/// The bytes before a still's first chunk, and those of the `VP8X` chunk that it has if it is lossy and has alpha.
const FILE_HEADER_BYTES: usize = 12;
const VP8X_BYTES: usize = 18;

pub struct WebPEncoder {
    spec: ClipSpec,
    /// Each frame's own file.
    stills: Vec<Vec<u8>>,
}

impl WebPEncoder {
    pub fn new(spec: ClipSpec) -> Self {
        Self { spec, stills: Vec::new() }
    }

    /// The width and the height, as the container has them.
    fn size(&self) -> Vec<u8> {
        self.spec.size.pixels().iter().flat_map(|side| three_bytes(side - 1)).collect()
    }

    fn frame_chunk(&self, frame: u32, still: &[u8]) -> Vec<u8> {
        let chunks = &still[FILE_HEADER_BYTES..];
        let picture = if chunks.starts_with(b"VP8X") { &chunks[VP8X_BYTES..] } else { chunks };
        let corner = [0; 6];
        let duration = three_bytes(self.spec.duration(frame, TICKS));
        chunk(b"ANMF", &[&corner, &self.size(), &duration, &[REPLACES_CANVAS], picture])
    }
}

impl ClipEncoder for WebPEncoder {
    fn add(&mut self, frames: &[&[u8]]) {
        let [width, height] = self.spec.size.pixels();
        let config = match self.spec.compression.quality_or(QUALITY) {
            Some(quality) => EncoderConfig::new().quality(quality.into()).method(EFFORT),
            None => EncoderConfig::new_lossless_level(EFFORT),
        };
        let encode = |pixels: &&[u8]| config.encode_rgba(pixels, width, height, webpx::Unstoppable);
        self.stills.par_extend(frames.par_iter().map(|pixels| encode(pixels).expect("every clip fits WebP")));
    }

    fn finish(self: Box<Self>) -> Vec<u8> {
        let alpha = if self.spec.background == Background::Transparent { HAS_ALPHA } else { 0 };
        let features = chunk(b"VP8X", &[&[HAS_PROFILE | alpha | IS_ANIMATED, 0, 0, 0], &self.size()]);
        let (background, loops_for_ever) = ([0; 4], [0; 2]);
        let animation = chunk(b"ANIM", &[&background, &loops_for_ever]);
        let frames = Vec::from_iter((0..).zip(&self.stills).flat_map(|(frame, still)| self.frame_chunk(frame, still)));
        drop(self);
        chunk(b"RIFF", &[b"WEBP", &features, &chunk(b"ICCP", &[&srgb::profile()]), &animation, &frames])
    }
}

fn three_bytes(number: u32) -> [u8; 3] {
    let [bytes @ .., _] = number.to_le_bytes();
    bytes
}

/// A RIFF chunk of these `parts`, padded to an even length.
fn chunk(name: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let header: [&[u8]; 2] = [name, &(length as u32).to_le_bytes()];
    [&header, parts, &[&[0][..length % 2]]].concat().concat()
}
