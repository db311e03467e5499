//! An image tower's weights in device memory: matrices in f16, with a copy in FP8 where that is used, and norms in f32.

use belvedere_cache::{Cache, Key};
use rayon::prelude::*;

use super::driver::{Buffer, Gpu};
use super::ops::{HalfMatrix, Linear, Module, Norm, to_f16};
use crate::error::Result;
use crate::model;

pub struct Weights {
    /// A [`model::PixelTransform`].
    pub pixel_transform: Buffer,
    pub embedding: Linear,
    pub positions: Buffer,
    pub blocks: Vec<Block>,
    pub final_norm: Norm,
    pub pool: Option<AttentionPool>,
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

pub struct AttentionPool {
    pub query: Buffer,
    pub kv: Linear,
    pub projection: Linear,
    pub mlp: Mlp,
}

/// The tower's matrices in f16, in the order in which a pass uses them. `model` names its weights and this build. Each
/// matrix has an entry of its own in the cache, so that all are read at once.
pub fn read_matrices(tower: &model::ImageTower, model: Key, cache: &Cache) -> Result<Vec<HalfMatrix>> {
    let _span = tracing::info_span!("read weights").entered();
    let mut layers = vec![&tower.embedding];
    for block in &tower.encoder.blocks {
        layers.extend([&block.qkv, &block.projection, &block.mlp.up, &block.mlp.down]);
    }
    if let Some(pool) = &tower.pool {
        layers.extend([&pool.kv, &pool.projection, &pool.mlp.up, &pool.mlp.down]);
    }

    let read = |(index, layer): (usize, &model::Linear)| {
        let key = Key::new("weights", (model, index));
        match cache.read(key).and_then(|bytes| HalfMatrix::from_bytes(bytes, layer.inputs * layer.outputs())) {
            Some(matrix) => Ok(matrix),
            None => HalfMatrix::new(&layer.read()?).inspect(|matrix| cache.write(key, matrix.as_bytes())),
        }
    };
    layers.into_par_iter().enumerate().map(read).collect()
}

/// Uploads layers in the order of [`read_matrices`].
struct Uploader<'a> {
    gpu: &'a Gpu,
    matrices: std::vec::IntoIter<HalfMatrix>,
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

    fn pool(&mut self, pool: &model::AttentionPool) -> Result<AttentionPool> {
        Ok(AttentionPool {
            query: self.gpu.upload(&to_f16(&pool.query)?)?,
            kv: self.linear(&pool.kv, None)?,
            projection: self.linear(&pool.projection, None)?,
            mlp: self.mlp(&pool.mlp, None)?,
        })
    }
}

impl Weights {
    /// Only the blocks get FP8. The first layer and the pool are 3% of the arithmetic, and nothing averages their
    /// errors away.
    pub fn upload(gpu: &Gpu, module: &Module, tower: &model::ImageTower, matrices: Vec<HalfMatrix>) -> Result<Self> {
        let _span = tracing::info_span!("upload weights").entered();
        let mut uploader = Uploader { gpu, matrices: matrices.into_iter() };
        let fp8 = module.config.fp8.then_some(module);
        let weights = Self {
            pixel_transform: gpu.upload(&[tower.patches.normalisation.pixel_transform()])?,
            embedding: uploader.linear(&tower.embedding, None)?,
            positions: gpu.upload(&to_f16(&tower.positions)?)?,
            blocks: tower.encoder.blocks.iter().map(|block| uploader.block(block, fp8)).collect::<Result<_>>()?,
            final_norm: Norm::upload(gpu, &tower.encoder.final_norm)?,
            pool: tower.pool.as_ref().map(|pool| uploader.pool(pool)).transpose()?,
        };
        gpu.synchronise("upload the weights").map(|()| weights)
    }
}
