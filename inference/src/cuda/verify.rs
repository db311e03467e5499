//! Compares a GPU's scores with the CPU's, so that a path that is wrong on some GPU is found before it chooses
//! pictures.

use std::sync::Arc;

use super::model::Arithmetic;
use super::scorer::CudaScorer;
use crate::cpu::InstructionSet;
use crate::cpu_scorer::{CpuScorer, Precision};
use crate::error::Result;
use crate::hub::ModelFiles;
use crate::model::Model;
use crate::prompts::Prompts;
use crate::readout::ReadoutCache;
use crate::scores::Scores;

const TILES: usize = 4;

/// The error allowed in an exact score. An approximate one is checked by its embedding alone: the same kernel reads
/// both out, and a steep trained head would amplify a small error.
const SCORE_TOLERANCE: f32 = 0.02;
/// The error allowed in an embedding, as a share of the mean distance between different tiles' embeddings, which makes
/// it hold for any model. The default one is off by 0.002 in f16, and by up to 0.2 in FP8 with merged tokens.
const EXACT_TOLERANCE: f32 = 0.05;
const APPROXIMATE_TOLERANCE: f32 = 0.5;
/// A lower bound on that distance, for a model to which all tiles look alike.
const MIN_SPREAD: f32 = 0.2;

/// A few tiles, and their results on the CPU in f32.
pub struct Reference {
    tiles: Vec<u8>,
    expected: Scores,
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
}

impl Reference {
    pub fn new(files: &ModelFiles, model: &Model, readouts: Arc<ReadoutCache>, prompts: &Prompts) -> Result<Self> {
        let cpu = CpuScorer::load(files, model, readouts, prompts, Precision::F32, InstructionSet::best())?;
        let side = cpu.tile_size();
        let position = |pixel: u32| [pixel % side, pixel / side].map(|step| (step as f32 + 0.5) / side as f32);
        let tiles: Vec<u8> = (0..TILES)
            .flat_map(|tile| (0..side * side).flat_map(move |pixel| test_pixel(tile, position(pixel))))
            .collect();
        Ok(Self { expected: cpu.score(&tiles, &Self::indices(), true), tiles })
    }

    fn indices() -> [u32; TILES] {
        std::array::from_fn(|tile| tile as u32)
    }

    /// What is wrong with the GPU's results, if anything is. The tiles fill two whole passes, since cuBLASLt chooses
    /// its kernels by the size, and only the second pass runs as a graph.
    pub fn disagreement(&self, scorer: &mut CudaScorer, arithmetic: Arithmetic) -> Result<Option<String>> {
        let indices: Vec<u32> =
            Self::indices().into_iter().cycle().take((2 * scorer.max_pass_size()).max(TILES)).collect();
        scorer.submit_pixels(&self.tiles, &indices, arithmetic)?;
        let found = scorer.collect()?.scores;

        let expected = &self.expected;
        let distances =
            (0..TILES).map(|tile| distance(expected.embedding(tile), expected.embedding((tile + 1) % TILES)));
        let spread = (distances.sum::<f32>() / TILES as f32).max(MIN_SPREAD);

        Ok((0..indices.len()).find_map(|row| {
            let tile = row % TILES;
            let gpu_score = found.scores[row];
            let cpu_score = expected.scores[tile];
            let error = distance(found.embedding(row), expected.embedding(tile)) / spread;
            if row < TILES {
                tracing::info!("tile {tile} in {arithmetic:?} arithmetic: {gpu_score} for {cpu_score}, error {error}");
            }

            let agrees = match arithmetic {
                Arithmetic::Exact => (gpu_score - cpu_score).abs() <= SCORE_TOLERANCE && error <= EXACT_TOLERANCE,
                Arithmetic::Approximate => error <= APPROXIMATE_TOLERANCE,
            };
            let percent = 100.0 * error;
            (!agrees).then(|| {
                format!("a tile scored {gpu_score:.3} for {cpu_score:.3}, and its embedding is {percent:.0}% off")
            })
        }))
    }
}

/// Simple scenes with sky, ground and edges, as real tiles have: hills, a street, a room and a ball.
fn test_pixel(tile: usize, [x, y]: [f32; 2]) -> [u8; 4] {
    let sky = [0.45 + 0.5 * y, 0.65 + 0.35 * y, 0.95];
    let is_odd = |value: f32| (value.floor() as i32) % 2 != 0;
    let floor = |light: [f32; 3], dark| {
        if is_odd((x - 0.5) / (y - 0.45) * 3.0) == is_odd(1.5 / (y - 0.45)) { light } else { dark }
    };
    let color = match tile {
        0 if y > 0.7 + 0.05 * (9.0 * x).cos() => [0.3 + 0.1 * (90.0 * x * y).sin(), 0.55, 0.2],
        0 if y > 0.3 + 0.4 * ((3.0 * x).fract() - 0.5).abs() => [0.45 - 0.3 * (3.0 * x).fract(), 0.4, 0.45],
        0 => sky,
        1 if y > 0.8 => [0.25; 3],
        1 if y > 0.15 + 0.4 * ((6.0 * x).floor() * 0.618).fract() => match is_odd(36.0 * x) && is_odd(30.0 * y) {
            true => [1.0, 0.9, 0.5],
            false => [0.4 + 0.07 * (6.0 * x).floor(), 0.3, 0.3],
        },
        1 => sky,
        2 if y > 0.6 => floor([0.85, 0.8, 0.7], [0.35, 0.2, 0.1]),
        2 if (x - 0.3).abs() < 0.1 && y > 0.2 => [0.45, 0.25, 0.1],
        2 => [0.9 - 0.3 * x, 0.8 - 0.3 * x, 0.6],
        _ if (x - 0.5).hypot(y - 0.5) < 0.3 => [1.0 - 1.5 * (x - 0.4).hypot(y - 0.35), 0.15, 0.1],
        _ => [0.85 - 0.2 * y; 3],
    };
    let [red, green, blue] = color.map(|channel| (channel * 255.0) as u8);
    [red, green, blue, u8::MAX]
}
