//! Token merging (after Bolya et al., "Token merging: your ViT but faster", 2023).
//!
//! Much of a tile is sky or plain wall, whose tokens say the same thing. Those that are most alike are averaged, and
//! attention then weighs each token by the number of patches that it stands for. The paper merges a few in every block,
//! by a quick matching of keys. Ranks suffer less from merging many in a few late blocks, by Ward's criterion.

use super::encoder::Strip;
use super::matrix::Matrix;
use super::product_f32::{Output, Panels, multiply};
use super::simd::Simd;

/// `count` pairs of a token and the one that it should join, in order. Each adds the least to the squared error.
#[inline(always)]
pub fn choose_pairs<S: Simd>(s: S, tokens: &Matrix, sizes: &[f32], count: usize) -> Vec<[usize; 2]> {
    let mut sizes = sizes.to_vec();
    let mut panels = Panels::new(s, tokens.width, tokens.height);
    tokens.rows().enumerate().for_each(|(token, row)| panels.set_output(token, row));
    let mut costs = Matrix::new(tokens.height, tokens.height);
    multiply(s, (tokens, 0), &panels, (&mut costs, 0), Output::Replace);
    let squares: Vec<f32> = costs.rows().enumerate().map(|(token, row)| row[token]).collect();
    for (a, row) in costs.rows_mut().enumerate() {
        for ((cost, square), size) in row.iter_mut().zip(&squares).zip(&sizes) {
            *cost = (squares[a] + square - 2.0 * *cost).max(0.0) * (sizes[a] * size / (sizes[a] + size));
        }
        row[a] = f32::INFINITY;
    }

    // The bits of floats that are not negative sort as the floats do, and integers have a quick minimum.
    let least = |row: &[f32]| row.iter().fold(u32::MAX, |least, cost| least.min(cost.to_bits()));
    let mut lowest: Vec<u32> = costs.rows().map(least).collect();
    let mut pairs = Vec::with_capacity(count);
    for _ in 0..count {
        let to = (0..lowest.len()).min_by_key(|&token| lowest[token]).unwrap_or(0);
        let from = costs.row(to).iter().position(|cost| cost.to_bits() == lowest[to]).unwrap_or(to);
        if from == to || !f32::from_bits(lowest[to]).is_finite() {
            break;
        }
        // Lance and Williams's formula gives the costs of the merged token from those of its parts.
        let joined = costs.row(to)[from];
        let [a, b] = [sizes[to], sizes[from]];
        for other in (0..sizes.len()).filter(|&other| other != to && other != from && sizes[other] > 0.0) {
            let row = costs.row_mut(other);
            let size = sizes[other];
            let cost = (((a + size) * row[to] + (b + size) * row[from] - size * joined) / (a + b + size)).max(0.0);
            let was_lowest = row[to].min(row[from]).to_bits() == lowest[other];
            row[to] = cost;
            row[from] = f32::INFINITY;
            lowest[other] = if was_lowest { least(row) } else { lowest[other].min(cost.to_bits()) };
            costs.row_mut(to)[other] = cost;
        }
        costs.row_mut(to)[from] = f32::INFINITY;
        lowest[to] = least(costs.row(to));
        lowest[from] = u32::MAX;
        sizes[to] = a + b;
        sizes[from] = 0.0;
        pairs.push([from, to]);
    }
    pairs
}

/// Folds the first token of each pair into the second. The rest keep their order, and a strip may end up empty.
pub fn merge(pairs: &[[usize; 2]], strips: &mut [Strip], sizes: &mut Vec<f32>) {
    let mut rows: Vec<&mut [f32]> = strips.iter_mut().flat_map(|strip| strip.residual.rows_mut()).collect();
    for &[from, to] in pairs {
        let [source, target] = rows.get_disjoint_mut([from, to]).expect("a token does not join itself");
        sizes[to] += sizes[from];
        let share = std::mem::take(&mut sizes[from]) / sizes[to];
        target.iter_mut().zip(source.iter()).for_each(|(target, source)| *target += share * (source - *target));
    }
    let mut kept = sizes.iter().map(|&size| size > 0.0);
    for strip in strips {
        strip.retain(&mut kept);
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
        let tokens = Matrix::from_rows(&[0.0, 0.0, 9.0, 0.0, 0.0, 5.0, 1.0, 0.0, 0.0, 3.0], 2);
        assert_eq!(choose_pairs(Portable, &tokens, &[1.0; 5], 3), [[3, 0], [4, 2], [2, 0]]);
        // Two large clusters are slow to join.
        assert_eq!(choose_pairs(Portable, &tokens, &[9.0, 1.0, 1.0, 9.0, 1.0], 1), [[4, 2]]);
        let pairs = [[3, 0]];

        let shape = Shape { width: 1, hidden: 1, heads: 1, gelu: Gelu::Tanh };
        let mut strips = [&[0.0, 1.0][..], &[2.0, 4.0, 5.0]].map(|rows| Strip::new(Matrix::from_rows(rows, 1), shape));
        let mut sizes = vec![1.0, 1.0, 1.0, 3.0, 1.0];
        merge(&pairs, &mut strips, &mut sizes);
        let left: Vec<f32> = strips.iter().flat_map(|strip| strip.residual.rows()).map(|row| row[0]).collect();
        assert_eq!((left, sizes), (vec![3.0, 1.0, 2.0, 5.0], vec![4.0, 1.0, 1.0, 1.0]));
    }
}
