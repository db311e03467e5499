//! Multi-head attention in f32, a head at a time so that its weights stay in cache.

use super::matrix::Matrix;
use super::product_f32::{Output, Panels, multiply};
use super::rowwise::softmax;
use super::simd::Simd;

/// Queries are the first `out.width` columns of `queries`. Each row of `context`, whose matrices are stacked, ends
/// with a token's keys and then its values. Each of those tokens counts as many times as its entry in `sizes` says.
#[inline(always)]
pub fn attend<S: Simd>(s: S, heads: usize, queries: &Matrix, context: &[Matrix], sizes: &[f32], out: &mut Matrix) {
    let width = out.width;
    let size = out.width / heads;
    let tokens = context.iter().map(|part| part.height).sum();
    let mut keys = Panels::new(s, size, tokens);
    let mut values = Panels::new(s, tokens, size);
    keys.bias.iter_mut().zip(sizes).for_each(|(bias, count)| *bias = count.ln() * (size as f32).sqrt());
    let mut weights = Matrix::new(queries.height, tokens);
    // Heads go from left to right, so that each overwrites what the last one's final vector spilled.
    for column in (0..width).step_by(size) {
        for (token, row) in context.iter().flat_map(Matrix::rows).enumerate() {
            let row = &row[row.len() - 2 * width + column..];
            keys.set_output(token, &row[..size]);
            values.set_input(token, &row[width..][..size]);
        }
        multiply(s, (queries, column), &keys, (&mut weights, 0), Output::Replace);
        softmax(s, (size as f32).sqrt().recip(), &mut weights);
        multiply(s, (&weights, 0), &values, (out, column), Output::Replace);
    }
}
