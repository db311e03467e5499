//! The few vector operations that the kernels need, as a trait that each instruction set implements.

/// No instruction set has more lanes than this.
pub const MAX_LANES: usize = 16;

/// A value of an implementing type proves that the processor has its instructions.
pub trait Simd: Copy {
    /// `LANES` floats.
    type Floats: Copy;
    /// `LANES` words: each an i32, or four bytes.
    type Words: Copy;
    const LANES: usize;
    /// The width of a packed GEMM panel: the outputs that the micro-kernel computes at once.
    const PANEL: usize;
    /// Whether [`Simd::dot`] holds partial sums in 16 bits, which limits the size of the weights.
    const NARROW_SUMS: bool;

    /// Runs `kernel` in a function that may use these instructions.
    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::Floats;
    /// Loads and stores use the start of their slice.
    fn load(self, values: &[f32]) -> Self::Floats;
    fn store(self, v: Self::Floats, values: &mut [f32]);
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn div(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn min(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn max(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn abs(self, v: Self::Floats) -> Self::Floats;
    /// `a * b + c`.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// Lane `i` takes the value of lane `i ^ distance`, a power of two.
    fn swap(self, v: Self::Floats, distance: usize) -> Self::Floats;
    /// Shifts each float's bits left by 23.
    fn low_bits_to_exponent(self, v: Self::Floats) -> Self::Floats;
    /// Rounds floats in 0..=255 to bytes.
    fn store_bytes(self, v: Self::Floats, bytes: &mut [u8]);

    fn splat_word(self, word: i32) -> Self::Words;
    fn load_words(self, words: &[i32]) -> Self::Words;
    fn to_floats(self, v: Self::Words) -> Self::Floats;
    /// Adds to each lane of `sum` the eight products of its unsigned and its signed bytes.
    fn dot(self, sum: Self::Words, unsigned: [Self::Words; 2], signed: [Self::Words; 2]) -> Self::Words;
    /// Asks for the cache line that holds `value` to be loaded.
    fn prefetch<T>(self, value: &T);

    #[inline(always)]
    fn reduce_sum(self, mut v: Self::Floats) -> f32 {
        for stage in 0..Self::LANES.ilog2() {
            v = self.add(v, self.swap(v, 1 << stage));
        }
        self.first(v)
    }

    #[inline(always)]
    fn reduce_max(self, mut v: Self::Floats) -> f32 {
        for stage in 0..Self::LANES.ilog2() {
            v = self.max(v, self.swap(v, 1 << stage));
        }
        self.first(v)
    }

    #[inline(always)]
    fn first(self, v: Self::Floats) -> f32 {
        let mut lanes = [0.0; MAX_LANES];
        self.store(v, &mut lanes);
        lanes[0]
    }
}

#[inline(always)]
pub fn lanes<T, const N: usize>(values: &[T]) -> &[T; N] {
    values.first_chunk().expect("a whole vector")
}

#[inline(always)]
pub fn lanes_mut<T, const N: usize>(values: &mut [T]) -> &mut [T; N] {
    values.first_chunk_mut().expect("a whole vector")
}
