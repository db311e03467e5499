//! Token merging (after Bolya et al., "Token merging: your ViT but faster", 2023).
//!
//! Much of a tile is sky or plain wall, whose tokens are nearly equal. Those that are most alike are averaged, and
//! attention then weighs each token by the number of patches that it stands for. The paper merges a few in every block,
//! by a quick matching of keys. Ranks suffer less from merging many in a few late blocks, by Ward's criterion.

use super::chunk::TokenChunk;
use super::gemm::{Epilogue, PackedF32, gemm_f32};
use super::matrix::Matrix;
use super::simd::Simd;

/// A token, and the one that it is merged into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    from: usize,
    to: usize,
}

/// For each two tokens, the squared error that merging them adds (Ward's criterion). The diagonal is infinite.
#[inline(always)]
fn merge_costs<S: Simd>(s: S, tokens: &Matrix, sizes: &[f32]) -> Matrix {
    let mut packed = PackedF32::new(s, tokens.width, tokens.height);
    tokens.rows().enumerate().for_each(|(token, row)| packed.set_output(token, row));
    let mut costs = Matrix::new(tokens.height, tokens.height);
    gemm_f32(s, tokens, 0, &packed, &mut costs, 0, Epilogue::Store);

    // From dot products to weighted squared distances, in place.
    let squares: Vec<f32> = costs.rows().enumerate().map(|(token, row)| row[token]).collect();
    for (a, row) in costs.rows_mut().enumerate() {
        for ((cost, square), size) in row.iter_mut().zip(&squares).zip(sizes) {
            *cost = (squares[a] + square - 2.0 * *cost).max(0.0) * (sizes[a] * size / (sizes[a] + size));
        }
        row[a] = f32::INFINITY;
    }
    costs
}

/// Agglomerative clustering: the first `count` merges, in order. Each adds the least to the squared error.
#[inline(always)]
pub fn choose_pairs<S: Simd>(s: S, tokens: &Matrix, sizes: &[f32], count: usize) -> Vec<Pair> {
    let mut costs = merge_costs(s, tokens, sizes);
    let mut sizes = sizes.to_vec();

    // The bits of floats that are not negative sort as the floats do, and integers have a quick minimum.
    let min_bits = |row: &[f32]| row.iter().fold(u32::MAX, |min, cost| min.min(cost.to_bits()));
    let mut row_min: Vec<u32> = costs.rows().map(min_bits).collect();

    let mut pairs = Vec::with_capacity(count);
    for _ in 0..count {
        let to = (0..row_min.len()).min_by_key(|&token| row_min[token]).unwrap_or(0);
        let from = costs.row(to).iter().position(|cost| cost.to_bits() == row_min[to]).unwrap_or(to);
        if from == to || !f32::from_bits(row_min[to]).is_finite() {
            break;
        }

        // Lance and Williams's formula gives the costs of the merged token from those of its parts.
        let joined = costs.row(to)[from];
        let a = sizes[to];
        let b = sizes[from];
        for other in (0..sizes.len()).filter(|&other| other != to && other != from && sizes[other] > 0.0) {
            let row = costs.row_mut(other);
            let size = sizes[other];
            let cost = (((a + size) * row[to] + (b + size) * row[from] - size * joined) / (a + b + size)).max(0.0);
            let was_min = row[to].min(row[from]).to_bits() == row_min[other];
            row[to] = cost;
            row[from] = f32::INFINITY;
            row_min[other] = if was_min { min_bits(row) } else { row_min[other].min(cost.to_bits()) };
            costs.row_mut(to)[other] = cost;
        }

        costs.row_mut(to)[from] = f32::INFINITY;
        row_min[to] = min_bits(costs.row(to));
        row_min[from] = u32::MAX;
        sizes[to] = a + b;
        sizes[from] = 0.0;
        pairs.push(Pair { from, to });
    }
    pairs
}

/// Averages the tokens of each pair, weighted by size. The rest keep their order, and a chunk may end up empty.
pub fn merge(pairs: &[Pair], chunks: &mut [TokenChunk], sizes: &mut Vec<f32>) {
    let mut rows: Vec<&mut [f32]> = chunks.iter_mut().flat_map(|chunk| chunk.residual.rows_mut()).collect();
    for &Pair { from, to } in pairs {
        let [source, target] = rows.get_disjoint_mut([from, to]).expect("a token does not join itself");
        sizes[to] += sizes[from];
        let share = std::mem::take(&mut sizes[from]) / sizes[to];
        target.iter_mut().zip(source.iter()).for_each(|(target, source)| *target += share * (source - *target));
    }
    let mut kept = sizes.iter().map(|&size| size > 0.0);
    for chunk in chunks {
        chunk.retain(&mut kept);
    }
    sizes.retain(|&size| size > 0.0);
}

#[cfg(test)]
mod tests {
    use super::super::simd::Portable;
    use super::*;
    use crate::model::{Gelu, Shape};

    #[test]
    fn the_nearest_tokens_become_their_weighted_mean() {
        let pair = |from, to| Pair { from, to };
        let tokens = Matrix::from_rows(&[0.0, 0.0, 9.0, 0.0, 0.0, 5.0, 1.0, 0.0, 0.0, 3.0], 2);
        assert_eq!(choose_pairs(Portable, &tokens, &[1.0; 5], 3), [pair(3, 0), pair(4, 2), pair(2, 0)]);
        // Two large clusters are slow to join.
        assert_eq!(choose_pairs(Portable, &tokens, &[9.0, 1.0, 1.0, 9.0, 1.0], 1), [pair(4, 2)]);

        let shape = Shape { width: 1, hidden: 1, heads: 1, gelu: Gelu::Tanh };
        let mut chunks =
            [&[0.0, 1.0][..], &[2.0, 4.0, 5.0]].map(|rows| TokenChunk::new(Matrix::from_rows(rows, 1), shape));
        let mut sizes = vec![1.0, 1.0, 1.0, 3.0, 1.0];
        merge(&[pair(3, 0)], &mut chunks, &mut sizes);
        let left: Vec<f32> = chunks.iter().flat_map(|chunk| chunk.residual.rows()).map(|row| row[0]).collect();
        assert_eq!((left, sizes), (vec![3.0, 1.0, 2.0, 5.0], vec![4.0, 1.0, 1.0, 1.0]));
    }
}
