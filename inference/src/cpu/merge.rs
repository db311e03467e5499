//! Token merging (Bolya et al., "Token merging: your ViT but faster", 2023).
//!
//! Much of a tile is sky or plain wall, whose tokens say the same thing. After each block's attention, the pairs whose
//! keys are most alike are averaged, and attention then weighs each token by the number of patches that it stands for.

use super::encoder::Strip;
use super::matrix::Matrix;
use super::product_f32::{Output, Panels, multiply};
use super::simd::Simd;
use crate::model::normalise;

/// The `count` best pairs of an odd token and the even one that it should join, in the order of the odd ones.
#[inline(always)]
pub fn choose_pairs<S: Simd>(s: S, heads: usize, qkv: &[Matrix], count: usize) -> Vec<[usize; 2]> {
    let (tokens, width) = (qkv.iter().map(|part| part.height).sum::<usize>(), qkv[0].width / 3);
    let (size, evens) = (width / heads, tokens.div_ceil(2));
    let (mut odd, mut even, mut key) = (Matrix::new(tokens / 2, size), Panels::new(s, size, evens), vec![0.0; size]);
    for (token, row) in qkv.iter().flat_map(Matrix::rows).enumerate() {
        key.fill(0.0);
        for head in row[width..2 * width].chunks_exact(size) {
            key.iter_mut().zip(head).for_each(|(sum, value)| *sum += value);
        }
        normalise(&mut key);
        match token % 2 {
            0 => even.set_output(token / 2, &key),
            _ => odd.row_mut(token / 2).copy_from_slice(&key),
        }
    }
    let mut cosines = Matrix::new(odd.height, evens);
    multiply(s, (&odd, 0), &even, (&mut cosines, 0), Output::Replace);

    let nearest = |(from, row): (usize, &[f32])| {
        let (to, cosine) = row.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
        Some((*cosine, [2 * from + 1, 2 * to]))
    };
    let mut pairs: Vec<_> = cosines.rows().enumerate().filter_map(nearest).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut pairs: Vec<_> = pairs.into_iter().take(count).map(|pair| pair.1).collect();
    pairs.sort_unstable();
    pairs
}

/// Folds the first token of each pair into the second. The rest keep their order, and a strip may end up empty.
pub fn merge(pairs: &[[usize; 2]], strips: &mut [Strip], sizes: &mut Vec<f32>) {
    let mut rows: Vec<&mut [f32]> = strips.iter_mut().flat_map(|strip| strip.residual.rows_mut()).collect();
    for &[from, to] in pairs {
        let [source, target] = rows.get_disjoint_mut([from, to]).expect("one is odd and the other even");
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
    fn the_tokens_with_the_nearest_keys_become_their_weighted_mean() {
        let keys = [[1.0, 0.0], [0.7, 0.7], [0.0, 1.0], [3.0, 0.1], [-1.0, 0.0]];
        let qkv: Vec<f32> = keys.iter().flat_map(|&[x, y]| [0.0, 0.0, x, y, 0.0, 0.0]).collect();
        let pairs = choose_pairs(Portable, 1, &[Matrix::from_rows(&qkv[..12], 6), Matrix::from_rows(&qkv[12..], 6)], 1);
        assert_eq!(pairs, [[3, 0]]);

        let shape = Shape { width: 1, hidden: 1, heads: 1, gelu: Gelu::Tanh };
        let mut strips = [&[0.0, 1.0][..], &[2.0, 4.0, 5.0]].map(|rows| Strip::new(Matrix::from_rows(rows, 1), shape));
        let mut sizes = vec![1.0, 1.0, 1.0, 3.0, 1.0];
        merge(&pairs, &mut strips, &mut sizes);
        let left: Vec<f32> = strips.iter().flat_map(|strip| strip.residual.rows()).map(|row| row[0]).collect();
        assert_eq!((left, sizes), (vec![3.0, 1.0, 2.0, 5.0], vec![4.0, 1.0, 1.0, 1.0]));
    }
}
