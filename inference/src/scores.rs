//! The output of every scorer.

/// The scores and embeddings of a list of tiles, in the order that they were listed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scores {
    /// One a tile, in 0..=1. They compare across runs of one model and prompt set.
    pub scores: Vec<f32>,
    /// One row of unit length a tile. Empty unless asked for.
    pub embeddings: Vec<f32>,
    /// The length of an embedding.
    pub dimension: usize,
}

impl Scores {
    /// The embedding of the tile in this `row`.
    ///
    /// # Panics
    /// If there is no such row of embeddings.
    pub fn embedding(&self, row: usize) -> &[f32] {
        &self.embeddings[row * self.dimension..][..self.dimension]
    }
}
