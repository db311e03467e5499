//! Reads an environment map.

use std::fmt::Display;
use std::path::Path;

use glam::Vec3;
use image::{ImageFormat, ImageReader};

use crate::Error;
use crate::renderer::Panorama;

const MAX_DECODED_BYTES: u64 = 600 << 20;

/// An equirectangular Radiance or OpenEXR image, known by its content.
pub fn read(path: &Path) -> Result<Panorama, Error> {
    let opened = ImageReader::open(path).and_then(ImageReader::with_guessed_format);
    let mut reader = opened.map_err(|cause| Error::unreadable(path, cause))?;
    if reader.format() != Some(ImageFormat::OpenExr) {
        reader.set_format(ImageFormat::Hdr);
    }
    let foreign = |cause: &dyn Display| {
        let advice = "name an equirectangular .hdr or .exr file of up to 8K";
        Error::input(path, format!("is not a usable Radiance or OpenEXR image ({cause}); {advice}"))
    };
    // An 8K image with alpha is 512 MiB of floats, which is just what the decoder would refuse.
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    let image = reader.decode().map_err(|cause| foreign(&cause))?.into_rgb32f();
    if image.is_empty() {
        return Err(foreign(&"it has no pixels"));
    }
    Ok(Panorama::new(image.width() as usize, image.pixels().map(|pixel| radiance(pixel.0)).collect()))
}

/// Half floats overflow in a sun, and filtering leaves negative values beside one.
fn radiance(pixel: [f32; 3]) -> Vec3 {
    const LARGEST_HALF: f32 = 65504.0;
    Vec3::from(pixel.map(|value| if value == f32::INFINITY { LARGEST_HALF } else { value.max(0.0) }))
}
