//! Images as engines hold them.

use image::imageops::{self, FilterType};
use image::{GenericImageView, Rgba, RgbaImage};

use crate::Error;

/// The order of a pixel's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the order")]
pub enum Channels {
    #[default]
    Rgba,
    Bgra,
    Rgb,
}

/// An image of 8-bit channels in the caller's memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pixels<'a> {
    /// From the start of the first row in memory.
    pub bytes: &'a [u8],
    /// Width and height, each up to 16,384.
    pub size: [u32; 2],
    /// Bytes from one row to the next, or zero if they are packed.
    pub row_pitch: usize,
    /// The order of the bytes.
    pub channels: Channels,
    /// The first row in memory is the bottom one, as in OpenGL.
    pub bottom_up: bool,
}

impl Pixels<'_> {
    const MAX_SIDE: u32 = 16_384;

    fn pixel_bytes(&self) -> usize {
        if self.channels == Channels::Rgb { 3 } else { 4 }
    }

    /// How many bytes an image of this shape spans.
    pub fn span(&self) -> Result<usize, Error> {
        if self.size.iter().any(|side| !(1..=Self::MAX_SIDE).contains(side)) {
            return Err(Error::Usage(format!("each side of an image must be from 1 to {} pixels", Self::MAX_SIDE)));
        }
        let row = self.size[0] as usize * self.pixel_bytes();
        if self.row_pitch != 0 && !(row..=1 << 30).contains(&self.row_pitch) {
            return Err(Error::Usage(format!("a row pitch of {} bytes does not suit rows of {row}", self.row_pitch)));
        }
        Ok(self.row_pitch.max(row) * (self.size[1] as usize - 1) + row)
    }

    /// A packed copy, with rows from the top.
    pub fn to_rgba(&self) -> Result<RgbaImage, Error> {
        let view = self.view()?;
        Ok(RgbaImage::from_fn(self.size[0], self.size[1], |x, y| view.get_pixel(x, y)))
    }

    /// The same, averaged down on any side that has more than `longest` pixels.
    pub(crate) fn shrunk(&self, longest: u32) -> Result<RgbaImage, Error> {
        match self.size.map(|side| side.min(longest)) {
            size if size == self.size => self.to_rgba(),
            [width, height] => Ok(imageops::thumbnail(&self.view()?, width, height)),
        }
    }

    fn view(&self) -> Result<View<'_>, Error> {
        match self.span()? {
            span if self.bytes.len() < span => {
                Err(Error::Usage(format!("the image needs {span} bytes and has {}", self.bytes.len())))
            }
            _ => {
                Ok(View(Pixels { row_pitch: self.row_pitch.max(self.size[0] as usize * self.pixel_bytes()), ..*self }))
            }
        }
    }
}

/// Pixels that have been checked, and have their pitch.
struct View<'a>(Pixels<'a>);

impl GenericImageView for View<'_> {
    type Pixel = Rgba<u8>;

    fn dimensions(&self) -> (u32, u32) {
        self.0.size.into()
    }

    fn get_pixel(&self, x: u32, y: u32) -> Rgba<u8> {
        let Pixels { bytes, size, row_pitch, channels, bottom_up } = self.0;
        let step = self.0.pixel_bytes();
        let row = if bottom_up { size[1] - 1 - y } else { y };
        let pixel = &bytes[row as usize * row_pitch + x as usize * step..][..step];
        Rgba(match channels {
            Channels::Rgba => [pixel[0], pixel[1], pixel[2], pixel[3]],
            Channels::Bgra => [pixel[2], pixel[1], pixel[0], pixel[3]],
            Channels::Rgb => [pixel[0], pixel[1], pixel[2], 255],
        })
    }
}

/// `image` stretched to a size, with the bicubic filter that SigLIP was trained with.
pub(crate) fn stretch(image: RgbaImage, [width, height]: [u32; 2]) -> Vec<u8> {
    match image.dimensions() == (width, height) {
        true => image.into_raw(),
        false => imageops::resize(&image, width, height, FilterType::CatmullRom).into_raw(),
    }
}
