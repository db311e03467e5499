//! The pieces in which a large picture is drawn.

use glam::DVec2;

use crate::CropWindow;

/// A picture cut into pieces of one size.
#[derive(Clone, Copy)]
pub struct Pieces {
    picture: [u32; 2],
    /// The pixels that a piece gives the picture.
    inner: [u32; 2],
    /// Those that it draws to each side of them, so that a filter leaves no seam.
    apron: [u32; 2],
}

/// The top left of what a piece gives the picture, in pixels.
pub type Corner = [u32; 2];

impl Pieces {
    /// As few as are no more than `max_side` wide and high, without their `apron`.
    pub fn new(picture: [u32; 2], max_side: u32, apron: u32) -> Self {
        let inner = picture.map(|side| side.div_ceil(side.div_ceil(max_side)));
        Self { picture, inner, apron: [0, 1].map(|axis| if inner[axis] < picture[axis] { apron } else { 0 }) }
    }

    /// With the apron.
    pub fn size(&self) -> [u32; 2] {
        [0, 1].map(|axis| self.inner[axis] + 2 * self.apron[axis])
    }

    pub fn corners(self) -> impl Iterator<Item = Corner> {
        let starts = move |axis: usize| (0..self.picture[axis]).step_by(self.inner[axis] as usize);
        starts(1).flat_map(move |top| starts(0).map(move |left| [left, top]))
    }

    /// The part of the picture that a piece draws.
    pub fn window(&self, corner: Corner) -> CropWindow {
        let [picture, size, corner, apron] =
            [self.picture, self.size(), corner, self.apron].map(|pair| DVec2::from(pair.map(f64::from)));
        CropWindow { offset: (corner - apron) / picture, size: size / picture }
    }

    /// Copies a piece that has been `drawn` into its place in the picture's `pixels`.
    pub fn paste(&self, [left, top]: Corner, drawn: &[u8], pixels: &mut [u8]) {
        let bytes = |pixels: u32| pixels as usize * 4;
        let length = bytes(self.inner[0].min(self.picture[0] - left));
        let rows = drawn.chunks_exact(bytes(self.size()[0])).skip(self.apron[1] as usize).take(self.inner[1] as usize);
        for (row, source) in pixels.chunks_exact_mut(bytes(self.picture[0])).skip(top as usize).zip(rows) {
            row[bytes(left)..][..length].copy_from_slice(&source[bytes(self.apron[0])..][..length]);
        }
    }
}
