//! A model's weights in device memory: matrices in f16, with a copy in FP8 where that is used, and norms in f32.

use super::convert::{Converted, halves};
use super::driver::{Buffer, Gpu};
use super::kernels::{Format, Module};
use crate::error::Result;
use crate::{model, readout};

/// The largest number in E4M3.
const FP8_MAX: f32 = 448.0;

pub struct Weights {
    /// A scale for each colour channel, then an offset for each.
    pub levels: Buffer,
    pub embedding: Linear,
    pub positions: Buffer,
    pub blocks: Vec<Block>,
    pub final_norm: Norm,
    pub pool: Option<Pool>,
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
    pub mlp: Mlp,
}

pub struct Linear {
    weights: Buffer,
    /// Scaled so that the largest just fits, with the factor that undoes that.
    fp8: Option<(Buffer, f32)>,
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

impl Linear {
    /// With the `fp8` kernels, it also gets a copy in FP8, once the stream has drained.
    pub fn upload(gpu: &Gpu, matrix: &Converted, bias: &[f32], fp8: Option<&Module>) -> Result<Self> {
        let weights = gpu.upload(matrix.weights())?;
        let count = matrix.weights().len() / 2;
        let bias_buffer = gpu.upload(&halves(bias)?)?;
        let copy = |module: &Module| -> Result<_> {
            let bytes = gpu.allocate(count)?;
            let step = (matrix.largest() / FP8_MAX).max(f32::EPSILON);
            module.on(gpu).to_fp8(&weights, count, step.recip(), &bytes).map(|()| (bytes, step))
        };
        let fp8 = fp8.map(copy).transpose()?;
        Ok(Self { weights, fp8, bias: bias_buffer, inputs: count / bias.len(), outputs: bias.len() })
    }

    /// The matrix, and what its product must be multiplied by.
    pub fn weights_in(&self, format: Format) -> (&Buffer, f32) {
        match format {
            Format::F16 => (&self.weights, 1.0),
            Format::Fp8 => self.fp8.as_ref().map(|(bytes, step)| (bytes, *step)).expect("it has a copy in FP8"),
        }
    }
}

impl Norm {
    pub fn upload(gpu: &Gpu, norm: &model::Norm) -> Result<Self> {
        Ok(Self { gain: gpu.upload(&norm.gain)?, bias: gpu.upload(&norm.bias)?, epsilon: norm.epsilon })
    }
}

/// Uploads layers in the order of [`super::convert::convert`].
struct Uploader<'a> {
    gpu: &'a Gpu,
    matrices: std::vec::IntoIter<Converted>,
}

impl Uploader<'_> {
    fn linear(&mut self, layer: &model::Linear, fp8: Option<&Module>) -> Result<Linear> {
        let linear =
            Linear::upload(self.gpu, &self.matrices.next().expect("each layer has a matrix"), &layer.bias, fp8)?;
        assert_eq!(linear.inputs, layer.inputs, "the matrices come in the layers' order");
        Ok(linear)
    }

    fn mlp(&mut self, mlp: &model::Mlp, fp8: Option<&Module>) -> Result<Mlp> {
        Ok(Mlp {
            norm: Norm::upload(self.gpu, &mlp.norm)?,
            up: self.linear(&mlp.up, fp8)?,
            down: self.linear(&mlp.down, fp8)?,
        })
    }

    fn block(&mut self, block: &model::Block, fp8: Option<&Module>) -> Result<Block> {
        Ok(Block {
            attention_norm: Norm::upload(self.gpu, &block.attention_norm)?,
            qkv: self.linear(&block.qkv, fp8)?,
            projection: self.linear(&block.projection, fp8)?,
            mlp: self.mlp(&block.mlp, fp8)?,
        })
    }

    fn pool(&mut self, pool: &model::Pool) -> Result<Pool> {
        Ok(Pool {
            query: self.gpu.upload(&halves(&pool.query)?)?,
            kv: self.linear(&pool.kv, None)?,
            projection: self.linear(&pool.projection, None)?,
            mlp: self.mlp(&pool.mlp, None)?,
        })
    }
}

impl Weights {
    /// Only the blocks get FP8. The first layer and the pool are 3% of the arithmetic, and nothing averages their errors away.
    pub fn upload(gpu: &Gpu, module: &Module, tower: &model::ImageTower, matrices: Vec<Converted>) -> Result<Self> {
        let _span = tracing::info_span!("upload weights").entered();
        let mut uploader = Uploader { gpu, matrices: matrices.into_iter() };
        let fp8 = module.specialisation.fp8.then_some(module);
        let (scale, offset) = tower.patches.normalisation.scale_and_offset();
        let weights = Self {
            levels: gpu.upload(&[scale, offset])?,
            embedding: uploader.linear(&tower.embedding, None)?,
            positions: gpu.upload(&halves(&tower.positions)?)?,
            blocks: tower.encoder.blocks.iter().map(|block| uploader.block(block, fp8)).collect::<Result<_>>()?,
            final_norm: Norm::upload(gpu, &tower.encoder.final_norm)?,
            pool: tower.pool.as_ref().map(|pool| uploader.pool(pool)).transpose()?,
        };
        gpu.drain("upload the weights").map(|()| weights)
    }
}

impl Readout {
    pub fn upload(gpu: &Gpu, readout: &readout::Readout) -> Result<Self> {
        let weights = gpu.upload(&readout.weights)?;
        let bias = gpu.upload(&readout.bias)?;
        Ok(Self { weights, bias, classes: readout.bias.len(), unit_input: readout.unit_input })
    }
}
