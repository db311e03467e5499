//! Detects the processor's vector instructions, and dispatches kernels to them.
//!
//! A kernel is generic over [`Simd`] and marked `#[inline(always)]`. [`dispatch`] inlines it into a function that
//! has the instructions enabled. An ordinary closure inside a kernel may miss that, so hot loops are plain `for`s.

mod portable;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use portable::Portable;
pub use vector::{MAX_LANES, Simd};

#[cfg(target_arch = "x86_64")]
use self::x86::{Avx2, Avx512};

/// The vector instructions that a [`CpuScorer`](crate::CpuScorer) uses. Only those of this processor can be had.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(Isa);

/// An instruction set, with the proof that the processor has it.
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
