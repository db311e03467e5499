//! Evenly spread random numbers, as shaders/glsl/sequence.glsl makes them, and directions from them.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

/// In radians. Points that each turn by this from the one before fill a disc evenly.
pub const GOLDEN_ANGLE: f64 = 2.399_963;

/// The numbers of one sample. Samples with neighbouring indices complement each other in every pair.
pub struct Sequence {
    reversed_index: u32,
    dimension: u32,
}

impl Sequence {
    pub fn new(index: u32) -> Self {
        Self { reversed_index: index.reverse_bits(), dimension: 0 }
    }

    /// Sample `index` of the `count` that a texel takes.
    pub fn of_texel([x, y]: [usize; 2], index: usize, count: usize) -> Self {
        let morton = spread_bits(x as u32) | spread_bits(y as u32) << 1;
        Self::new(morton.wrapping_mul(count as u32).wrapping_add(index as u32))
    }

    /// Two numbers from 0 to 1.
    pub fn pair(&mut self) -> Vec2 {
        self.dimension += 1;
        let seed = hash(self.dimension);
        let index = scramble_upward(self.reversed_index, seed).reverse_bits();
        let masks = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff), (16, 0x0000_ffff)];
        let second = masks.into_iter().fold(index, |bits, (shift, mask)| bits ^ (bits >> shift & mask));
        let pair = [scramble_upward(index, hash(seed)), scramble_upward(second, hash(seed.wrapping_add(1)))];
        pair.map(|bits| share(bits.reverse_bits())).into()
    }
}

/// From 0 to 1.
pub fn share(bits: u32) -> f32 {
    (bits >> 8) as f32 / (1 << 24) as f32
}

pub fn hash(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x7feb_352d);
    let x = (x ^ x >> 15).wrapping_mul(0x846c_a68b);
    x ^ x >> 16
}

/// Flips each bit by a hash of those below it.
fn scramble_upward(x: u32, seed: u32) -> u32 {
    let x = x ^ x.wrapping_mul(0x3d20_adea);
    let x = x.wrapping_add(seed).wrapping_mul(seed >> 16 | 1);
    let x = x ^ x.wrapping_mul(0x0552_6c56);
    x ^ x.wrapping_mul(0x53a2_2864)
}

fn spread_bits(x: u32) -> u32 {
    let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    steps.into_iter().fold(x, |x, (shift, mask)| (x | x << shift) & mask)
}

/// A point of the unit disc that lies across the unit `axis`.
pub fn on_disc(axis: Vec3, pair: Vec2) -> Vec3 {
    let (x, y) = axis.any_orthonormal_pair();
    let point = Vec2::from_angle(pair.y * TAU) * pair.x.sqrt();
    x * point.x + y * point.y
}

/// A direction whose density goes with its cosine to `normal`.
pub fn cosine_weighted(normal: Vec3, pair: Vec2) -> Vec3 {
    on_disc(normal, pair) + normal * (1.0 - pair.x).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn four_neighbouring_texels_fill_every_stratum_of_every_pair() {
        for dimension in 0..4 {
            let mut strata = [0; 16];
            for sample in 0..16 {
                let mut sequence = Sequence::of_texel([6 + sample % 2, 2 + sample / 2 % 2], sample / 4, 4);
                let pair = std::iter::repeat_with(|| sequence.pair()).nth(dimension).unwrap();
                strata[(pair.x * 4.0) as usize * 4 + (pair.y * 4.0) as usize] += 1;
            }
            assert_eq!(strata, [1; 16]);
        }
    }
}
