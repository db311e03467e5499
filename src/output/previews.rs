//! The small copies of a picture that pages show.

use image::{ImageBuffer, Rgba, RgbaImage, imageops};

use crate::Size;

/// The longer side of a preview in a batch's gallery is from this to twice this.
const GALLERY_SIDE: u32 = 400;
const GALLERY_QUALITY: f32 = 75.0;
/// From 0, the fastest, to 6. An upload waits for this.
const GALLERY_EFFORT: u8 = 1;

/// RGBA `pixels`, with each side divided by `divisor`.
pub fn reduced(pixels: &[u8], [width, height]: [u32; 2], divisor: u32) -> RgbaImage {
    let image = ImageBuffer::<Rgba<u8>, _>::from_raw(width, height, pixels).expect("the pixels fill the size");
    match divisor {
        1 => RgbaImage::from_raw(width, height, pixels.into()).expect("the pixels fill the size"),
        _ => imageops::thumbnail(&image, width.div_ceil(divisor), height.div_ceil(divisor)),
    }
}

/// The name of the gallery's preview of a `shot`, which is counted from 0.
pub fn gallery_name(shot: usize) -> String {
    format!("{:02}-preview.webp", shot + 1)
}

/// Whether the gallery needs a preview of a picture of this `size`. It shows a small one itself.
pub fn is_needed(size: Size) -> bool {
    size.pixels().iter().any(|&side| side > GALLERY_SIDE)
}

/// The file of the gallery's preview.
pub fn for_gallery(pixels: &[u8], size: Size) -> Vec<u8> {
    let _span = tracing::info_span!("preview").entered();
    let [width, height] = size.pixels();
    let small = reduced(pixels, [width, height], width.max(height) / GALLERY_SIDE);
    let config = webpx::EncoderConfig::new().quality(GALLERY_QUALITY).method(GALLERY_EFFORT);
    config.encode_rgba(&small, small.width(), small.height(), webpx::Unstoppable).expect("a preview fits WebP")
}
