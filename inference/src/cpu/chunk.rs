//! The activations of one thread's share of a token sequence.

use super::matrix::Matrix;
use crate::model::Shape;

/// Consecutive tokens that one thread takes through the encoder's blocks.
pub struct TokenChunk {
    /// The residual stream.
    pub residual: Matrix,
    /// The output of a layer norm or of attention, which the next linear layer reads.
    pub scratch: Matrix,
    /// The MLP's hidden layer.
    pub hidden: Matrix,
}

impl TokenChunk {
    pub fn new(residual: Matrix, shape: Shape) -> Self {
        let height = residual.height;
        Self { residual, scratch: Matrix::new(height, shape.width), hidden: Matrix::new(height, shape.hidden) }
    }

    /// Splits `tokens` evenly into at most `count` chunks.
    pub fn split(tokens: &Matrix, count: usize, shape: Shape) -> Vec<Self> {
        let rows: Vec<_> = tokens.rows().collect();
        rows.chunks(rows.len().div_ceil(count))
            .map(|rows| Self::new(Matrix::gather(rows.len(), shape.width, rows.iter().copied()), shape))
            .collect()
    }

    /// Takes one flag from `kept` for each token, and drops the tokens whose flag is false.
    pub fn retain(&mut self, kept: impl Iterator<Item = bool>) {
        let stride = self.residual.stride;
        let mut height = 0;
        for (row, _) in (0..self.residual.height).zip(kept).filter(|&(_, is_kept)| is_kept) {
            self.residual.values.copy_within(row * stride..(row + 1) * stride, height * stride);
            height += 1;
        }
        for matrix in [&mut self.residual, &mut self.scratch, &mut self.hidden] {
            matrix.truncate(height);
        }
    }
}
