//! Each kernel against its textbook formula in f64, on every instruction set and at sizes that leave remainders.

use super::attention::attend;
use super::matrix::Matrix;
use super::product_f32::{self, Output, Panels};
use super::product_i8::{self, BytePanels};
use super::rowwise::gelu;
use super::simd::{InstructionSet, Isa, Simd, dispatch};
use crate::model::Gelu;

fn each_isa() -> impl Iterator<Item = Isa> {
    InstructionSet::available().into_iter().map(InstructionSet::isa)
}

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

fn product<S: Simd>(s: S, int8: bool, left: &Matrix, weights: &Matrix, out: &mut Matrix) {
    if int8 {
        let mut panels = BytePanels::new(s, weights.width, weights.height);
        panels.set_outputs(s, 0, &mut weights.rows().flatten().copied().collect::<Vec<_>>());
        panels.bias.fill(0.5);
        product_i8::multiply(s, &mut Matrix::gather(left.height, left.width, left.rows()), &panels, out, Output::Add);
    } else {
        let mut panels = Panels::new(s, weights.width, weights.height);
        weights.rows().enumerate().for_each(|(output, row)| panels.set_output(output, row));
        panels.bias.fill(0.5);
        product_f32::multiply(s, (left, 0), &panels, (out, 0), Output::Add);
    }
}

/// The largest error of a product, as a share of the lengths of the two rows behind it.
fn product_error(isa: Isa, int8: bool, left: &Matrix, weights: &Matrix) -> f64 {
    let before = noise(left.height, weights.height, 3);
    let mut out = noise(left.height, weights.height, 3);
    dispatch!(isa, product(int8, left, weights, &mut out));
    let mut largest = 0.0;
    for (i, a) in left.rows().enumerate() {
        for (j, b) in weights.rows().enumerate() {
            let expected = dot(a, b) + 0.5 + f64::from(before.row(i)[j]);
            let error = (f64::from(out.row(i)[j]) - expected).abs() / (dot(a, a) * dot(b, b)).sqrt();
            largest = std::cmp::max_by(largest, error, f64::total_cmp);
        }
    }
    largest
}

#[test]
fn products_match_plain_sums() {
    for isa in each_isa() {
        for (rows, inputs, outputs) in [(1, 16, 16), (7, 192, 112), (13, 784, 96), (25, 768, 144)] {
            let left = noise(rows, inputs, 1);
            let weights = noise(outputs, inputs, 2);
            assert!(product_error(isa, false, &left, &weights) < 1e-6, "{isa:?}, {inputs}");
            assert!(product_error(isa, true, &left, &weights) < 0.08 / (inputs as f64).sqrt(), "{isa:?}, {inputs}");
        }
        assert!(product_error(isa, false, &noise(5, 197, 1), &noise(37, 197, 2)) < 1e-6, "{isa:?}");
    }
}

#[test]
fn int8_sums_do_not_overflow_at_full_scale() {
    // The rotation turns a row with one value into one where every byte is at its limit.
    let mut spikes = Matrix::new(512, 256);
    spikes.rows_mut().enumerate().for_each(|(i, row)| row[i / 2] = if i % 2 == 0 { 1.0 } else { -1.0 });
    for isa in each_isa() {
        assert!(product_error(isa, true, &spikes, &spikes) < 0.02, "{isa:?}");
    }
}

#[test]
fn an_outlier_channel_does_not_drown_the_others_in_int8() {
    let mut left = noise(8, 768, 1);
    let mut weights = noise(64, 768, 2);
    left.rows_mut().for_each(|row| row[5] = 300.0);
    weights.rows_mut().for_each(|row| row[5] = 0.0);
    for isa in each_isa() {
        // With one scale and no rotation, every other input would round to zero: an error of about 0.006.
        assert!(product_error(isa, true, &left, &weights) < 0.003, "{isa:?}");
    }
}

#[test]
fn both_gelus_match_their_definitions() {
    let inputs: Vec<_> = (-320..320).map(|i| i as f32 / 16.0).collect();
    let tanh = |x: f64| 0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh());
    let density = |x: f64| (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt();
    let erf =
        |x: f64| x * (0.5 + (0..4000).map(|i| density(x * (f64::from(i) + 0.5) / 4000.0) * x / 4000.0).sum::<f64>());
    for isa in each_isa() {
        for (form, exact) in [(Gelu::Tanh, &tanh as &dyn Fn(f64) -> f64), (Gelu::Erf, &erf)] {
            let mut values = Matrix::from_rows(&inputs, inputs.len());
            dispatch!(isa, gelu(form, &mut values));
            for (&x, &y) in inputs.iter().zip(values.row(0)) {
                assert!((f64::from(y) - exact(x.into())).abs() < 5e-6, "{isa:?}, {form:?} of {x} is {y}");
            }
        }
    }
}

#[test]
fn attention_matches_its_definition_with_heads_that_are_not_whole_vectors() {
    let heads = 8;
    let size = 18;
    let width = 144;
    let context = [noise(20, 2 * width, 1), noise(17, 2 * width, 2)];
    let mut queries = noise(7, width, 3);
    queries.rows_mut().flatten().for_each(|value| *value *= 10.0);
    for isa in each_isa() {
        let mut out = Matrix::new(7, width);
        dispatch!(isa, attend(heads, &queries, &context, &[], &mut out));
        for (query, out) in queries.rows().zip(out.rows()) {
            for (column, &actual) in out.iter().enumerate() {
                let head = column / size * size..(column / size + 1) * size;
                let weight =
                    |token: &[f32]| (dot(&query[head.clone()], &token[head.clone()]) / (size as f64).sqrt()).exp();
                let tokens = || context.iter().flat_map(Matrix::rows);
                let sum: f64 = tokens().map(|token| weight(token) * f64::from(token[width + column])).sum();
                assert!((f64::from(actual) - sum / tokens().map(weight).sum::<f64>()).abs() < 1e-5, "{isa:?}");
            }
        }
    }
}
