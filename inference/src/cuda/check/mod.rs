//! Runs each kernel by itself beside its plain formula, so that a fault on a new GPU names its kernel.

mod harness;
mod reference;

use belvedere_cache::Cache;

use self::harness::Harness;
use super::driver::{CudaDevice, Gpu, cuda_devices};
use super::image_tower::tokens_per_merge;
use super::ops::{Epilogue, Format, KernelConfig, Module};
use crate::error::Result;
use crate::model::Patches;

/// The error that rounding explains, as a share of the largest value: of a result in f16, and of one in FP8.
const F16_TOLERANCE: f32 = 2e-3;
const FP8_TOLERANCE: f32 = 0.065;
/// The same for a GEMM of FP8 into f16, whose sums the tensor cores keep to about 14 bits.
const FP8_SUM_TOLERANCE: f32 = 5e-3;

/// How one kernel compares with its formula.
#[derive(Clone, Debug)]
pub struct KernelCheck {
    /// Its name.
    pub kernel: &'static str,
    /// The tokens in a tile.
    pub tokens: usize,
    /// The largest error, as a share of the largest value. Infinite if any result is not a number.
    pub error: f32,
    /// The largest that rounding explains.
    pub tolerance: f32,
}

impl KernelCheck {
    /// Whether rounding explains the error.
    pub fn passed(&self) -> bool {
        self.error < self.tolerance
    }
}

/// Checks every kernel that the GPU can run, with and without a class token, for a model whose `width` is a multiple
/// of 64.
pub fn check_kernels(device: &CudaDevice, width: usize) -> Result<Vec<KernelCheck>> {
    cuda_devices()?;
    let gpu = Gpu::open(device.ordinal)?;
    let compute_capability = device.compute_capability;
    let mut checks = Vec::new();
    for class_tokens in [0, 1] {
        let patches = Patches { size: 16, per_side: 14, class_tokens, normalisation: Default::default() };
        // A model with a class token neither merges nor uses FP8.
        let tokens_per_merge = if class_tokens == 0 { tokens_per_merge(patches) } else { 0 };
        let fp8 = class_tokens == 0 && device.has_fp8();
        let config = KernelConfig { patches, width, tokens_per_merge, fp8, compute_capability };

        let module = Module::new(config, &Cache::at(None))?;
        let harness = Harness::new(&gpu, &module);
        let mut record = |kernel, merges, error, tolerance| {
            checks.push(KernelCheck { kernel, tokens: config.tokens(merges), error, tolerance });
        };

        record("patches", 0, harness.patches()?, F16_TOLERANCE);
        record("layer_norm", 0, harness.layer_norm(Format::F16)?, F16_TOLERANCE);
        record("gelu_erf", 0, harness.gelu_erf()?, F16_TOLERANCE);
        record("readout", 0, harness.readout(if class_tokens == 0 { 1 } else { 5 })?, F16_TOLERANCE);
        for epilogue in [Epilogue::Store, Epilogue::Add, Epilogue::TanhGelu] {
            record("product", 0, harness.gemm(Format::F16, epilogue)?, F16_TOLERANCE);
        }
        for merges in 0..=config.merges() {
            record("attention", merges, harness.attention(merges, config.tokens(merges), Format::F16)?, F16_TOLERANCE);
            record("attention", merges, harness.attention(merges, 1, Format::F16)?, F16_TOLERANCE);
        }
        for merges in 0..config.merges() {
            record("merge", merges, harness.merge(merges)?, F16_TOLERANCE);
        }
        if fp8 {
            record("layer_norm to FP8", 0, harness.layer_norm(Format::Fp8)?, FP8_TOLERANCE);
            record("attention to FP8", 0, harness.attention(0, config.tokens(0), Format::Fp8)?, FP8_TOLERANCE);
            record("product of FP8", 0, harness.gemm(Format::Fp8, Epilogue::Store)?, FP8_SUM_TOLERANCE);
            record("product of FP8", 0, harness.gemm(Format::Fp8, Epilogue::Add)?, FP8_SUM_TOLERANCE);
            record("product to FP8", 0, harness.gemm(Format::Fp8, Epilogue::TanhGelu)?, FP8_TOLERANCE);
        }
    }
    Ok(checks)
}
