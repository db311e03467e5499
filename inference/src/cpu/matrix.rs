//! Matrices whose storage starts on a cache line, so that no vector straddles two.

use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;

use super::simd::MAX_LANES;

pub const CACHE_LINE: usize = 64;

/// A zeroed, aligned slice.
pub struct Aligned<T> {
    values: Vec<T>,
    range: Range<usize>,
}

impl<T: Pod> Aligned<T> {
    pub fn zeroed(len: usize) -> Self {
        // Over-allocating keeps the allocator's lazily zeroed pages, which an aligned allocation would write to.
        let values: Vec<T> = bytemuck::zeroed_vec(len + CACHE_LINE / size_of::<T>());
        let start = values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        Self { values, range: start..start + len }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values[self.range.clone()]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.range.clone()]
    }
}

/// A row-major matrix, with one row a token.
///
/// Each row ends in padding of at least a vector. GEMMs write whole vectors and may spill into it, and it keeps
/// rows whose length is a multiple of 4 KiB from competing for the same cache sets.
pub struct Matrix<T = f32> {
    pub values: Aligned<T>,
    pub height: usize,
    pub width: usize,
    pub stride: usize,
}

impl<T: Pod> Matrix<T> {
    pub fn new(height: usize, width: usize) -> Self {
        let stride = width.next_multiple_of(MAX_LANES) + MAX_LANES;
        Self { values: Aligned::zeroed(height * stride), height, width, stride }
    }

    pub fn from_rows(values: &[T], width: usize) -> Self {
        Self::gather(values.len() / width, width, values.chunks(width))
    }

    pub fn gather<'a>(height: usize, width: usize, rows: impl Iterator<Item = &'a [T]>) -> Self {
        let mut matrix = Self::new(height, width);
        matrix.rows_mut().zip(rows).for_each(|(to, from)| to.copy_from_slice(from));
        matrix
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[T] {
        &self.values[index * self.stride..][..self.width]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [T] {
        &mut self.values[index * self.stride..][..self.width]
    }

    /// Drops the rows from `height` on, and keeps their memory.
    pub fn truncate(&mut self, height: usize) {
        assert!(height <= self.height);
        self.height = height;
        self.values.range.end = self.values.range.start + height * self.stride;
    }

    pub fn rows(&self) -> impl Iterator<Item = &[T]> {
        self.values.chunks_exact(self.stride).map(|row| &row[..self.width])
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let width = self.width;
        self.values.chunks_exact_mut(self.stride).map(move |row| &mut row[..width])
    }
}
