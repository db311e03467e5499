//! GIF. One palette and an ordered dither serve all frames, so that what stands still does not shimmer.

use color_quant::NeuQuant;
use gif::{DisposalMethod, Encoder, Frame, Repeat};

use super::{ClipEncoder, ClipSpec};
use crate::Compression;
use crate::renderer::Background;

/// The index after the palette's colours.
const TRANSPARENT: u8 = 255;
/// A pixel is drawn from this alpha on, which is more than a shadow on the ground has.
const MIN_ALPHA: u8 = 128;
/// The pixels that the palette is learnt from, at most.
const PALETTE_PIXELS: usize = 200_000;
/// The bits of each channel by which a colour's index is remembered.
const CACHE_BITS: usize = 7;
/// Bayer's matrix, in levels of 255.
const DITHER: [[i8; 2]; 2] = [[-3, 1], [3, -1]];
/// A pixel may be one more level off for each this much quality under the best, if that makes the file smaller.
const QUALITY_PER_LEVEL: u8 = 5;
const QUALITY: u8 = 90;
const TICKS: u32 = 100;
/// Browsers slow down a frame that is shorter than two ticks.
pub const MAX_FPS: u32 = TICKS / 2;
const FITS: &str = "every clip fits GIF";

pub struct GifEncoder {
    encoder: Encoder<Vec<u8>>,
    palette: Palette,
    /// The index that each pixel was last given.
    shown: Vec<Option<u8>>,
    spec: ClipSpec,
    frames: u32,
}

struct Palette {
    quantiser: NeuQuant,
    /// Red, green and blue of each index.
    colors: Vec<u8>,
    /// For each cell of the colour cube, its index, or [`TRANSPARENT`] until it is first asked for.
    cache: Vec<u8>,
}

impl Palette {
    fn learn(samples: &[Vec<u8>]) -> Self {
        let drawn = || samples.iter().flat_map(|frame| frame.as_chunks::<4>().0).filter(|pixel| pixel[3] >= MIN_ALPHA);
        // An odd step does not fall into step with the rows.
        let step = (drawn().count() / PALETTE_PIXELS) | 1;
        let taken = drawn().step_by(step).flat_map(|&[red, green, blue, _]| [red, green, blue, 255]);
        let pixels = Vec::from_iter(taken.chain([0, 0, 0, 255]));
        let quantiser = NeuQuant::new(1, TRANSPARENT.into(), &pixels);
        Self { colors: quantiser.color_map_rgb(), quantiser, cache: vec![TRANSPARENT; 1 << (3 * CACHE_BITS)] }
    }

    /// In the channel where it is greatest.
    fn error(&self, index: u8, color: [u8; 3]) -> u8 {
        let own = self.colors.as_chunks::<3>().0[usize::from(index)];
        (0..3).fold(0, |error, channel| error.max(own[channel].abs_diff(color[channel])))
    }

    fn index_of(&mut self, color: [u8; 3]) -> u8 {
        let cell = color.iter().fold(0, |cell, &level| cell << CACHE_BITS | usize::from(level) >> (8 - CACHE_BITS));
        if self.cache[cell] == TRANSPARENT {
            self.cache[cell] = self.quantiser.index_of(&[color[0], color[1], color[2], 255]) as u8;
        }
        self.cache[cell]
    }
}

impl GifEncoder {
    pub fn new(spec: ClipSpec, samples: &[Vec<u8>]) -> Self {
        let palette = Palette::learn(samples);
        let [width, height] = spec.size.pixels().map(|side| side as u16);
        let mut encoder = Encoder::new(Vec::new(), width, height, &palette.colors).expect(FITS);
        encoder.set_repeat(Repeat::Infinite).expect(FITS);
        Self { encoder, palette, shown: vec![None; usize::from(width) * usize::from(height)], spec, frames: 0 }
    }

    fn add_frame(&mut self, pixels: &[u8]) {
        let [width, height] = self.spec.size.pixels().map(|side| side as u16);
        let is_opaque = self.spec.background != Background::Transparent;
        let quality = self.spec.compression.quality_or(QUALITY).unwrap_or(QUALITY);
        let tolerance = (Compression::BEST - quality) / QUALITY_PER_LEVEL;

        let mut indices = Vec::with_capacity(self.shown.len());
        let rows = pixels.as_chunks::<4>().0.chunks(width.into()).zip(self.shown.chunks_mut(width.into()));
        for ((row, shown), thresholds) in rows.zip(DITHER.iter().cycle()) {
            let mut left = None;
            for ((&[color @ .., alpha], shown), threshold) in row.iter().zip(shown).zip(thresholds.iter().cycle()) {
                let dithered = color.map(|level| level.saturating_add_signed(*threshold));
                let nearest = self.palette.index_of(dithered);
                // Runs compress to almost nothing: of what the last frame left on show, or of the colour to the left.
                let will_do = |&index: &u8| index == nearest || self.palette.error(index, color) <= tolerance;
                if alpha < MIN_ALPHA || is_opaque && shown.filter(will_do).is_some() {
                    indices.push(TRANSPARENT);
                } else {
                    left = left.filter(will_do).or(Some(nearest));
                    *shown = left;
                    indices.extend(left);
                }
            }
        }
        let frame = Frame {
            delay: self.spec.duration(self.frames, TICKS) as u16,
            dispose: if is_opaque { DisposalMethod::Keep } else { DisposalMethod::Background },
            ..Frame::from_indexed_pixels(width, height, indices, Some(TRANSPARENT))
        };
        self.encoder.write_frame(&frame).expect(FITS);
        self.frames += 1;
    }
}

impl ClipEncoder for GifEncoder {
    fn add(&mut self, frames: &[&[u8]]) {
        frames.iter().for_each(|pixels| self.add_frame(pixels));
    }

    fn finish(self: Box<Self>) -> Vec<u8> {
        self.encoder.into_inner().expect(FITS)
    }
}
