//! Each kernel against its textbook formula in f64, on every instruction set and at sizes that leave remainders.

#[path = "../../tests/common/each_isa.rs"]
mod each_isa;

use std::f64::consts::{PI, TAU};

use self::each_isa::test_each_isa;
use super::attention::attend;
use super::gemm::{Epilogue, PackedF32, PackedInt8, gemm_f32, gemm_int8};
use super::linear::GemmType;
use super::matrix::Matrix;
use super::rowwise::gelu;
use super::simd::{InstructionSet, Simd, dispatch};
use crate::model::Gelu;

test_each_isa!(
    gemms_match_plain_sums,
    int8_sums_do_not_overflow_at_full_scale,
    an_outlier_channel_does_not_drown_the_others_in_int8,
    both_gelus_match_their_definitions,
    attention_matches_its_definition_with_heads_that_are_not_whole_vectors,
);

/// Uniform in -1..1.
fn noise(height: usize, width: usize, mut state: u32) -> Matrix {
    let mut matrix = Matrix::new(height, width);
    for value in matrix.rows_mut().flatten() {
        state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        *value = state as i32 as f32 / i32::MAX as f32;
    }
    matrix
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

const BIAS: f32 = 0.5;

fn add_gemm<S: Simd>(s: S, gemm_type: GemmType, left: &Matrix, weights: &Matrix, out: &mut Matrix) {
    match gemm_type {
        GemmType::F32 => {
            let mut packed = PackedF32::new(s, weights.width, weights.height);
            weights.rows().enumerate().for_each(|(output, row)| packed.set_output(output, row));
            packed.bias.fill(BIAS);
            gemm_f32(s, left, 0, &packed, out, 0, Epilogue::Add);
        }
        GemmType::Int8 => {
            let mut packed = PackedInt8::new(s, weights.width, weights.height);
            packed.set_outputs(s, 0, &mut weights.rows().flatten().copied().collect::<Vec<_>>());
            packed.bias.fill(BIAS);
            gemm_int8(s, &mut Matrix::gather(left.height, left.width, left.rows()), &packed, out, Epilogue::Add);
        }
    }
}

/// The largest error of an output, as a share of the lengths of the two rows behind it.
fn gemm_error(set: InstructionSet, gemm_type: GemmType, left: &Matrix, weights: &Matrix) -> f64 {
    let before = noise(left.height, weights.height, 3);
    let mut out = noise(left.height, weights.height, 3);
    dispatch!(set.isa(), add_gemm(gemm_type, left, weights, &mut out));

    let mut max_error = 0.0;
    for (i, a) in left.rows().enumerate() {
        for (j, b) in weights.rows().enumerate() {
            let expected = dot(a, b) + f64::from(BIAS) + f64::from(before.row(i)[j]);
            let error = (f64::from(out.row(i)[j]) - expected).abs() / (dot(a, a) * dot(b, b)).sqrt();
            max_error = std::cmp::max_by(max_error, error, f64::total_cmp);
        }
    }
    max_error
}

fn gemms_match_plain_sums(set: InstructionSet) {
    for (rows, inputs, outputs) in [(1, 16, 16), (7, 192, 112), (13, 784, 96), (25, 768, 144)] {
        let left = noise(rows, inputs, 1);
        let weights = noise(outputs, inputs, 2);
        assert!(gemm_error(set, GemmType::F32, &left, &weights) < 1e-6, "{inputs}");
        assert!(gemm_error(set, GemmType::Int8, &left, &weights) < 0.08 / (inputs as f64).sqrt(), "{inputs}");
    }
    assert!(gemm_error(set, GemmType::F32, &noise(5, 197, 1), &noise(37, 197, 2)) < 1e-6);
}

fn int8_sums_do_not_overflow_at_full_scale(set: InstructionSet) {
    // The rotation turns a row with one value into one where every byte is at its limit.
    let mut spikes = Matrix::new(512, 256);
    spikes.rows_mut().enumerate().for_each(|(i, row)| row[i / 2] = if i % 2 == 0 { 1.0 } else { -1.0 });
    assert!(gemm_error(set, GemmType::Int8, &spikes, &spikes) < 0.02);
}

fn an_outlier_channel_does_not_drown_the_others_in_int8(set: InstructionSet) {
    let mut left = noise(8, 768, 1);
    let mut weights = noise(64, 768, 2);
    left.rows_mut().for_each(|row| row[5] = 300.0);
    weights.rows_mut().for_each(|row| row[5] = 0.0);
    // With one scale and no rotation, every other input would round to zero: an error of about 0.006.
    assert!(gemm_error(set, GemmType::Int8, &left, &weights) < 0.003);
}

fn both_gelus_match_their_definitions(set: InstructionSet) {
    let tanh = |x: f64| 0.5 * x * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh());
    let density = |x: f64| (-x * x / 2.0).exp() / TAU.sqrt();
    let erf =
        |x: f64| x * (0.5 + (0..4000).map(|i| density(x * (f64::from(i) + 0.5) / 4000.0) * x / 4000.0).sum::<f64>());

    let inputs: Vec<_> = (-320..320).map(|i| i as f32 / 16.0).collect();
    for (form, exact) in [(Gelu::Tanh, &tanh as &dyn Fn(f64) -> f64), (Gelu::Erf, &erf)] {
        let mut values = Matrix::from_rows(&inputs, inputs.len());
        dispatch!(set.isa(), gelu(form, &mut values));
        for (&x, &y) in inputs.iter().zip(values.row(0)) {
            assert!((f64::from(y) - exact(x.into())).abs() < 5e-6, "{form:?} of {x} is {y}");
        }
    }
}

fn attention_matches_its_definition_with_heads_that_are_not_whole_vectors(set: InstructionSet) {
    let heads = 8;
    let head_width = 18;
    let width = heads * head_width;
    let context = [noise(20, 2 * width, 1), noise(17, 2 * width, 2)];
    let tokens = || context.iter().flat_map(Matrix::rows);
    // As after merging.
    let sizes: Vec<f32> = (0..tokens().count()).map(|token| (1 + token % 4) as f32).collect();
    let mut queries = noise(7, width, 3);
    queries.rows_mut().flatten().for_each(|value| *value *= 10.0);

    let mut out = Matrix::new(7, width);
    dispatch!(set.isa(), attend(heads, &queries, &context, &sizes, &mut out));

    for (query, out) in queries.rows().zip(out.rows()) {
        for (column, &actual) in out.iter().enumerate() {
            let head = column / head_width * head_width;
            let logit = |token: &[f32]| dot(&query[head..][..head_width], &token[head..]) / (head_width as f64).sqrt();
            let weights = || tokens().zip(&sizes).map(|(token, &size)| f64::from(size) * logit(token).exp());
            let sum: f64 =
                weights().zip(tokens()).map(|(weight, token)| weight * f64::from(token[width + column])).sum();
            assert!((f64::from(actual) - sum / weights().sum::<f64>()).abs() < 1e-5);
        }
    }
}
