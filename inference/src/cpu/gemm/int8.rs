//! GEMM in int8, with a scale for each token and each output.
//!
//! Sums are exact integers and a token's scale comes from that token alone, so a result never depends on its batch.

use super::epilogue::Epilogue;
use super::prefetch::{PanelPrefetcher, prefetch_output};
use super::quantise::{self, ZERO_POINT};
use crate::cpu::matrix::{Aligned, Matrix};
use crate::cpu::simd::Simd;

/// Weights as signed bytes, four inputs to a word, ordered by panel, then word, then output within the panel.
pub struct PackedInt8 {
    values: Aligned<i32>,
    /// One an output, padded like the panels.
    pub bias: Vec<f32>,
    scales: Vec<f32>,
    /// The initial value of each sum, which cancels the zero point that makes activations unsigned.
    compensation: Vec<i32>,
    words: usize,
    outputs: usize,
}

impl PackedInt8 {
    pub fn new<S: Simd>(_: S, inputs: usize, outputs: usize) -> Self {
        assert!(inputs.is_multiple_of(16) && outputs.is_multiple_of(16));
        let words = inputs / 4;
        let padded = outputs.next_multiple_of(S::PANEL);
        let values = Aligned::zeroed(words * padded);
        Self {
            values,
            bias: vec![0.0; padded],
            scales: vec![0.0; padded],
            compensation: vec![0; padded],
            words,
            outputs,
        }
    }

    /// Sets the outputs from `first` onward, overwriting `rows`, which holds the weights of one after another.
    #[inline(always)]
    pub fn set_outputs<S: Simd>(&mut self, s: S, first: usize, rows: &mut [f32]) {
        let mut words = vec![0_i32; self.words];
        for (output, weights) in (first..).zip(rows.chunks_exact_mut(4 * self.words)) {
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
            self.scales[output] = quantise::weights(s, weights, bytes);

            let mut sum = 0_i32;
            for byte in bytes {
                *byte ^= ZERO_POINT as u8;
                sum = sum.wrapping_add(i32::from(*byte as i8));
            }
            self.compensation[output] = sum.wrapping_mul(-ZERO_POINT);

            let panel = self.values[output / S::PANEL * self.words * S::PANEL..].chunks_exact_mut(S::PANEL);
            panel.zip(&words).for_each(|(row, word)| row[output % S::PANEL] = *word);
        }
    }
}

/// Multiplies `left` by `right`. It overwrites `left`.
#[inline(always)]
pub fn gemm_int8<S: Simd>(s: S, left: &mut Matrix, right: &PackedInt8, out: &mut Matrix, epilogue: Epilogue) {
    assert_eq!((left.width, left.height, out.width), (4 * right.words, out.height, right.outputs));
    let mut bytes = Matrix::<i32>::new(left.height, right.words);
    let mut scales = Vec::with_capacity(left.height);
    for (row, words) in left.rows_mut().zip(bytes.rows_mut()) {
        scales.push(quantise::activations(s, row, bytemuck::cast_slice_mut(words)));
    }
    // Narrow sums need more registers for their parts, which leaves fewer for rows.
    if S::NARROW_SUMS {
        gemm_quantised::<S, 4>(s, &bytes, &scales, right, out, epilogue);
    } else {
        gemm_quantised::<S, 6>(s, &bytes, &scales, right, out, epilogue);
    }
}

#[inline(always)]
fn gemm_quantised<S: Simd, const ROWS: usize>(
    s: S,
    left: &Matrix<i32>,
    scales: &[f32],
    right: &PackedInt8,
    out: &mut Matrix,
    epilogue: Epilogue,
) {
    let stride = out.stride;
    for column in (0..right.outputs).step_by(S::PANEL) {
        let (panel, next) = right.values[column * right.words..].split_at(right.words * S::PANEL);
        let mut prefetcher = PanelPrefetcher::new(next, panel.len(), left.height.div_ceil(ROWS));
        for row in (0..left.height).step_by(ROWS) {
            prefetcher.step(s);
            // Past the last row, that row is multiplied again and not stored.
            let mut rows = [&[][..]; ROWS];
            for (i, slot) in rows.iter_mut().enumerate() {
                *slot = &left.row((row + i).min(left.height - 1)).as_chunks().0[..right.words / 2];
            }
            let out = &mut out.values[row * stride + column..];
            prefetch_output(s, out, stride, ROWS);
            let tile = RegisterTile { rows, scales: &scales[row..], panel, right, column, epilogue, stride };
            match (right.outputs - column).min(S::PANEL) / S::LANES {
                1 => tile.run::<S, 1>(s, out),
                2 => tile.run::<S, 2>(s, out),
                3 => tile.run::<S, 3>(s, out),
                _ => tile.run::<S, 4>(s, out),
            }
        }
    }
}

/// The operands of the micro-kernel, which keeps a block of the output in registers.
struct RegisterTile<'a, const ROWS: usize> {
    rows: [&'a [[i32; 2]]; ROWS],
    /// One for each row that exists, from the tile's first.
    scales: &'a [f32],
    panel: &'a [i32],
    right: &'a PackedInt8,
    column: usize,
    epilogue: Epilogue,
    stride: usize,
}

impl<const ROWS: usize> RegisterTile<'_, ROWS> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn run<S: Simd, const VECTORS: usize>(&self, s: S, out: &mut [f32]) {
        let columns = self.column..self.column + VECTORS * S::LANES;
        let compensation = &self.right.compensation[columns.clone()];
        let scales = &self.right.scales[columns.clone()];
        let bias = &self.right.bias[columns];

        let mut sums = [[s.splat_word(0); VECTORS]; ROWS];
        for i in 0..ROWS {
            for j in 0..VECTORS {
                sums[i][j] = s.load_words(&compensation[j * S::LANES..]);
            }
        }
        for (k, weights) in (0..self.rows[0].len()).zip(self.panel.chunks_exact(2 * S::PANEL)) {
            for i in 0..ROWS {
                let values = [s.splat_word(self.rows[i][k][0]), s.splat_word(self.rows[i][k][1])];
                for j in 0..VECTORS {
                    let weights = &weights[j * S::LANES..];
                    sums[i][j] = s.dot(sums[i][j], values, [s.load_words(weights), s.load_words(&weights[S::PANEL..])]);
                }
            }
        }
        for i in 0..ROWS {
            if let Some(&scale) = self.scales.get(i) {
                let out = &mut out[i * self.stride..][..VECTORS * S::LANES];
                for j in 0..VECTORS {
                    let scale = s.mul(s.splat(scale), s.load(&scales[j * S::LANES..]));
                    let out = &mut out[j * S::LANES..];
                    let value = s.mul_add(s.to_floats(sums[i][j]), scale, s.load(&bias[j * S::LANES..]));
                    s.store(if self.epilogue == Epilogue::Add { s.add(value, s.load(out)) } else { value }, out);
                }
            }
        }
    }
}
