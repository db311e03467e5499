//! GEMM in f32, blocked as in Goto and van de Geijn, "Anatomy of High-Performance Matrix Multiplication".
//!
//! The right-hand side is packed into panels of a few vectors' width. Each output is summed in the same order
//! wherever its row lies, so a result never depends on how tokens were split.

use super::epilogue::Epilogue;
use super::prefetch::{PanelPrefetcher, prefetch_output};
use crate::cpu::matrix::{Aligned, Matrix};
use crate::cpu::simd::Simd;

/// Rows of a register tile. With 2 or 4 vectors each, the sums fill three quarters of the registers.
const ROWS: usize = 6;
/// The block size along K. Inputs summed in one visit to a panel: few enough for the left-hand side to stay in the
/// second-level cache.
const BLOCK_DEPTH: usize = 384;

/// A packed right-hand side, ordered by panel, then input, then output within the panel.
pub struct PackedF32 {
    values: Aligned<f32>,
    /// One an output, padded like the panels.
    pub bias: Vec<f32>,
    inputs: usize,
    outputs: usize,
    panel_width: usize,
}

impl PackedF32 {
    pub fn new<S: Simd>(_: S, inputs: usize, outputs: usize) -> Self {
        let padded = outputs.next_multiple_of(S::PANEL);
        Self {
            values: Aligned::zeroed(inputs * padded),
            bias: vec![0.0; padded],
            inputs,
            outputs,
            panel_width: S::PANEL,
        }
    }

    /// Sets one column: the weights of one output.
    #[inline(always)]
    pub fn set_output(&mut self, output: usize, weights: &[f32]) {
        let panel = output / self.panel_width;
        let lane = output % self.panel_width;
        let rows = self.values[panel * self.inputs * self.panel_width..].chunks_exact_mut(self.panel_width);
        rows.zip(weights).for_each(|(row, weight)| row[lane] = *weight);
    }

    /// Sets one row: the weights of one input.
    #[inline(always)]
    pub fn set_input(&mut self, input: usize, weights: &[f32]) {
        for (panel, weights) in weights.chunks(self.panel_width).enumerate() {
            self.values[(panel * self.inputs + input) * self.panel_width..][..weights.len()].copy_from_slice(weights);
        }
    }
}

/// Multiplies the columns of `left` from `left_column` onward by `right`, into the columns of `out` from `out_column`
/// onward. The last vector is written whole, past the final output if need be.
#[inline(always)]
pub fn gemm_f32<S: Simd>(
    s: S,
    left: &Matrix,
    left_column: usize,
    right: &PackedF32,
    out: &mut Matrix,
    out_column: usize,
    epilogue: Epilogue,
) {
    assert_eq!((right.panel_width, left.height), (S::PANEL, out.height));
    let stride = out.stride;
    let tiles = left.height.div_ceil(ROWS);
    for start in (0..right.inputs).step_by(BLOCK_DEPTH) {
        let depth = BLOCK_DEPTH.min(right.inputs - start);
        let add = epilogue == Epilogue::Add || start > 0;
        for column in (0..right.outputs).step_by(S::PANEL) {
            let onward = &right.values[column * right.inputs + start * S::PANEL..];
            let panel = &onward[..depth * S::PANEL];
            let next = onward.get(right.inputs * S::PANEL..).unwrap_or_default();
            let mut prefetcher = PanelPrefetcher::new(next, panel.len(), tiles);
            let bias = if start == 0 { &right.bias[column..][..S::PANEL] } else { &[0.0; 64][..S::PANEL] };
            for row in (0..left.height).step_by(ROWS) {
                prefetcher.step(s);
                // Past the last row, that row is multiplied again and not stored.
                let mut rows = [&[][..]; ROWS];
                for (i, slot) in rows.iter_mut().enumerate() {
                    *slot = &left.row((row + i).min(left.height - 1))[left_column + start..][..depth];
                }
                let out = &mut out.values[row * stride + out_column + column..];
                prefetch_output(s, out, stride, ROWS);
                let tile = RegisterTile { rows, panel, bias, add, stride, height: left.height - row };
                match (right.outputs - column).min(S::PANEL).div_ceil(S::LANES) {
                    1 => tile.run::<S, 1>(s, out),
                    2 => tile.run::<S, 2>(s, out),
                    3 => tile.run::<S, 3>(s, out),
                    _ => tile.run::<S, 4>(s, out),
                }
            }
        }
    }
}

/// The operands of the micro-kernel, which keeps a block of the output in registers.
struct RegisterTile<'a> {
    rows: [&'a [f32]; ROWS],
    panel: &'a [f32],
    bias: &'a [f32],
    add: bool,
    stride: usize,
    height: usize,
}

impl RegisterTile<'_> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn run<S: Simd, const VECTORS: usize>(&self, s: S, out: &mut [f32]) {
        let mut sums = [[s.splat(0.0); VECTORS]; ROWS];
        for (k, weights) in (0..self.rows[0].len()).zip(self.panel.chunks_exact(S::PANEL)) {
            for i in 0..ROWS {
                let value = s.splat(self.rows[i][k]);
                for j in 0..VECTORS {
                    sums[i][j] = s.mul_add(value, s.load(&weights[j * S::LANES..]), sums[i][j]);
                }
            }
        }
        for i in 0..ROWS {
            if i < self.height {
                let out = &mut out[i * self.stride..][..VECTORS * S::LANES];
                for j in 0..VECTORS {
                    let sum = s.add(sums[i][j], s.load(&self.bias[j * S::LANES..]));
                    let out = &mut out[j * S::LANES..];
                    s.store(if self.add { s.add(sum, s.load(out)) } else { sum }, out);
                }
            }
        }
    }
}
