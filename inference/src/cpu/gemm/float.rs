//! Matrix products in f32, blocked as in Goto and van de Geijn, "Anatomy of High-Performance Matrix Multiplication".
//!
//! The right-hand side is packed into panels of a few vectors' width. Each output is summed in the same order
//! wherever its row lies, so a result never depends on how tokens were split.

use super::matrix::{Aligned, CACHE_LINE, Matrix};
use super::simd::Simd;

/// Rows of a register tile. With 2 or 4 vectors each, the sums fill three quarters of the registers.
const ROWS: usize = 6;
/// Inputs summed in one visit to a panel: few enough for the left-hand side to stay in the second-level cache.
const DEPTH: usize = 384;

/// What a product does with the values already in its output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Replace,
    Add,
}

/// A right-hand side, ordered by panel, then input, then output within the panel.
pub struct Panels {
    values: Aligned<f32>,
    /// One an output, padded like the panels.
    pub bias: Vec<f32>,
    inputs: usize,
    outputs: usize,
    width: usize,
}

impl Panels {
    pub fn new<S: Simd>(_: S, inputs: usize, outputs: usize) -> Self {
        let padded = outputs.next_multiple_of(S::PANEL);
        Self { values: Aligned::zeroed(inputs * padded), bias: vec![0.0; padded], inputs, outputs, width: S::PANEL }
    }

    /// Sets what one output takes from each input.
    #[inline(always)]
    pub fn set_output(&mut self, output: usize, weights: &[f32]) {
        let panel = output / self.width;
        let lane = output % self.width;
        let rows = self.values[panel * self.inputs * self.width..].chunks_exact_mut(self.width);
        rows.zip(weights).for_each(|(row, weight)| row[lane] = *weight);
    }

    /// Sets what one input gives to each output.
    #[inline(always)]
    pub fn set_input(&mut self, input: usize, weights: &[f32]) {
        for (panel, weights) in weights.chunks(self.width).enumerate() {
            self.values[(panel * self.inputs + input) * self.width..][..weights.len()].copy_from_slice(weights);
        }
    }
}

/// Multiplies the columns of `left` from `from` onward by `right`, into the columns of `out` from `to` onward.
/// The last vector is written whole, past the final output if need be.
#[inline(always)]
pub fn multiply<S: Simd>(
    s: S,
    (left, from): (&Matrix, usize),
    right: &Panels,
    (out, to): (&mut Matrix, usize),
    output: Output,
) {
    assert_eq!((right.width, left.height), (S::PANEL, out.height));
    let stride = out.stride;
    let tiles = left.height.div_ceil(ROWS);
    for start in (0..right.inputs).step_by(DEPTH) {
        let depth = DEPTH.min(right.inputs - start);
        let add = output == Output::Add || start > 0;
        for column in (0..right.outputs).step_by(S::PANEL) {
            let onward = &right.values[column * right.inputs + start * S::PANEL..];
            let panel = &onward[..depth * S::PANEL];
            let next = onward.get(right.inputs * S::PANEL..).unwrap_or_default();
            let mut ahead = Ahead::new(next, panel.len(), tiles);
            let bias = if start == 0 { &right.bias[column..][..S::PANEL] } else { &[0.0; 64][..S::PANEL] };
            for row in (0..left.height).step_by(ROWS) {
                ahead.fetch(s);
                // Past the last row, that row is multiplied again and not stored.
                let mut rows = [&[][..]; ROWS];
                for (i, slot) in rows.iter_mut().enumerate() {
                    *slot = &left.row((row + i).min(left.height - 1))[from + start..][..depth];
                }
                let out = &mut out.values[row * stride + to + column..];
                fetch_output(s, out, stride, ROWS);
                let tile = Tile { rows, panel, bias, add, stride, height: left.height - row };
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

struct Tile<'a> {
    rows: [&'a [f32]; ROWS],
    panel: &'a [f32],
    bias: &'a [f32],
    add: bool,
    stride: usize,
    height: usize,
}

impl Tile<'_> {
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

/// Fetches the next panel from memory in equal shares while the tiles of this one are computed. A model's weights
/// are larger than any cache, so without this every panel starts with a stall.
pub struct Ahead<'a, T>(std::slice::Chunks<'a, T>);

impl<'a, T> Ahead<'a, T> {
    const LINE: usize = CACHE_LINE / size_of::<T>();

    #[inline(always)]
    pub fn new(next: &'a [T], len: usize, shares: usize) -> Self {
        Self(next[..len.min(next.len())].chunks(len.div_ceil(shares.max(1)).next_multiple_of(Self::LINE)))
    }

    #[inline(always)]
    pub fn fetch(&mut self, s: impl Simd) {
        for line in self.0.next().unwrap_or_default().chunks(Self::LINE) {
            s.prefetch(&line[0]);
        }
    }
}

/// Fetches a tile's outputs while its sums are computed. Their rows lie too far apart for the processor to foresee.
#[inline(always)]
pub fn fetch_output<S: Simd>(s: S, out: &[f32], stride: usize, rows: usize) {
    for row in 0..rows {
        for line in (0..S::PANEL).step_by(CACHE_LINE / size_of::<f32>()) {
            if let Some(value) = out.get(row * stride + line) {
                s.prefetch(value);
            }
        }
    }
}
