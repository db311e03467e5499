//! [`Simd`] for AVX2 and for AVX-512 with VNNI.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::vector::{Simd, lanes, lanes_mut};

/// Defines methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident $(<$generic:ident>)? ($($argument:ident: $type:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $(<$generic>)? (self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: only `detect` makes a `self`, so the processor has the instructions. Memory is reached through
            // checked slices, and each transmute is between plain numbers of one size.
            unsafe { $body }
        }
    )*};
}

#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }
}

impl Simd for Avx2 {
    type Floats = __m256;
    type Words = __m256i;
    const LANES: usize = 8;
    const PANEL: usize = 16;
    const NARROW_SUMS: bool = true;

    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found these features before it made `self`.
        unsafe { enabled(kernel) }
    }

    intrinsics! {
        fn splat(value: f32) -> __m256 = _mm256_set1_ps(value);
        fn load(values: &[f32]) -> __m256 = transmute::<[f32; 8], __m256>(*lanes(values));
        fn store(v: __m256, values: &mut [f32]) = *lanes_mut(values) = transmute::<__m256, [f32; 8]>(v);
        fn add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        fn sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        fn mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        fn div(a: __m256, b: __m256) -> __m256 = _mm256_div_ps(a, b);
        fn min(a: __m256, b: __m256) -> __m256 = _mm256_min_ps(a, b);
        fn max(a: __m256, b: __m256) -> __m256 = _mm256_max_ps(a, b);
        fn abs(v: __m256) -> __m256 = _mm256_andnot_ps(_mm256_set1_ps(-0.0), v);
        fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        fn swap(v: __m256, distance: usize) -> __m256 = match distance {
            1 => _mm256_permute_ps::<0b10_11_00_01>(v),
            2 => _mm256_permute_ps::<0b01_00_11_10>(v),
            _ => _mm256_permute2f128_ps::<1>(v, v),
        };
        fn low_bits_to_exponent(v: __m256) -> __m256 =
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(v)));
        fn store_bytes(v: __m256, bytes: &mut [u8]) = {
            let words = _mm256_cvtps_epi32(v);
            let shorts = _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
            *lanes_mut(bytes) = _mm_cvtsi128_si64(_mm_packus_epi16(shorts, shorts)).to_le_bytes();
        };
        fn splat_word(word: i32) -> __m256i = _mm256_set1_epi32(word);
        fn load_words(words: &[i32]) -> __m256i = transmute::<[i32; 8], __m256i>(*lanes(words));
        fn to_floats(v: __m256i) -> __m256 = _mm256_cvtepi32_ps(v);
        // Widening once for two products saves a quarter of the multiplications.
        fn dot(sum: __m256i, unsigned: [__m256i; 2], signed: [__m256i; 2]) -> __m256i = {
            let first = _mm256_maddubs_epi16(unsigned[0], signed[0]);
            let both = _mm256_add_epi16(first, _mm256_maddubs_epi16(unsigned[1], signed[1]));
            _mm256_add_epi32(sum, _mm256_madd_epi16(both, _mm256_set1_epi16(1)))
        };
        fn prefetch<T>(value: &T) = _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast());
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vnni"))
        .then_some(Self(()))
    }
}

impl Simd for Avx512 {
    type Floats = __m512;
    type Words = __m512i;
    const LANES: usize = 16;
    const PANEL: usize = 64;
    const NARROW_SUMS: bool = false;

    fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found these features before it made `self`.
        unsafe { enabled(kernel) }
    }

    intrinsics! {
        fn splat(value: f32) -> __m512 = _mm512_set1_ps(value);
        fn load(values: &[f32]) -> __m512 = transmute::<[f32; 16], __m512>(*lanes(values));
        fn store(v: __m512, values: &mut [f32]) = *lanes_mut(values) = transmute::<__m512, [f32; 16]>(v);
        fn add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        fn sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        fn div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
        fn min(a: __m512, b: __m512) -> __m512 = _mm512_min_ps(a, b);
        fn max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);
        fn abs(v: __m512) -> __m512 = _mm512_abs_ps(v);
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        fn swap(v: __m512, distance: usize) -> __m512 = match distance {
            1 => _mm512_permute_ps::<0b10_11_00_01>(v),
            2 => _mm512_permute_ps::<0b01_00_11_10>(v),
            4 => _mm512_shuffle_f32x4::<0b10_11_00_01>(v, v),
            _ => _mm512_shuffle_f32x4::<0b01_00_11_10>(v, v),
        };
        fn low_bits_to_exponent(v: __m512) -> __m512 =
            _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(v)));
        fn store_bytes(v: __m512, bytes: &mut [u8]) =
            *lanes_mut(bytes) = transmute::<__m128i, [u8; 16]>(_mm512_cvtepi32_epi8(_mm512_cvtps_epi32(v)));
        fn splat_word(word: i32) -> __m512i = _mm512_set1_epi32(word);
        fn load_words(words: &[i32]) -> __m512i = transmute::<[i32; 16], __m512i>(*lanes(words));
        fn to_floats(v: __m512i) -> __m512 = _mm512_cvtepi32_ps(v);
        fn dot(sum: __m512i, unsigned: [__m512i; 2], signed: [__m512i; 2]) -> __m512i =
            _mm512_dpbusd_epi32(_mm512_dpbusd_epi32(sum, unsigned[0], signed[0]), unsigned[1], signed[1]);
        fn prefetch<T>(value: &T) = _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast());
    }
}
