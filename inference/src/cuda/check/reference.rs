//! The plain formula of each kernel, in f32 on the host.

use crate::cuda::ops::{Epilogue, HEAD_WIDTH};
use crate::math::dot;
use crate::model::{Norm, Patches, PixelTransform};

/// One row of normalised values a patch, after a row of zeros for any class token.
pub fn patches(patches: Patches, transform: PixelTransform, tile: &[u8]) -> Vec<f32> {
    let Patches { size, per_side, class_tokens, .. } = patches;
    let mut out = vec![0.0; class_tokens * patches.values()];
    for i in 0..per_side * per_side * patches.values() {
        let patch = i / patches.values();
        let channel = i / (size * size) % 3;
        let x = patch % per_side * size + i % size;
        let y = patch / per_side * size + i / size % size;
        let level = tile[4 * (y * size * per_side + x) + channel];
        out.push(f32::from(level) * transform.scale[channel] + transform.offset[channel]);
    }
    out
}

pub fn layer_norm(norm: &Norm, input: &[f32]) -> Vec<f32> {
    let width = norm.gain.len();
    let mut out = Vec::new();
    for row in input.chunks(width) {
        let mean = row.iter().sum::<f32>() / width as f32;
        let deviation = (row.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / width as f32 + norm.epsilon).sqrt();
        out.extend((0..width).map(|i| (row[i] - mean) / deviation * norm.gain[i] + norm.bias[i]));
    }
    out
}

/// For one tile. Each row of `context` has a token's keys and then its values, and counts as often as `sizes` says.
pub fn attention(width: usize, queries: &[f32], context: &[f32], sizes: &[f32]) -> Vec<f32> {
    let root_width = (HEAD_WIDTH as f32).sqrt();
    let rows = || context.chunks(2 * width);
    let mut out = Vec::new();
    for (index, query) in queries.chunks(HEAD_WIDTH).enumerate() {
        let head = index * HEAD_WIDTH % width;
        let weight = |(row, size): (&[f32], &f32)| size * (dot(query, &row[head..][..HEAD_WIDTH]) / root_width).exp();
        let weights: Vec<f32> = rows().zip(sizes).map(weight).collect();
        let total: f32 = weights.iter().sum();
        let mean = |i: usize| rows().zip(&weights).map(|(row, w)| row[width + head + i] * w / total).sum::<f32>();
        out.extend((0..HEAD_WIDTH).map(mean));
    }
    out
}

#[derive(Default)]
pub struct Merged {
    pub tokens: Vec<f32>,
    pub sizes: Vec<f32>,
}

/// Appends the weighted mean of each cluster of one tile's tokens. `roots` names the first token of each one's cluster.
pub fn merge(tokens: &[f32], sizes: &[f32], roots: &[usize], out: &mut Merged) {
    let count = roots.len();
    let width = tokens.len() / count;
    for root in (0..count).filter(|&token| roots[token] == token) {
        let members = || (0..count).filter(|&token| roots[token] == root);
        let total: f32 = members().map(|token| sizes[token]).sum();
        let mean = |i: usize| members().map(|token| tokens[token * width + i] * sizes[token] / total).sum::<f32>();
        out.tokens.extend((0..width).map(mean));
        out.sizes.push(total);
    }
}

/// `x` times the normal distribution's integral up to `x`, by the midpoint rule.
pub fn gelu_erf(x: f32) -> f32 {
    const STEPS: usize = 200;
    let density = |x: f32| (-0.5 * x * x).exp() / std::f32::consts::TAU.sqrt();
    let sum: f32 = (0..STEPS).map(|i| density((i as f32 + 0.5) / STEPS as f32 * x)).sum();
    x * (0.5 + sum * x / STEPS as f32)
}

/// `residual` is what the output held before.
pub fn gemm(matrix: &[f32], bias: &[f32], input: &[f32], residual: &[f32], epilogue: Epilogue) -> Vec<f32> {
    let inputs = matrix.len() / bias.len();
    let sums = input
        .chunks(inputs)
        .flat_map(|row| matrix.chunks(inputs).zip(bias).map(|(weights, bias)| dot(weights, row) + bias));
    let finish = |(x, before): (f32, &f32)| match epilogue {
        Epilogue::Store => x,
        Epilogue::Add => x + before,
        Epilogue::TanhGelu => 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh()),
    };
    sums.zip(residual).map(finish).collect()
}
