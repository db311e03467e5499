//! An image tower on a GPU: its kernels and its weights, which never change and which every scorer of it shares.

use std::fmt;

use belvedere_cache::{Cache, Key};

use super::CudaDevice;
use super::compile::Specialisation;
use super::convert::convert;
use super::driver::{Current, Gpu};
use super::kernels::{Format, HEAD_WIDTH, Module};
use super::weights::Weights;
use crate::error::{Error, Result};
use crate::model::{Gelu, ImageTower, Patches, Shape};

/// cuBLASLt wants the rows of an FP8 matrix to be a multiple of this long.
const FP8_ALIGNMENT: usize = 16;

/// The tokens that each merge removes: a fifth. The CPU chooses better pairs, and so can merge a quarter for the same loss.
pub fn merged_of(patches: Patches) -> usize {
    patches.tokens() / 5
}

/// How a pass computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    /// Of the operands of the blocks' products.
    pub format: Format,
    /// Whether similar tokens are merged.
    pub merges: bool,
}

impl Mode {
    pub const EXACT: Self = Self { format: Format::F16, merges: false };
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let format = if self.format == Format::Fp8 { "FP8" } else { "f16" };
        write!(out, "{format}{}", if self.merges { " with merged tokens" } else { "" })
    }
}

pub struct Tower {
    pub shape: Shape,
    pub module: Module,
    pub weights: Weights,
}

// SAFETY: it is only read, and CUDA's handles may be used by any threads on which their context is current.
unsafe impl Sync for Tower {}

impl Tower {
    /// `key` names the model's weights and this build.
    pub fn load(device: &CudaDevice, image: &ImageTower, key: Key, cache: &Cache) -> Result<Current<Self>> {
        let patches = image.patches;
        let shape = image.encoder.shape;
        if shape.width != HEAD_WIDTH * shape.heads || patches.size % 4 != 0 {
            let cause = "its kernels need attention heads 64 wide and a patch size that is a multiple of 4".into();
            return Err(Error::CudaUnusable { cause, fix: "score this model on the CPU" });
        }
        // SigLIP's activations fit FP8 as they are. A classifier's may not, and its head was fitted to exact features.
        let suits_fp8 = image.pool.is_some() && shape.gelu == Gelu::Tanh && shape.hidden % FP8_ALIGNMENT == 0;
        let specialisation = Specialisation {
            patches,
            width: shape.width,
            merged: if image.may_merge() { merged_of(patches) } else { 0 },
            fp8: suits_fp8 && device.has_fp8(),
            compute_capability: device.compute_capability,
        };

        // The weights are read while the driver makes its context.
        let mut matrices = Ok(Vec::new());
        let (gpu, module) = rayon::in_place_scope(|scope| {
            scope.spawn(|_| matrices = convert(image, key, cache));
            let gpu = Gpu::open(device.ordinal)?;
            Module::new(specialisation, cache).map(|module| (gpu, module))
        })?;
        Current::new(gpu, |gpu| {
            let module = module;
            Ok(Self { shape, weights: Weights::upload(gpu, &module, image, matrices?)?, module })
        })
    }

    pub fn patches(&self) -> &Patches {
        &self.module.specialisation.patches
    }

    /// The quickest that this model and card allow.
    pub fn fastest_mode(&self) -> Mode {
        let Specialisation { fp8, merged, .. } = self.module.specialisation;
        Mode { format: if fp8 { Format::Fp8 } else { Format::F16 }, merges: merged > 0 }
    }
}
