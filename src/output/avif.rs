//! AVIF, through rav1e.

use glam::Vec3;
use ravif::{Encoder, MatrixCoefficients, PixelRange};

use super::encode::Image;

/// From 1, the slowest, to 10.
const SPEED: u8 = 8;
/// Noise in alpha shows as a haze round the object, so it gets at least this quality.
const MIN_ALPHA_QUALITY: u8 = 90;
/// BT.709's shares of red, green and blue. With this matrix the container states the colour space, as the stream does.
const LUMA: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);

pub(super) fn encode(Image { pixels, size, has_alpha }: Image, quality: u8) -> Vec<u8> {
    let encoder = Encoder::new()
        .with_speed(SPEED)
        .with_quality(quality.into())
        .with_alpha_quality(quality.max(MIN_ALPHA_QUALITY).into());
    let pixels = pixels.chunks_exact(3 + usize::from(has_alpha));
    let alpha = has_alpha.then(|| pixels.clone().map(|pixel| pixel[3]));
    let [width, height] = size.map(|side| side as usize);
    let encoded = encoder.encode_raw_planes_8_bit(
        width,
        height,
        pixels.map(to_ycbcr),
        alpha,
        PixelRange::Full,
        MatrixCoefficients::BT709,
    );
    encoded.expect("every size that a picture can have fits AVIF").avif_file
}

fn to_ycbcr(pixel: &[u8]) -> [u8; 3] {
    let color = Vec3::new(pixel[0].into(), pixel[1].into(), pixel[2].into());
    let luma = color.dot(LUMA);
    let chroma = (color - luma) / (2.0 * (1.0 - LUMA)) + 128.0;
    [luma, chroma.z, chroma.x].map(|value| (value + 0.5) as u8)
}
