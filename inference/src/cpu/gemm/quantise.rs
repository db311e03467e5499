//! Quantises a row of activations or weights to int8, with one scale for the row.
//!
//! A ViT has a few channels far larger than the rest, which would leave the others only a few levels. So both sides
//! of a GEMM are first rotated by the same orthogonal matrix, random signs and then a Hadamard transform. That
//! keeps every dot product and spreads each outlier over a whole block (Ashkboos et al., "QuaRot", 2024).

use crate::cpu::simd::{MAX_LANES, Simd};

/// The byte that stands for zero.
pub const ZERO_POINT: i32 = 128;
/// The largest magnitude of a quantised value.
const MAX_LEVEL: f32 = 127.0;
/// Keeps the reciprocal finite for a row of zeros.
const MIN_STEP: f32 = 1e-20;

/// Fixed pseudo-random signs. Without them, a row's mean would gather in one output of the transform.
static SIGNS: [f32; 16 * MAX_LANES] = {
    let mut signs = [1.0; _];
    let mut state = 1_u32;
    let mut i = 0;
    while i < signs.len() {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        signs[i] = if state >> 31 == 0 { 1.0 } else { -1.0 };
        i += 1;
    }
    signs
};

/// For each stage of the transform within a vector, -1 in the lanes that take a difference.
static BUTTERFLIES: [[f32; MAX_LANES]; 4] = {
    let mut signs = [[1.0; _]; _];
    let mut i = 0;
    while i < 4 * MAX_LANES {
        let stage = i / MAX_LANES;
        let lane = i % MAX_LANES;
        signs[stage][lane] = if lane >> stage & 1 == 0 { 1.0 } else { -1.0 };
        i += 1;
    }
    signs
};

/// Quantises activations, overwriting them. Returns the scale: the value of one level.
#[inline(always)]
pub fn activations<S: Simd>(s: S, row: &mut [f32], bytes: &mut [u8]) -> f32 {
    let Rotated { max_abs, gain } = rotate(s, row);
    round(s, row, max_abs / MAX_LEVEL, bytes) / gain
}

/// The same for weights, which must also keep [`Simd::dot`] from overflowing.
#[inline(always)]
pub fn weights<S: Simd>(s: S, row: &mut [f32], bytes: &mut [u8]) -> f32 {
    let Rotated { max_abs, gain } = rotate(s, row);
    let step = if S::NARROW_SUMS { narrow_step(s, row) } else { max_abs / MAX_LEVEL };
    round(s, row, step, bytes) / gain
}

/// A 16-bit sum takes weights 0, 1, 4 and 5, or 2, 3, 6 and 7, of each eight, times activations up to 255. It cannot
/// overflow if the positive ones come to at most 128 levels, and the negative ones too. Rounding may add 2.
#[inline(always)]
fn narrow_step<S: Simd>(s: S, row: &[f32]) -> f32 {
    let mut max = s.splat(0.0);
    for values in row.chunks_exact(S::LANES) {
        let values = s.load(values);
        let positive = s.max(values, s.splat(0.0));
        for part in [positive, s.sub(positive, values)] {
            let pairs = s.add(part, s.swap(part, 1));
            max = s.max(max, s.add(pairs, s.swap(pairs, 4)));
        }
    }
    s.reduce_max(max) / 126.0
}

#[inline(always)]
fn round<S: Simd>(s: S, row: &[f32], step: f32, bytes: &mut [u8]) -> f32 {
    let step = step.max(MIN_STEP);
    let scale = s.splat(step.recip());
    let zero = s.splat(ZERO_POINT as f32);
    for (values, bytes) in row.chunks_exact(S::LANES).zip(bytes.chunks_exact_mut(S::LANES)) {
        s.store_bytes(s.mul_add(s.load(values), scale, zero), bytes);
    }
    step
}

struct Rotated {
    max_abs: f32,
    /// The factor by which the row's length grew.
    gain: f32,
}

/// Rotates the row in the largest blocks that divide it.
#[inline(always)]
fn rotate<S: Simd>(s: S, row: &mut [f32]) -> Rotated {
    match (row.len() / S::LANES).trailing_zeros() {
        4.. => rotate_blocks::<S, 16>(s, row),
        2.. => rotate_blocks::<S, 4>(s, row),
        _ => rotate_blocks::<S, 1>(s, row),
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the block in registers")]
fn rotate_blocks<S: Simd, const VECTORS: usize>(s: S, row: &mut [f32]) -> Rotated {
    let mut max = s.splat(0.0);
    for block in row.chunks_exact_mut(VECTORS * S::LANES) {
        let mut v = [s.splat(0.0); VECTORS];
        for i in 0..VECTORS {
            v[i] = s.mul(s.load(&block[i * S::LANES..]), s.load(&SIGNS[i * S::LANES..]));
            for stage in 0..S::LANES.ilog2() as usize {
                v[i] = s.mul_add(v[i], s.load(&BUTTERFLIES[stage]), s.swap(v[i], 1 << stage));
            }
        }
        butterflies::<S, VECTORS, 1>(s, &mut v);
        butterflies::<S, VECTORS, 2>(s, &mut v);
        butterflies::<S, VECTORS, 4>(s, &mut v);
        butterflies::<S, VECTORS, 8>(s, &mut v);
        for i in 0..VECTORS {
            max = s.max(max, s.abs(v[i]));
            s.store(v[i], &mut block[i * S::LANES..]);
        }
    }
    Rotated { max_abs: s.reduce_max(max), gain: ((VECTORS * S::LANES) as f32).sqrt() }
}

/// One stage of the transform, between vectors `DISTANCE` apart.
#[inline(always)]
fn butterflies<S: Simd, const VECTORS: usize, const DISTANCE: usize>(s: S, v: &mut [S::Floats; VECTORS]) {
    for i in 0..VECTORS {
        if i & DISTANCE == 0 && i + DISTANCE < VECTORS {
            (v[i], v[i + DISTANCE]) = (s.add(v[i], v[i + DISTANCE]), s.sub(v[i], v[i + DISTANCE]));
        }
    }
}
