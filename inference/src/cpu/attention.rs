//! Multi-head attention in f32, a head at a time so that its weights stay in cache.

use super::gemm::{Epilogue, PackedF32, gemm_f32};
use super::matrix::Matrix;
use super::rowwise::softmax;
use super::simd::Simd;

/// Queries are the first `out.width` columns of `queries`. Each row of `context`, whose matrices are stacked, ends
/// with a token's keys and then its values. Each of those tokens counts as many times as its entry in `sizes` says.
#[inline(always)]
pub fn attend<S: Simd>(s: S, heads: usize, queries: &Matrix, context: &[Matrix], sizes: &[f32], out: &mut Matrix) {
    let width = out.width;
    let head_width = width / heads;
    let root_width = (head_width as f32).sqrt();
    let tokens = context.iter().map(|part| part.height).sum();

    let mut keys = PackedF32::new(s, head_width, tokens);
    let mut values = PackedF32::new(s, tokens, head_width);
    let mut weights = Matrix::new(queries.height, tokens);
    // Proportional attention: adding ln(size) to a scaled logit multiplies its weight by the size.
    keys.bias.iter_mut().zip(sizes).for_each(|(bias, size)| *bias = size.ln() * root_width);

    // Heads go from left to right, so that each overwrites what the last one's final vector spilled.
    for column in (0..width).step_by(head_width) {
        for (token, row) in context.iter().flat_map(Matrix::rows).enumerate() {
            let row = &row[row.len() - 2 * width + column..];
            keys.set_output(token, &row[..head_width]);
            values.set_input(token, &row[width..][..head_width]);
        }
        gemm_f32(s, queries, column, &keys, &mut weights, 0, Epilogue::Store);
        softmax(s, root_width.recip(), &mut weights);
        gemm_f32(s, &weights, 0, &values, out, column, Epilogue::Store);
    }
}
