//! A linear layer, packed for one instruction set in f32 or int8.

use super::matrix::Matrix;
use super::product_f32::{Output, Panels, multiply as multiply_f32};
use super::product_i8::{BytePanels, multiply as multiply_i8};
use super::simd::{Isa, Simd, dispatch};
use crate::error::Result;
use crate::model;

/// The number format of a layer's product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    F32,
    Int8,
}

pub struct Linear {
    isa: Isa,
    weights: Weights,
}

enum Weights {
    F32(Panels),
    Int8(BytePanels),
}

impl Linear {
    pub fn load(layer: &model::Linear, isa: Isa, numbers: Numbers) -> Result<Self> {
        Ok(Self { isa, weights: dispatch!(isa, pack(layer, numbers))? })
    }

    /// It may overwrite `input`.
    pub fn apply(&self, input: &mut Matrix, out: &mut Matrix, output: Output) {
        match &self.weights {
            Weights::F32(panels) => dispatch!(self.isa, multiply_f32((input, 0), panels, (out, 0), output)),
            Weights::Int8(panels) => dispatch!(self.isa, multiply_i8(input, panels, out, output)),
        }
    }
}

#[inline(always)]
fn pack<S: Simd>(s: S, layer: &model::Linear, numbers: Numbers) -> Result<Weights> {
    /// Rows read at a time: they stay in cache until they are packed.
    const BATCH: usize = 16;
    let inputs = layer.inputs;
    let outputs = layer.outputs();
    let mut weights = match numbers {
        Numbers::F32 => Weights::F32(Panels::new(s, inputs, outputs)),
        Numbers::Int8 => Weights::Int8(BytePanels::new(s, inputs, outputs)),
    };
    let (Weights::F32(Panels { bias, .. }) | Weights::Int8(BytePanels { bias, .. })) = &mut weights;
    bias[..outputs].copy_from_slice(&layer.bias);
    let mut buffer = vec![0.0; BATCH * inputs];
    for first in (0..outputs).step_by(BATCH) {
        let rows = &mut buffer[..BATCH.min(outputs - first) * inputs];
        layer.read_rows(first, rows)?;
        match &mut weights {
            Weights::F32(panels) => (first..).zip(rows.chunks(inputs)).for_each(|(i, row)| panels.set_output(i, row)),
            Weights::Int8(panels) => panels.set_outputs(s, first, rows),
        }
    }
    Ok(weights)
}
