//! SigLIP's text tower: from token ids to an embedding. It always runs on the CPU, in f32.

use super::encoder::Encoder;
use super::linear::GemmType;
use super::matrix::Matrix;
use super::simd::InstructionSet;
use crate::error::Result;
use crate::model;

pub struct TextTower<'a> {
    weights: &'a model::TextTower,
    encoder: Encoder,
}

impl<'a> TextTower<'a> {
    pub fn load(weights: &'a model::TextTower) -> Result<Self> {
        Ok(Self { weights, encoder: Encoder::load(&weights.encoder, InstructionSet::best().isa(), GemmType::F32)? })
    }

    /// `ids` has one token for each position.
    pub fn forward(&self, ids: &[usize]) -> Result<Vec<f32>> {
        let width = self.encoder.shape.width;
        let mut embedded = Matrix::from_rows(&self.weights.positions, width);
        for (row, id) in embedded.rows_mut().zip(ids) {
            let entry = self.weights.vocabulary.slice(id * width, width).read()?;
            row.iter_mut().zip(entry).for_each(|(sum, value)| *sum += value);
        }

        let encoded = self.encoder.forward(&embedded, 1, 0);
        self.weights.head.apply(encoded.tokens.row(ids.len() - 1))
    }
}
