//! A nearly Gaussian blur of a small map, whose cost does not grow with its width.

use std::ops::{Add, Mul, Sub};

/// Three boxes in turn come close to a Gaussian.
const BOXES: usize = 3;

/// `texels` are rows of `width`. What lies outside them counts as zero.
pub fn blur<T>(texels: &[T], width: usize, radius: usize) -> Vec<T>
where
    T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>,
{
    // Each pass blurs along the rows and writes them as columns.
    let pass = |(source, width): (Vec<T>, usize), _| {
        let height = source.len() / width;
        let mut turned = source.clone();
        for (y, row) in source.chunks_exact(width).enumerate() {
            let at = |x: usize| row.get(x).copied().unwrap_or_default();
            let mut sum = (0..radius).fold(T::default(), |sum, x| sum + at(x));
            for x in 0..width {
                sum = sum + at(x + radius);
                turned[x * height + y] = sum * (1.0 / (2 * radius + 1) as f32);
                sum = sum - at(x.wrapping_sub(radius));
            }
        }
        (turned, height)
    };
    (0..2 * BOXES).fold((texels.to_vec(), width), pass).0
}
