//! The f32 parameters of the layer norm and readout kernels, in device memory.

use crate::cuda::driver::{Buffer, Gpu};
use crate::error::Result;
use crate::{model, readout};

pub struct Norm {
    pub gain: Buffer,
    pub bias: Buffer,
    pub epsilon: f32,
}

impl Norm {
    pub fn upload(gpu: &Gpu, norm: &model::Norm) -> Result<Self> {
        Ok(Self { gain: gpu.upload(&norm.gain)?, bias: gpu.upload(&norm.bias)?, epsilon: norm.epsilon })
    }
}

pub struct Readout {
    pub weights: Buffer,
    pub bias: Buffer,
    pub classes: usize,
    pub unit_input: bool,
}

impl Readout {
    pub fn upload(gpu: &Gpu, readout: &readout::Readout) -> Result<Self> {
        let weights = gpu.upload(&readout.weights)?;
        let bias = gpu.upload(&readout.bias)?;
        Ok(Self { weights, bias, classes: readout.bias.len(), unit_input: readout.unit_input })
    }
}
