//! [`Simd`] for any processor.

use super::vector::{Simd, lanes, lanes_mut};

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
        // Without the instruction, a fused multiply-add is a slow library call.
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
