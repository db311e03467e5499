//! Picture file formats.

use std::borrow::Cow;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType, ImageEncoder};

use super::compression::Compression;
use super::{distinct, srgb};
use crate::renderer::Background;

/// The usual qualities. Those of WebP and AVIF keep SSIM above 0.95 on busy worlds.
const JPEG_QUALITY: u8 = 92;
const WEBP_QUALITY: u8 = 88;
#[cfg(feature = "avif")]
const AVIF_QUALITY: u8 = 85;

const FITS: &str = "every size that a picture can have fits every format";

/// A picture's file format. Each file is tagged as sRGB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Lossless, with alpha where the background is transparent.
    #[default]
    Png,
    /// Lossy. It has no alpha, so a transparent background becomes white.
    Jpeg,
    /// Lossy unless told otherwise, with alpha where the background is transparent.
    WebP,
    /// Lossy, with alpha where the background is transparent. It is the smallest, and the slowest to encode.
    #[cfg(feature = "avif")]
    Avif,
}

impl Format {
    /// The file name's extension.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::WebP => "webp",
            #[cfg(feature = "avif")]
            Self::Avif => "avif",
        }
    }

    /// This one, and then those of `more` that are new.
    pub(crate) fn and(self, more: &[Self]) -> Vec<Self> {
        distinct([self].iter().chain(more).copied())
    }

    /// The quality that `compression` comes to, unless nothing is lost.
    pub(crate) fn quality(self, compression: Compression) -> Option<u8> {
        match self {
            Self::Png => None,
            Self::Jpeg => compression.quality_or(JPEG_QUALITY).or(Some(Compression::BEST)),
            Self::WebP => compression.quality_or(WEBP_QUALITY),
            #[cfg(feature = "avif")]
            Self::Avif => compression.quality_or(AVIF_QUALITY).or(Some(Compression::BEST)),
        }
    }

    /// Encodes RGBA `pixels` of `size` that were drawn over `background`, at the format's usual quality.
    pub fn encode(self, pixels: &[u8], size: [u32; 2], background: Background) -> Vec<u8> {
        self.encode_with(Compression::Usual, pixels, size, background)
    }

    /// The same with this `compression`. JPEG and AVIF cannot be lossless, and take that for their best quality.
    pub fn encode_with(
        self,
        compression: Compression,
        pixels: &[u8],
        size: [u32; 2],
        background: Background,
    ) -> Vec<u8> {
        let _span = tracing::info_span!("encode").entered();
        let has_alpha = background == Background::Transparent && self != Self::Jpeg;
        let pixels: Cow<[u8]> = match has_alpha {
            true => pixels.into(),
            false => pixels.as_chunks().0.iter().flat_map(over_white).collect(),
        };
        let image = Image { pixels: &pixels, size, has_alpha };
        let mut file = Vec::new();
        match (self, self.quality(compression)) {
            (Self::Jpeg, Some(quality)) => image.write(JpegEncoder::new_with_quality(&mut file, quality)),
            (Self::WebP, Some(quality)) => file = image.lossy_webp(quality),
            (Self::WebP, None) => image.write(WebPEncoder::new_lossless(&mut file)),
            #[cfg(feature = "avif")]
            (Self::Avif, Some(quality)) => file = super::avif::encode(image, quality),
            _ => image.write_png(&mut file),
        }
        file
    }
}

/// A pixel with straight alpha, as it shows on white.
pub fn over_white(&[red, green, blue, alpha]: &[u8; 4]) -> [u8; 3] {
    [red, green, blue].map(|channel| 255 - ((u32::from(255 - channel) * u32::from(alpha) + 127) / 255) as u8)
}

/// Rows of RGB or RGBA from the top.
#[derive(Clone, Copy)]
pub(super) struct Image<'a> {
    pub pixels: &'a [u8],
    pub size: [u32; 2],
    pub has_alpha: bool,
}

impl Image<'_> {
    fn write(self, mut encoder: impl ImageEncoder) {
        let color = if self.has_alpha { ExtendedColorType::Rgba8 } else { ExtendedColorType::Rgb8 };
        encoder.set_icc_profile(srgb::profile()).expect("JPEG and WebP hold profiles");
        encoder.write_image(self.pixels, self.size[0], self.size[1], color).expect(FITS);
    }

    fn write_png(self, file: &mut Vec<u8>) {
        let mut encoder = png::Encoder::new(file, self.size[0], self.size[1]);
        encoder.set_color(if self.has_alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
        encoder.set_compression(png::Compression::Fast);
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        encoder.write_header().and_then(|mut writer| writer.write_image_data(self.pixels)).expect(FITS);
    }

    fn lossy_webp(self, quality: u8) -> Vec<u8> {
        // Colour has half the resolution, which would smear the saturated edges that renders are full of.
        let config = webpx::EncoderConfig::new().quality(quality.into()).sharp_yuv(true).icc_profile(srgb::profile());
        let encode = if self.has_alpha { webpx::EncoderConfig::encode_rgba } else { webpx::EncoderConfig::encode_rgb };
        encode(&config, self.pixels, self.size[0], self.size[1], webpx::Unstoppable).expect(FITS)
    }
}
