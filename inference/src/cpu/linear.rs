//! A linear layer, packed for one instruction set in f32 or int8.

use super::gemm::{Epilogue, PackedF32, PackedInt8, gemm_f32, gemm_int8};
use super::matrix::Matrix;
use super::simd::{Isa, Simd, dispatch};
use crate::error::Result;
use crate::model;

/// The data type of a layer's GEMM operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GemmType {
    F32,
    Int8,
}

pub struct Linear {
    isa: Isa,
    weights: Weights,
}

enum Weights {
    F32(PackedF32),
    Int8(PackedInt8),
}

impl Linear {
    pub fn load(layer: &model::Linear, isa: Isa, gemm_type: GemmType) -> Result<Self> {
        Ok(Self { isa, weights: dispatch!(isa, pack(layer, gemm_type))? })
    }

    /// It may overwrite `input`.
    pub fn apply(&self, input: &mut Matrix, out: &mut Matrix, epilogue: Epilogue) {
        match &self.weights {
            Weights::F32(panels) => dispatch!(self.isa, gemm_f32(input, 0, panels, out, 0, epilogue)),
            Weights::Int8(panels) => dispatch!(self.isa, gemm_int8(input, panels, out, epilogue)),
        }
    }
}

#[inline(always)]
fn pack<S: Simd>(s: S, layer: &model::Linear, gemm_type: GemmType) -> Result<Weights> {
    /// Rows read at a time: they stay in cache until they are packed.
    const ROWS_PER_READ: usize = 16;
    let inputs = layer.inputs;
    let outputs = layer.outputs();
    let mut weights = match gemm_type {
        GemmType::F32 => Weights::F32(PackedF32::new(s, inputs, outputs)),
        GemmType::Int8 => Weights::Int8(PackedInt8::new(s, inputs, outputs)),
    };
    let (Weights::F32(PackedF32 { bias, .. }) | Weights::Int8(PackedInt8 { bias, .. })) = &mut weights;
    bias[..outputs].copy_from_slice(&layer.bias);

    let mut buffer = vec![0.0; ROWS_PER_READ * inputs];
    for first in (0..outputs).step_by(ROWS_PER_READ) {
        let rows = &mut buffer[..ROWS_PER_READ.min(outputs - first) * inputs];
        layer.read_rows(first, rows)?;
        match &mut weights {
            Weights::F32(panels) => (first..).zip(rows.chunks(inputs)).for_each(|(i, row)| panels.set_output(i, row)),
            Weights::Int8(panels) => panels.set_outputs(s, first, rows),
        }
    }
    Ok(weights)
}
