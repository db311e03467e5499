//! The few vector operations that the kernels need, for each instruction set.
//!
//! A kernel is generic over [`Simd`] and marked `#[inline(always)]`. [`dispatch`] inlines it into a function that
//! has the instructions enabled. An ordinary closure inside a kernel may miss that, so hot loops are plain `for`s.

#[cfg(target_arch = "x86_64")]
use super::x86::{Avx2, Avx512};

/// The vector instructions that a [`CpuScorer`](crate::CpuScorer) uses. Only those of this processor can be had.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(Isa);

#[derive(Clone, Copy, Debug)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    Portable(Portable),
}

impl InstructionSet {
    /// Every set that this processor has, fastest first.
    pub fn available() -> Vec<Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Isa::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Isa::Avx2),
            Some(Isa::Portable(Portable)),
        ];
        sets.into_iter().flatten().map(Self).collect()
    }

    /// The fastest set that this processor has.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// `AVX-512 VNNI`, `AVX2` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(_) => "AVX-512 VNNI",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => "AVX2",
            Isa::Portable(_) => "portable",
        }
    }

    pub(crate) fn isa(self) -> Isa {
        self.0
    }
}

/// `dispatch!(isa, kernel(a, b))` calls `kernel(simd, a, b)`, compiled for that instruction set.
macro_rules! dispatch {
    ($isa:expr, $kernel:ident($($argument:expr),*)) => {{
        use $crate::cpu::simd::{Isa, Simd};
        match $isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(s) => s.enable(#[inline(always)] || $kernel(s, $($argument),*)),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(s) => s.enable(#[inline(always)] || $kernel(s, $($argument),*)),
            Isa::Portable(s) => s.enable(#[inline(always)] || $kernel(s, $($argument),*)),
        }
    }};
}
pub(super) use dispatch;

/// No instruction set has more lanes than this.
pub const MAX_LANES: usize = 16;

/// A value of an implementing type proves that the processor has its instructions.
pub trait Simd: Copy {
    /// `LANES` floats.
    type Floats: Copy;
    /// `LANES` words: each an i32, or four bytes.
    type Words: Copy;
    const LANES: usize;
    /// Outputs that a matrix product works on at once.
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
    /// Asks for the cache line that holds `value` to be brought near.
    fn prefetch<T>(self, value: &T);

    #[inline(always)]
    fn sum(self, mut v: Self::Floats) -> f32 {
        for stage in 0..Self::LANES.ilog2() {
            v = self.add(v, self.swap(v, 1 << stage));
        }
        self.first(v)
    }

    #[inline(always)]
    fn largest(self, mut v: Self::Floats) -> f32 {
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

/// Plain Rust over four lanes, which compilers turn into SSE2 or NEON.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

macro_rules! lanewise {
    ($(fn $name:ident($($argument:ident),*) = $lane:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: [f32; 4]),*) -> [f32; 4] {
            std::array::from_fn(|i| {
                $(let $argument = $argument[i];)*
                $lane
            })
        }
    )*};
}

impl Simd for Portable {
    type Floats = [f32; 4];
    type Words = [i32; 4];
    const LANES: usize = 4;
    const PANEL: usize = 8;
    const NARROW_SUMS: bool = false;

    lanewise! {
        fn add(a, b) = a + b;
        fn sub(a, b) = a - b;
        fn mul(a, b) = a * b;
        fn div(a, b) = a / b;
        fn min(a, b) = if a < b { a } else { b };
        fn max(a, b) = if a > b { a } else { b };
        fn abs(v) = v.abs();
        // Without the instruction, a fused product is a slow library call.
        fn mul_add(a, b, c) = if cfg!(target_arch = "aarch64") { a.mul_add(b, c) } else { a * b + c };
        fn low_bits_to_exponent(v) = f32::from_bits(v.to_bits() << 23);
    }

    #[inline(never)]
    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn splat(self, value: f32) -> [f32; 4] {
        [value; 4]
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> [f32; 4] {
        *lanes(values)
    }

    #[inline(always)]
    fn store(self, v: [f32; 4], values: &mut [f32]) {
        *lanes_mut(values) = v;
    }

    #[inline(always)]
    fn swap(self, v: [f32; 4], distance: usize) -> [f32; 4] {
        std::array::from_fn(|i| v[i ^ distance])
    }

    #[inline(always)]
    fn store_bytes(self, v: [f32; 4], bytes: &mut [u8]) {
        *lanes_mut(bytes) = v.map(|value| (value + 0.5) as u8);
    }

    #[inline(always)]
    fn splat_word(self, word: i32) -> [i32; 4] {
        [word; 4]
    }

    #[inline(always)]
    fn load_words(self, words: &[i32]) -> [i32; 4] {
        *lanes(words)
    }

    #[inline(always)]
    fn to_floats(self, v: [i32; 4]) -> [f32; 4] {
        v.map(|word| word as f32)
    }

    #[inline(always)]
    fn dot(self, mut sum: [i32; 4], unsigned: [[i32; 4]; 2], signed: [[i32; 4]; 2]) -> [i32; 4] {
        for (unsigned, signed) in unsigned.into_iter().zip(signed) {
            for lane in 0..4 {
                for (a, b) in unsigned[lane].to_le_bytes().into_iter().zip(signed[lane].to_le_bytes()) {
                    sum[lane] = sum[lane].wrapping_add(i32::from(a) * i32::from(b as i8));
                }
            }
        }
        sum
    }

    #[inline(always)]
    fn prefetch<T>(self, _: &T) {}
}

#[inline(always)]
pub fn lanes<T, const N: usize>(values: &[T]) -> &[T; N] {
    values.first_chunk().expect("a whole vector")
}

#[inline(always)]
pub fn lanes_mut<T, const N: usize>(values: &mut [T]) -> &mut [T; N] {
    values.first_chunk_mut().expect("a whole vector")
}
