//! Operations on each token by itself: layer norm, GELU and softmax.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

use super::matrix::Matrix;
use super::simd::Simd;
use crate::model::{Gelu, Norm};

#[inline(always)]
pub fn layer_norm<S: Simd>(s: S, norm: &Norm, input: &Matrix, out: &mut Matrix) {
    for (row, out) in input.rows().zip(out.rows_mut()) {
        let mut sum = s.splat(0.0);
        for values in row.chunks_exact(S::LANES) {
            sum = s.add(sum, s.load(values));
        }
        let mean = s.splat(s.reduce_sum(sum) / row.len() as f32);

        let mut squares = s.splat(0.0);
        for values in row.chunks_exact(S::LANES) {
            let centred = s.sub(s.load(values), mean);
            squares = s.mul_add(centred, centred, squares);
        }
        let scale = s.splat((s.reduce_sum(squares) / row.len() as f32 + norm.epsilon).sqrt().recip());

        let affine = norm.gain.chunks_exact(S::LANES).zip(norm.bias.chunks_exact(S::LANES));
        for ((values, out), (gain, bias)) in row.chunks_exact(S::LANES).zip(out.chunks_exact_mut(S::LANES)).zip(affine)
        {
            let normalised = s.mul(s.sub(s.load(values), mean), scale);
            s.store(s.mul_add(normalised, s.load(gain), s.load(bias)), out);
        }
    }
}

#[inline(always)]
pub fn gelu<S: Simd>(s: S, form: Gelu, matrix: &mut Matrix) {
    for row in matrix.rows_mut() {
        for values in row.chunks_exact_mut(S::LANES) {
            let x = s.load(values);
            s.store(if form == Gelu::Tanh { gelu_tanh(s, x) } else { gelu_erf(s, x) }, values);
        }
    }
}

/// `x (1 + tanh u) / 2` is `x / (1 + exp(-2u))`.
#[inline(always)]
fn gelu_tanh<S: Simd>(s: S, x: S::Floats) -> S::Floats {
    const LINEAR: f32 = -2.0 * LOG2_E * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let exponent = s.mul(x, s.mul_add(s.mul(x, x), s.splat(0.044715 * LINEAR), s.splat(LINEAR)));
    s.div(x, s.add(s.splat(1.0), exp2(s, exponent)))
}

/// `max(x, 0) - |x| erfc(|x| / sqrt 2) / 2`, with erfc from Abramowitz and Stegun, formula 7.1.26.
#[inline(always)]
fn gelu_erf<S: Simd>(s: S, x: S::Floats) -> S::Floats {
    let magnitude = s.abs(x);
    let one = s.splat(1.0);
    let t = s.div(one, s.mul_add(magnitude, s.splat(0.327_591_1 * FRAC_1_SQRT_2), one));
    let series = polynomial(s, t, [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0]);
    let erfc = s.mul(series, exp2(s, s.mul(s.mul(x, x), s.splat(-0.5 * LOG2_E))));
    s.mul_add(s.mul(magnitude, s.splat(-0.5)), erfc, s.max(x, s.splat(0.0)))
}

/// Replaces each row by the softmax of `scale` times it.
#[inline(always)]
pub fn softmax<S: Simd>(s: S, scale: f32, matrix: &mut Matrix) {
    let width = matrix.width;
    let scale = scale * LOG2_E;
    for row in matrix.values.chunks_exact_mut(matrix.stride) {
        let row = &mut row[..width.next_multiple_of(S::LANES)];
        row[width..].fill(f32::NEG_INFINITY);

        let mut max = s.splat(f32::MIN);
        for values in row.chunks_exact(S::LANES) {
            max = s.max(max, s.load(values));
        }

        let shift = s.splat(-scale * s.reduce_max(max));
        let mut sum = s.splat(0.0);
        for values in row.chunks_exact_mut(S::LANES) {
            let weight = exp2(s, s.mul_add(s.load(values), s.splat(scale), shift));
            sum = s.add(sum, weight);
            s.store(weight, values);
        }

        let inverse_sum = s.splat(s.reduce_sum(sum).recip());
        for values in row.chunks_exact_mut(S::LANES) {
            s.store(s.mul(s.load(values), inverse_sum), values);
        }
    }
}

/// Two to the power `x`, to about 3 parts in a million. `x` is held within ±60, which keeps later products clear of
/// the slow subnormal numbers.
#[inline(always)]
fn exp2<S: Simd>(s: S, x: S::Floats) -> S::Floats {
    // Adding 1.5 * 2^23 rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
    let rounder = s.splat(12_582_912.0 + 127.0);
    let x = s.min(s.max(x, s.splat(-60.0)), s.splat(60.0));
    let whole = s.add(x, rounder);
    let fraction = s.sub(x, s.sub(whole, rounder));
    let taylor = [0.001_333_355_8, 0.009_618_129, 0.055_504_11, 0.240_226_5, std::f32::consts::LN_2, 1.0];
    s.mul(polynomial(s, fraction, taylor), s.low_bits_to_exponent(whole))
}

/// Coefficients run from the highest power down.
#[inline(always)]
fn polynomial<S: Simd>(s: S, x: S::Floats, coefficients: [f32; 6]) -> S::Floats {
    let mut value = s.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        value = s.mul_add(value, x, s.splat(coefficient));
    }
    value
}
