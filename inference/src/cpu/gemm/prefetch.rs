//! Software prefetching for the GEMM loops.

use crate::cpu::matrix::CACHE_LINE;
use crate::cpu::simd::Simd;

/// Prefetches the next panel from memory in equal steps while the register tiles of this one are computed. A model's
/// weights are larger than any cache, so without this every panel starts with a stall.
pub struct PanelPrefetcher<'a, T>(std::slice::Chunks<'a, T>);

impl<'a, T> PanelPrefetcher<'a, T> {
    const LINE: usize = CACHE_LINE / size_of::<T>();

    #[inline(always)]
    pub fn new(next: &'a [T], len: usize, steps: usize) -> Self {
        Self(next[..len.min(next.len())].chunks(len.div_ceil(steps.max(1)).next_multiple_of(Self::LINE)))
    }

    #[inline(always)]
    pub fn step(&mut self, s: impl Simd) {
        for line in self.0.next().unwrap_or_default().chunks(Self::LINE) {
            s.prefetch(&line[0]);
        }
    }
}

/// Prefetches a register tile's outputs while its sums are computed. Their rows lie too far apart for the hardware
/// prefetcher.
#[inline(always)]
pub fn prefetch_output<S: Simd>(s: S, out: &[f32], stride: usize, rows: usize) {
    for row in 0..rows {
        for line in (0..S::PANEL).step_by(CACHE_LINE / size_of::<f32>()) {
            if let Some(value) = out.get(row * stride + line) {
                s.prefetch(value);
            }
        }
    }
}
