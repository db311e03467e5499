//! The CUDA kernels.

use belvedere::{Error, inference};

use super::result::Check;

/// Each CUDA kernel against its formula, at the default model's width. It needs no Vulkan.
pub fn kernels(gpu: &inference::CudaDevice) -> Result<Vec<Check>, Error> {
    let describe = |check: inference::KernelCheck| Check {
        name: format!("kernel {}, {} tokens", check.kernel, check.tokens),
        passed: check.passed(),
        detail: format!("relative error {:.1e}", check.error),
    };
    Ok(inference::check_kernels(gpu, 768)?.into_iter().map(describe).collect())
}
