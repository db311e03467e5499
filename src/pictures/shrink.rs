//! Smaller copies of a picture.

use std::borrow::Cow;
use std::sync::LazyLock;

use image::imageops::{self, FilterType};
use image::{ImageBuffer, Rgba};

use crate::scene::{linear_to_srgb, srgb_to_linear};

const FULL: u32 = u16::MAX as u32;

/// RGBA `pixels` of `size` at the size `wanted`. They are filtered in linear light and by their alpha, as the samples
/// of a picture that was drawn at that size would be.
pub fn shrink(pixels: &[u8], size: [u32; 2], wanted: [u32; 2]) -> Cow<'_, [u8]> {
    static TO_LINEAR: LazyLock<[u32; 256]> = LazyLock::new(|| {
        std::array::from_fn(|level| (srgb_to_linear(level as f32 / 255.0) * FULL as f32).round() as u32)
    });
    static TO_SRGB: LazyLock<Vec<u8>> = LazyLock::new(|| {
        Vec::from_iter((0..=FULL).map(|level| (linear_to_srgb(level as f32 / FULL as f32) * 255.0).round() as u8))
    });
    if size == wanted {
        return pixels.into();
    }
    let _span = tracing::info_span!("shrink").entered();
    let (to_linear, to_srgb) = (&*TO_LINEAR, &*TO_SRGB);
    let premultiplied = |&[red, green, blue, alpha]: &[u8; 4]| {
        let [red, green, blue] = [red, green, blue].map(|level| to_linear[usize::from(level)]);
        [red, green, blue, FULL].map(|level| (level * u32::from(alpha) / 255) as u16)
    };
    let straight = |pixel: &Rgba<u16>| {
        let [red, green, blue, alpha] = pixel.0.map(u32::from);
        let [red, green, blue] = [red, green, blue].map(|level| (level.min(alpha) * FULL / alpha.max(1)) as usize);
        [to_srgb[red], to_srgb[green], to_srgb[blue], ((alpha * 255 + FULL / 2) / FULL) as u8]
    };

    let linear = Vec::from_iter(pixels.as_chunks().0.iter().flat_map(premultiplied));
    let linear = ImageBuffer::<Rgba<u16>, _>::from_raw(size[0], size[1], linear).expect("the pixels fill the size");
    imageops::resize(&linear, wanted[0], wanted[1], FilterType::CatmullRom).pixels().flat_map(straight).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn light_is_averaged_and_what_is_transparent_lends_no_colour() {
        let mean = |a: [u8; 4], b: [u8; 4]| shrink([a, b].as_flattened(), [2, 1], [1, 1]).into_owned();
        assert_eq!(mean([255; 4], [0, 0, 0, 255]), [188, 188, 188, 255]);
        assert_eq!(mean([200, 30, 90, 255], [0, 255, 0, 0]), [200, 30, 90, 128]);
    }
}
