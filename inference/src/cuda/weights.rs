//! A model's weights in device memory: linear layers in f16, and everything else in f32.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::driver::{Buffer, Gpu};
use crate::error::{Error, Result};
use crate::{model, readout};

pub struct Weights {
    /// A scale for each colour channel, then an offset for each.
    pub levels: Buffer,
    pub embedding: Linear,
    pub positions: Buffer,
    pub blocks: Vec<Block>,
    pub final_norm: Norm,
    pub pool: Option<Pool>,
    pub readout: Readout,
}

pub struct Block {
    pub attention_norm: Norm,
    pub qkv: Linear,
    pub projection: Linear,
    pub mlp: Mlp,
}

pub struct Mlp {
    pub norm: Norm,
    pub up: Linear,
    pub down: Linear,
}

pub struct Pool {
    pub query: Buffer,
    pub kv: Linear,
    pub projection: Linear,
    /// One row, for the residual to start from.
    pub zeros: Buffer,
    pub mlp: Mlp,
}

pub struct Linear {
    pub weights: Buffer,
    pub bias: Buffer,
    pub inputs: usize,
    pub outputs: usize,
}

pub struct Norm {
    pub gain: Buffer,
    pub bias: Buffer,
    pub epsilon: f32,
}

pub struct Readout {
    pub weights: Buffer,
    pub bias: Buffer,
    pub classes: usize,
    pub unit_input: bool,
}

/// The error for a model whose numbers do not fit 16 bits.
pub fn out_of_range() -> Error {
    Error::CudaUnusable { cause: "this model's numbers overflow 16-bit floats".into(), fix: "score it on the CPU" }
}

impl Weights {
    pub fn upload(gpu: &Gpu, tower: &model::ImageTower, readout: &readout::Readout) -> Result<Self> {
        let halves = |values: &[f32]| {
            let mut halves = vec![f16::ZERO; values.len()];
            halves.convert_from_f32_slice(values);
            let finite = halves.iter().fold(true, |finite, value| finite & value.is_finite());
            if finite { gpu.upload(&halves) } else { Err(out_of_range()) }
        };
        let linear = |layer: &model::Linear| -> Result<_> {
            let (weights, bias) = (halves(&layer.read()?)?, halves(&layer.bias)?);
            Ok(Linear { weights, bias, inputs: layer.inputs, outputs: layer.outputs() })
        };
        let norm = |norm: &model::Norm| -> Result<_> {
            Ok(Norm { gain: gpu.upload(&norm.gain)?, bias: gpu.upload(&norm.bias)?, epsilon: norm.epsilon })
        };
        let mlp = |mlp: &model::Mlp| -> Result<_> {
            Ok(Mlp { norm: norm(&mlp.norm)?, up: linear(&mlp.up)?, down: linear(&mlp.down)? })
        };
        let block = |block: &model::Block| -> Result<_> {
            Ok(Block {
                attention_norm: norm(&block.attention_norm)?,
                qkv: linear(&block.qkv)?,
                projection: linear(&block.projection)?,
                mlp: mlp(&block.mlp)?,
            })
        };
        let pool = |pool: &model::Pool| -> Result<_> {
            Ok(Pool {
                query: halves(&pool.query)?,
                kv: linear(&pool.kv)?,
                projection: linear(&pool.projection)?,
                zeros: gpu.upload(&vec![0.0_f32; pool.query.len()])?,
                mlp: mlp(&pool.mlp)?,
            })
        };
        let (scale, offset) = tower.patches.normalisation.scale_and_offset();
        Ok(Self {
            levels: gpu.upload(&[scale, offset])?,
            embedding: linear(&tower.embedding)?,
            positions: gpu.upload(&tower.positions)?,
            blocks: tower.encoder.blocks.iter().map(block).collect::<Result<_>>()?,
            final_norm: norm(&tower.encoder.final_norm)?,
            pool: tower.pool.as_ref().map(pool).transpose()?,
            readout: Readout::upload(gpu, readout)?,
        })
    }
}

impl Readout {
    pub fn upload(gpu: &Gpu, readout: &readout::Readout) -> Result<Self> {
        let (weights, bias) = (gpu.upload(&readout.weights)?, gpu.upload(&readout.bias)?);
        Ok(Self { weights, bias, classes: readout.bias.len(), unit_input: readout.unit_input })
    }
}
