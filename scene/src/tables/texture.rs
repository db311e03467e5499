//! Square, mipmapped RGBA8 textures in a few size classes, so that a renderer can keep them in arrays.

use std::sync::LazyLock;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x4;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use glam::{Vec2, Vec4};
use image::RgbaImage;

use crate::{Sampler, Wrap};

/// Decodes one sRGB channel in 0..1.
pub fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// Encodes one linear channel in 0..1.
pub fn linear_to_srgb(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

/// What a texture's channels hold, which decides how its mipmaps are averaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// Linear data.
    Linear,
    /// sRGB colour; alpha is independent of it.
    Srgb,
    /// sRGB colour whose alpha is coverage: the colour of absent texels must not bleed into the rest.
    SrgbCoverage,
}

/// A texture with its whole mip chain.
#[derive(Clone, Debug)]
pub struct Texture {
    /// Width and height of the first level: one of [`Texture::SIZES`].
    pub size: u32,
    /// What the channels hold.
    pub encoding: Encoding,
    /// Levels from `size` down to one texel, rows from the top.
    pub levels: Vec<Vec<[u8; 4]>>,
}

impl Texture {
    /// The size classes. Times two encodings, they must fit in the 32 samplers that lavapipe gives a shader.
    pub const SIZES: [u32; 7] = [64, 128, 256, 512, 1024, 2048, 4096];

    /// The class for an image: the smallest that loses no more than a fifth of its longer side.
    pub fn size_for(width: u32, height: u32) -> u32 {
        let side = u64::from(width.max(height));
        Self::SIZES
            .into_iter()
            .find(|&size| u64::from(size) * 5 >= side * 4)
            .unwrap_or(Self::SIZES[Self::SIZES.len() - 1])
    }

    /// Resamples `image` to `size` and builds its mipmaps. `nearest` keeps enlarged texels square.
    pub fn new(image: RgbaImage, size: u32, encoding: Encoding, nearest: bool) -> Self {
        assert!(Self::SIZES.contains(&size), "{size} is not a size class");
        let shrinks = image.width() > size || image.height() > size;
        let image = match image.dimensions() == (size, size) {
            true => image,
            false => resized(&image, (size, size), nearest && !shrinks),
        };
        let mut levels = vec![image.as_raw().as_chunks::<4>().0.to_vec()];
        for level in 0..size.ilog2() as usize {
            levels.push(downsample(&levels[level], size as usize >> level, encoding));
        }
        Self { size, encoding, levels }
    }

    /// The texel of the first level that holds `uv`.
    pub fn texel(&self, uv: Vec2, sampler: Sampler) -> [u8; 4] {
        self.texel_in_level(uv, sampler, 0)
    }

    /// The linear value at `uv`, in the finest level that has no more than `size` texels a side.
    #[inline]
    pub fn value(&self, uv: Vec2, sampler: Sampler, size: u32) -> Vec4 {
        let texel = self.texel_in_level(uv, sampler, self.size.ilog2().saturating_sub(size.ilog2()));
        let stored = Vec4::from(texel.map(f32::from)) / 255.0;
        if self.encoding == Encoding::Linear {
            return stored;
        }
        let decode = &*SRGB_TO_LINEAR;
        let [red, green, blue, _] = texel.map(|channel| decode[usize::from(channel)]);
        Vec4::new(red, green, blue, stored.w)
    }

    #[inline]
    fn texel_in_level(&self, uv: Vec2, sampler: Sampler, level: u32) -> [u8; 4] {
        let size = self.size >> level;
        let [x, y] = [0, 1].map(|axis| {
            let coordinate = match sampler.wrap[axis] {
                Wrap::Repeat => uv[axis] - uv[axis].floor(),
                Wrap::Clamp => uv[axis],
                Wrap::Mirror => 1.0 - (uv[axis].rem_euclid(2.0) - 1.0).abs(),
            };
            ((coordinate * size as f32) as u32).min(size - 1)
        });
        self.levels[level as usize][(y * size + x) as usize]
    }
}

/// Each channel by itself, since alpha is not always coverage.
pub(crate) fn resized(image: &RgbaImage, (width, height): (u32, u32), nearest: bool) -> RgbaImage {
    let algorithm = if nearest { ResizeAlg::Nearest } else { ResizeAlg::Convolution(FilterType::Bilinear) };
    let mut resized = RgbaImage::new(width, height);
    let source = TypedImageRef::<U8x4>::from_buffer(image.width(), image.height(), image).expect("it has its pixels");
    let mut target = TypedImage::from_buffer(width, height, &mut resized).expect("it has its pixels");
    let options = ResizeOptions::new().resize_alg(algorithm).use_alpha(false);
    Resizer::new().resize_typed(&source, &mut target, &options).expect("nothing is cropped");
    resized
}

const ENCODE_STEPS: usize = 1 << 14;
static SRGB_TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|i| srgb_to_linear(i as f32 / 255.0)));
static LINEAR_TO_SRGB: LazyLock<Vec<u8>> = LazyLock::new(|| {
    (0..=ENCODE_STEPS).map(|i| (linear_to_srgb(i as f32 / ENCODE_STEPS as f32) * 255.0).round() as u8).collect()
});

/// The next mip level, by a box filter.
fn downsample(texels: &[[u8; 4]], size: usize, encoding: Encoding) -> Vec<[u8; 4]> {
    let decode = &*SRGB_TO_LINEAR;
    let encode = &*LINEAR_TO_SRGB;
    let average = |quad: [[u8; 4]; 4]| {
        let mut mean: [u8; 4] =
            std::array::from_fn(|c| ((quad.iter().map(|texel| u32::from(texel[c])).sum::<u32>() + 2) / 4) as u8);
        if encoding != Encoding::Linear {
            let weights =
                quad.map(|texel| if encoding == Encoding::SrgbCoverage { f32::from(texel[3]) + 0.01 } else { 1.0 });
            let scale = ENCODE_STEPS as f32 / weights.iter().sum::<f32>();
            for c in 0..3 {
                let sum: f32 = quad.iter().zip(weights).map(|(texel, weight)| decode[texel[c] as usize] * weight).sum();
                mean[c] = encode[((sum * scale + 0.5) as usize).min(ENCODE_STEPS)];
            }
        }
        mean
    };
    let mut halved = Vec::with_capacity(size * size / 4);
    for rows in texels.chunks_exact(size * 2) {
        let (top, bottom) = rows.split_at(size);
        let pairs = top.as_chunks::<2>().0.iter().zip(bottom.as_chunks::<2>().0);
        halved.extend(pairs.map(|(a, b)| average([a[0], a[1], b[0], b[1]])));
    }
    halved
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_level(a: [u8; 4], b: [u8; 4], encoding: Encoding) -> [u8; 4] {
        let image = RgbaImage::from_fn(64, 64, |x, y| image::Rgba(if (x + y) % 2 == 0 { a } else { b }));
        let texture = Texture::new(image, 64, encoding, false);
        assert_eq!(texture.levels.len(), 7);
        texture.levels[6][0]
    }

    #[test]
    fn colour_is_averaged_as_light_and_data_as_numbers() {
        assert_eq!(last_level([0, 0, 0, 255], [255; 4], Encoding::Srgb), [188, 188, 188, 255]);
        assert_eq!(last_level([0, 0, 0, 255], [255; 4], Encoding::Linear), [128, 128, 128, 255]);
    }

    #[test]
    fn absent_texels_do_not_darken_a_cutout() {
        assert_eq!(last_level([0; 4], [0, 200, 0, 255], Encoding::SrgbCoverage), [0, 200, 0, 128]);
    }
}
