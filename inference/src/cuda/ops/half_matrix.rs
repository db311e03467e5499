//! A model's matrices in f16, from the cache where it has them.

use belvedere_cache::{Cache, Key};
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::model::{ImageTower, Linear};

/// The error for a model whose numbers do not fit 16 bits.
pub fn out_of_range() -> Error {
    Error::CudaUnusable { cause: "this model's numbers overflow 16-bit floats".into(), fix: "score it on the CPU" }
}

pub fn halves(values: &[f32]) -> Result<Vec<f16>> {
    let mut halves = vec![f16::ZERO; values.len()];
    halves.convert_from_f32_slice(values);
    // A fold, unlike `all`, has no early exit and so uses vector instructions.
    if halves.iter().fold(true, |finite, value| finite & value.is_finite()) { Ok(halves) } else { Err(out_of_range()) }
}

/// A layer's weights in f16, followed by the largest magnitude among them.
pub struct Converted(Vec<u8>);

impl Converted {
    pub fn new(weights: &[f32]) -> Result<Self> {
        let mut values = halves(weights)?;
        // Without their signs, the bits of floats sort as the floats do.
        values.push(f16::from_bits(values.iter().map(|value| value.to_bits() & 0x7fff).max().unwrap_or(0)));
        Ok(Self(bytemuck::cast_slice(&values).to_vec()))
    }

    pub fn weights(&self) -> &[u8] {
        &self.0[..self.0.len() - size_of::<f16>()]
    }

    pub fn largest(&self) -> f32 {
        bytemuck::pod_read_unaligned::<f16>(&self.0[self.weights().len()..]).to_f32()
    }
}

/// The tower's matrices in the order in which a pass uses them. `model` names its weights and this build. Each matrix has
/// an entry of its own in the cache, so that all are read at once.
pub fn convert(tower: &ImageTower, model: Key, cache: &Cache) -> Result<Vec<Converted>> {
    let _span = tracing::info_span!("read weights").entered();
    let mut layers = vec![&tower.embedding];
    for block in &tower.encoder.blocks {
        layers.extend([&block.qkv, &block.projection, &block.mlp.up, &block.mlp.down]);
    }
    if let Some(pool) = &tower.pool {
        layers.extend([&pool.kv, &pool.projection, &pool.mlp.up, &pool.mlp.down]);
    }
    let one = |(index, layer): (usize, &Linear)| {
        let key = Key::new("weights", (model, index));
        match cache.read(key).filter(|bytes| bytes.len() == (layer.inputs * layer.outputs() + 1) * size_of::<f16>()) {
            Some(bytes) => Ok(Converted(bytes)),
            None => Converted::new(&layer.read()?).inspect(|converted| cache.write(key, &converted.0)),
        }
    };
    layers.into_par_iter().enumerate().map(one).collect()
}
