//! A linear layer's weights in device memory: in f16, and also in FP8 where that is used.

use half::f16;

use super::half_matrix::{HalfMatrix, to_f16};
use super::kernels::{Format, Module};
use crate::cuda::driver::{Buffer, Gpu};
use crate::error::Result;

/// The largest number in E4M3.
const MAX_FP8: f32 = 448.0;

pub struct Linear {
    weights: Buffer,
    fp8: Option<Fp8Weights>,
    pub bias: Buffer,
    pub inputs: usize,
    pub outputs: usize,
}

/// Scaled so that the largest just fits.
struct Fp8Weights {
    weights: Buffer,
    /// The factor that undoes that.
    scale: f32,
}

impl Linear {
    /// With the `fp8` kernels, it also gets a copy in FP8, which is ready once the stream is idle.
    pub fn upload(gpu: &Gpu, matrix: &HalfMatrix, bias: &[f32], fp8: Option<&Module>) -> Result<Self> {
        let count = matrix.weights().len() / size_of::<f16>();
        let outputs = bias.len();
        let weights = gpu.upload(matrix.weights())?;
        let bias = gpu.upload(&to_f16(bias)?)?;

        let quantise = |module: &Module| -> Result<_> {
            let quantised = gpu.allocate(count)?;
            let scale = (matrix.max_abs() / MAX_FP8).max(f32::EPSILON);
            module.on(gpu).to_fp8(&weights, count, scale.recip(), &quantised)?;
            Ok(Fp8Weights { weights: quantised, scale })
        };
        let fp8 = fp8.map(quantise).transpose()?;
        Ok(Self { weights, fp8, bias, inputs: count / outputs, outputs })
    }

    /// The matrix, and the GEMM's `alpha`, which undoes its scaling.
    pub fn weights_in(&self, format: Format) -> (&Buffer, f32) {
        match format {
            Format::F16 => (&self.weights, 1.0),
            Format::Fp8 => {
                let Fp8Weights { weights, scale } = self.fp8.as_ref().expect("it has a copy in FP8");
                (weights, *scale)
            }
        }
    }
}
