//! Radiance by direction, as an equirectangular image.

use std::borrow::Cow;
use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use super::color::luminance;

/// Above the real sun's in any unit, and far from overflowing a sum.
const MAX_RADIANCE: Vec3 = Vec3::splat(1e10);

/// An equirectangular image with +Y in its top row and +X in its middle.
#[derive(Clone, PartialEq)]
pub struct Panorama {
    width: usize,
    height: usize,
    texels: Vec<Vec3>,
}

impl Panorama {
    /// Wraps linear `texels`, rows from the top. Negative and non-finite values become black.
    ///
    /// # Panics
    /// If there is no texel, or they do not fill whole rows of `width`.
    pub fn new(width: usize, mut texels: Vec<Vec3>) -> Self {
        assert!(!texels.is_empty() && texels.len().is_multiple_of(width), "a panorama has whole rows");
        let usable = |texel: Vec3| if texel.is_finite() { texel.clamp(Vec3::ZERO, MAX_RADIANCE) } else { Vec3::ZERO };
        texels.iter_mut().for_each(|texel| *texel = usable(*texel));
        Self { width, height: texels.len() / width, texels }
    }

    /// Evaluates `radiance` for the direction of each texel of an image `width` wide and half as high.
    pub fn from_fn(width: usize, radiance: impl Fn(Vec3) -> Vec3) -> Self {
        let height = width / 2;
        Self::new(
            width,
            (0..width * height).map(|i| radiance(direction(i % width, i / width, width, height))).collect(),
        )
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// Bilinear.
    pub(crate) fn sample(&self, direction: Vec3) -> Vec3 {
        let uv = Vec2::new(0.5 + direction.z.atan2(direction.x) / TAU, direction.y.clamp(-1.0, 1.0).acos() / PI);
        let at = uv * Vec2::new(self.width as f32, self.height as f32) - 0.5;
        let cell = at.floor().as_ivec2();
        let share = at - at.floor();
        let row = |y: i32| {
            let row = &self.texels[y.clamp(0, self.height as i32 - 1) as usize * self.width..];
            let texel = |x: i32| row[x.rem_euclid(self.width as i32) as usize];
            texel(cell.x).lerp(texel(cell.x + 1), share.x)
        };
        row(cell.y).lerp(row(cell.y + 1), share.y)
    }

    /// Half as wide and high, with the same energy.
    pub(super) fn halved(&self) -> Self {
        let (width, height) = (self.width.div_ceil(2), self.height.div_ceil(2));
        let texel = |i: usize| {
            let mut sum = Vec3::ZERO;
            let mut area = 0.0;
            for (x, y) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
                let x = (i % width * 2 + x) % self.width;
                let y = (i / width * 2 + y).min(self.height - 1);
                let weight = ((y as f32 + 0.5) / self.height as f32 * PI).sin();
                sum += self.texels[y * self.width + x] * weight;
                area += weight;
            }
            sum / area
        };
        Self { width, height, texels: (0..width * height).map(texel).collect() }
    }

    /// Halved until it is no wider than `width`.
    pub(crate) fn reduced(&self, width: usize) -> Cow<'_, Self> {
        let mut reduced = Cow::Borrowed(self);
        while reduced.width > width {
            reduced = Cow::Owned(reduced.halved());
        }
        reduced
    }

    /// The direction of its brightest texel.
    pub(super) fn brightest(&self) -> Vec3 {
        let index = (0..self.texels.len()).max_by_key(|&index| luminance(self.texels[index]).to_bits()).unwrap_or(0);
        direction(index % self.width, index / self.width, self.width, self.height)
    }

    /// Calls `edit` with the direction, the solid angle and the radiance of each texel within `angle` of `middle`.
    pub(super) fn edit_cap(&mut self, middle: Vec3, angle: f32, mut edit: impl FnMut(Vec3, f32, &mut Vec3)) {
        let Self { width, height, .. } = *self;
        let is_near =
            |&(y, _): &(usize, &mut [Vec3])| ((y as f32 + 0.5) / height as f32 * PI - middle.y.acos()).abs() < angle;
        for (y, row) in self.texels.chunks_exact_mut(width).enumerate().filter(is_near) {
            for (x, texel) in row.iter_mut().enumerate() {
                let toward = direction(x, y, width, height);
                if toward.dot(middle) > angle.cos() {
                    edit(toward, toward.x.hypot(toward.z) * TAU * PI / (width * height) as f32, texel);
                }
            }
        }
    }

    /// The polynomials of which [`Panorama::irradiance`] gives the coefficients.
    pub(crate) fn basis(Vec3 { x, y, z }: Vec3) -> [f32; 9] {
        [1.0, y, z, x, x * y, y * z, 3.0 * z * z - 1.0, x * z, x * x - y * y]
    }

    /// What a white diffuse surface that faces `normal` reflects.
    pub(super) fn diffuse(&self, normal: Vec3) -> Vec3 {
        let weighted = self.texels.iter().enumerate().map(|(i, texel)| {
            let toward = direction(i % self.width, i / self.width, self.width, self.height);
            texel.extend(1.0) * (toward.dot(normal).max(1e-9) * toward.x.hypot(toward.z))
        });
        let sum: glam::Vec4 = weighted.sum();
        sum.truncate() / sum.w
    }

    /// What a white diffuse surface reflects, in the basis of the lighting record (Ramamoorthi and Hanrahan, "An
    /// efficient representation for irradiance environment maps", 2001).
    pub(crate) fn irradiance(&self) -> [Vec3; 9] {
        if self.width > 256 {
            return self.halved().irradiance();
        }
        // For each polynomial, one over its mean square on the sphere, times its band's response to the cosine lobe.
        const GAINS: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 0.3125, 3.75, 0.9375];
        let mut sums = [Vec3::ZERO; 9];
        let mut area = 0.0;
        for (i, &texel) in self.texels.iter().enumerate() {
            let toward = direction(i % self.width, i / self.width, self.width, self.height);
            let weight = toward.x.hypot(toward.z);
            sums.iter_mut().zip(Self::basis(toward)).for_each(|(sum, value)| *sum += texel * (value * weight));
            area += weight;
        }
        std::array::from_fn(|i| sums[i] * (GAINS[i] / area))
    }
}

fn direction(x: usize, y: usize, width: usize, height: usize) -> Vec3 {
    let azimuth = ((x as f32 + 0.5) / width as f32 - 0.5) * TAU;
    let polar = (y as f32 + 0.5) / height as f32 * PI;
    Vec3::new(polar.sin() * azimuth.cos(), polar.cos(), polar.sin() * azimuth.sin())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn irradiance_of_a_polynomial_sky_is_exact() {
        // The cosine lobe scales band 1 by 2/3 and band 2 by 1/4.
        let sky = Panorama::from_fn(256, |d| Vec3::splat(2.0 + d.y + d.x * d.z + 0.5 * (d.x * d.x - d.y * d.y)));
        let expected = [2.0, 2.0 / 3.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.25, 0.125];
        for (found, expected) in sky.irradiance().into_iter().zip(expected) {
            assert!((found.x - expected).abs() < 2e-3, "{found} is not {expected}");
        }
    }

    #[test]
    fn sampling_finds_the_direction_that_was_stored() {
        let panorama = Panorama::from_fn(128, |direction| direction + 1.0);
        let direction = Vec3::new(-0.3, 0.5, 0.8).normalize();
        assert!(panorama.sample(direction).abs_diff_eq(direction + 1.0, 2e-3));
    }
}
