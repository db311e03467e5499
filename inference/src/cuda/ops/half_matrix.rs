//! Converts weights from f32 to f16, on the host.

use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::error::{Error, Result};

/// The error for a model whose numbers do not fit 16 bits.
pub fn f16_overflow() -> Error {
    Error::CudaUnusable { cause: "this model's numbers overflow 16-bit floats".into(), fix: "score it on the CPU" }
}

pub fn to_f16(values: &[f32]) -> Result<Vec<f16>> {
    let mut halves = vec![f16::ZERO; values.len()];
    halves.convert_from_f32_slice(values);
    // A fold, unlike `all`, has no early exit and so uses vector instructions.
    if halves.iter().fold(true, |finite, value| finite & value.is_finite()) { Ok(halves) } else { Err(f16_overflow()) }
}

/// A layer's weights in f16, followed by the largest magnitude among them.
pub struct HalfMatrix(Vec<u8>);

impl HalfMatrix {
    pub fn new(weights: &[f32]) -> Result<Self> {
        let mut values = to_f16(weights)?;
        // Without their signs, the bits of floats sort as the floats do.
        values.push(f16::from_bits(values.iter().map(|value| value.to_bits() & 0x7fff).max().unwrap_or(0)));
        Ok(Self(bytemuck::cast_slice(&values).to_vec()))
    }

    /// From what [`Self::as_bytes`] gave, if that is the size of a matrix of `count` weights.
    pub fn from_bytes(bytes: Vec<u8>, count: usize) -> Option<Self> {
        (bytes.len() == (count + 1) * size_of::<f16>()).then_some(Self(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn weights(&self) -> &[u8] {
        &self.0[..self.0.len() - size_of::<f16>()]
    }

    pub fn max_abs(&self) -> f32 {
        bytemuck::pod_read_unaligned::<f16>(&self.0[self.weights().len()..]).to_f32()
    }
}
