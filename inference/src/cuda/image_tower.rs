//! An image tower on a GPU: its kernels and its weights, which never change and which every scorer of it shares.

use std::fmt;

use belvedere_cache::{Cache, Key};

use super::driver::{ContextBound, CudaDevice, Gpu};
use super::ops::{Format, HEAD_WIDTH, KernelConfig, Module};
use super::weights::{Weights, read_matrices};
use crate::error::{Error, Result};
use crate::model::{self, Gelu, Patches, Shape};

/// cuBLASLt wants the rows of an FP8 matrix to be a multiple of this long.
const FP8_ALIGNMENT: usize = 16;

/// The tokens that each merge removes: a fifth. The CPU chooses better pairs, and so can merge a quarter for the same
/// loss.
pub fn tokens_per_merge(patches: Patches) -> usize {
    patches.tokens() / 5
}

/// The precision of a forward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PassMode {
    /// Of the operands of the blocks' GEMMs.
    pub format: Format,
    /// Whether similar tokens are merged.
    pub merge_tokens: bool,
}

impl PassMode {
    pub const EXACT: Self = Self { format: Format::F16, merge_tokens: false };
}

impl fmt::Display for PassMode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let format = if self.format == Format::Fp8 { "FP8" } else { "f16" };
        write!(out, "{format}{}", if self.merge_tokens { " with merged tokens" } else { "" })
    }
}

pub struct ImageTower {
    pub shape: Shape,
    pub module: Module,
    pub weights: Weights,
}

// SAFETY: it is only read, and CUDA's handles may be used by any threads on which their context is current.
unsafe impl Sync for ImageTower {}

impl ImageTower {
    /// `key` names the model's weights and this build.
    pub fn load(device: &CudaDevice, image: &model::ImageTower, key: Key, cache: &Cache) -> Result<ContextBound<Self>> {
        let patches = image.patches;
        let shape = image.encoder.shape;
        if shape.width != HEAD_WIDTH * shape.heads || !patches.size.is_multiple_of(4) {
            let cause = "its kernels need attention heads 64 wide and a patch size that is a multiple of 4".into();
            return Err(Error::CudaUnusable { cause, fix: "score this model on the CPU" });
        }

        // SigLIP's activations fit FP8 as they are. A classifier's may not, and its head was fitted to exact features.
        let suits_fp8 = image.pool.is_some() && shape.gelu == Gelu::Tanh && shape.hidden.is_multiple_of(FP8_ALIGNMENT);
        let config = KernelConfig {
            patches,
            width: shape.width,
            tokens_per_merge: if image.may_merge() { tokens_per_merge(patches) } else { 0 },
            fp8: suits_fp8 && device.has_fp8(),
            compute_capability: device.compute_capability,
        };

        // The weights are read while the driver makes its context.
        let mut matrices = Ok(Vec::new());
        let (gpu, module) = rayon::in_place_scope(|scope| {
            scope.spawn(|_| matrices = read_matrices(image, key, cache));
            let gpu = Gpu::open(device.ordinal)?;
            Module::new(config, cache).map(|module| (gpu, module))
        })?;
        ContextBound::new(gpu, |gpu| {
            let module = module;
            Ok(Self { shape, weights: Weights::upload(gpu, &module, image, matrices?)?, module })
        })
    }

    pub fn patches(&self) -> &Patches {
        &self.module.config.patches
    }

    /// The fastest that this model and GPU allow.
    pub fn fastest_mode(&self) -> PassMode {
        let KernelConfig { fp8, tokens_per_merge, .. } = self.module.config;
        PassMode { format: if fp8 { Format::Fp8 } else { Format::F16 }, merge_tokens: tokens_per_merge > 0 }
    }
}
