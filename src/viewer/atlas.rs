//! The overlay's atlas: two rows of glyphs over two rows of thumbnails.

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use crate::renderer::ATLAS_SIZE;

/// A thumbnail's side.
pub const THUMBNAIL: u32 = 224;
/// The most thumbnails at a time.
pub const THUMBNAILS: usize = 2 * COLUMNS as usize;
const COLUMNS: u32 = ATLAS_SIZE[0] / THUMBNAIL;
/// Room for the largest glyph and a margin.
const CELL: [u32; 2] = [18, 32];
/// The control character whose cell is plain white.
const SOLID: u8 = 0x7f;

/// A monospaced font for Latin-1.
#[derive(Clone, Copy)]
pub struct Font(RasterHeight);

impl Font {
    /// For a display with this many pixels to the point.
    pub fn for_density(density: f64) -> Self {
        Self(match density {
            ..1.25 => RasterHeight::Size16,
            ..1.75 => RasterHeight::Size24,
            _ => RasterHeight::Size32,
        })
    }

    /// A glyph's width and height.
    pub fn size(self) -> [f32; 2] {
        [get_raster_width(FontWeight::Regular, self.0), self.0.val()].map(|side| side as f32)
    }

    /// The texels of a character, or of a question mark if it has none.
    pub fn glyph(self, character: char) -> [f32; 4] {
        let code = u8::try_from(character).ok().filter(|_| !character.is_control()).unwrap_or(b'?');
        let [x, y] = cell(code).map(|side| side as f32);
        let [width, height] = self.size();
        [x, y, x + width, y + height]
    }
}

fn cell(code: u8) -> [u32; 2] {
    let index = u32::from(code - b' ');
    let columns = ATLAS_SIZE[0] / CELL[0];
    [index % columns * CELL[0], index / columns * CELL[1]]
}

fn slot(index: usize) -> [u32; 2] {
    [index as u32 % COLUMNS * THUMBNAIL, 2 * CELL[1] + index as u32 / COLUMNS * THUMBNAIL]
}

/// Texels that are all white.
pub fn solid() -> [f32; 4] {
    let [x, y] = cell(SOLID).map(|side| side as f32 + 4.0);
    [x, y, x, y]
}

/// The texels of the thumbnail with this `index` among those given to [`paint`].
pub fn thumbnail(index: usize) -> [f32; 4] {
    let [x, y] = slot(index).map(|side| side as f32);
    let side = THUMBNAIL as f32;
    [x + 0.5, y + 0.5, x + side - 0.5, y + side - 0.5]
}

/// The whole atlas.
pub fn paint<'a>(font: Font, thumbnails: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut texels = vec![[255, 255, 255, 0]; (ATLAS_SIZE[0] * ATLAS_SIZE[1]) as usize];
    let mut put = |[x, y]: [u32; 2], width: usize, source: &[[u8; 4]]| {
        let rows = texels.chunks_exact_mut(ATLAS_SIZE[0] as usize).skip(y as usize);
        rows.zip(source.chunks_exact(width))
            .for_each(|(row, source)| row[x as usize..][..width].copy_from_slice(source));
    };
    for code in b' '..=u8::MAX {
        if let Some(glyph) = get_raster(code.into(), FontWeight::Regular, font.0) {
            put(cell(code), glyph.width(), &Vec::from_iter(glyph.pixels().iter().map(|&alpha| [255, 255, 255, alpha])));
        }
    }
    put(cell(SOLID), 8, &[[255; 4]; 64]);
    thumbnails
        .take(THUMBNAILS)
        .enumerate()
        .for_each(|(index, tile)| put(slot(index), THUMBNAIL as usize, tile.as_chunks().0));
    texels.into_flattened()
}
