//! Picture file formats.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType, ImageEncoder};

use crate::renderer::Background;

const JPEG_QUALITY: u8 = 92;

/// A picture's file format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Lossless, with alpha where the background is transparent.
    #[default]
    Png,
    /// Lossy. It has no alpha, so a transparent background becomes white.
    Jpeg,
    /// Lossless, with alpha where the background is transparent.
    WebP,
}

impl Format {
    /// The file name's extension.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::WebP => "webp",
        }
    }

    /// Encodes RGBA `pixels` of `size` that were drawn over `background`.
    pub fn encode(self, pixels: &[u8], [width, height]: [u32; 2], background: Background) -> Vec<u8> {
        let _span = tracing::info_span!("encode").entered();
        let over_white =
            |&[r, g, b, a]: &[u8; 4]| [r, g, b].map(|c| 255 - ((u32::from(255 - c) * u32::from(a) + 127) / 255) as u8);
        let flattened: Vec<u8>;
        let (pixels, color) = if background == Background::Transparent && self != Self::Jpeg {
            (pixels, ExtendedColorType::Rgba8)
        } else {
            flattened = pixels.as_chunks().0.iter().flat_map(over_white).collect();
            (&flattened[..], ExtendedColorType::Rgb8)
        };
        let mut file = Vec::new();
        let encoded = match self {
            Self::Png => PngEncoder::new(&mut file).write_image(pixels, width, height, color),
            Self::Jpeg => {
                JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY).write_image(pixels, width, height, color)
            }
            Self::WebP => WebPEncoder::new_lossless(&mut file).write_image(pixels, width, height, color),
        };
        encoded.expect("every size that a picture can have fits every format");
        file
    }
}
