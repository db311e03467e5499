//! The table from which paths choose directions of the environment.

use std::f32::consts::TAU;

use belvedere_shaders::constants::SKY_ROWS;
use glam::Vec3;

use crate::Panorama;
use crate::lighting::color::luminance;

const ROWS: usize = SKY_ROWS as usize;
const COLUMNS: usize = 2 * ROWS;
/// An environment is sampled if more than this share of its light rises above its mean.
const UNEVEN_SHARE: f32 = 0.2;

/// For each cell, in rows of equal area from the top, the chance that it or an earlier one is chosen. `None` for an even
/// environment, which paths find well enough by themselves.
///
/// Only what rises above the mean is chosen, since they find the rest too (Karlík and others, "MIS compensation", 2019).
pub fn sky_cells(panorama: &Panorama) -> Option<Vec<f32>> {
    let blurred = panorama.reduced(COLUMNS);
    let level = |cell: usize| {
        let height = 1.0 - 2.0 * ((cell / COLUMNS) as f32 + 0.5) / ROWS as f32;
        let (sin, cos) = ((((cell % COLUMNS) as f32 + 0.5) / COLUMNS as f32 - 0.5) * TAU).sin_cos();
        let across = (1.0 - height * height).sqrt();
        luminance(blurred.sample(Vec3::new(across * cos, height, across * sin)))
    };
    let mut cells = Vec::from_iter((0..ROWS * COLUMNS).map(level));
    let total: f32 = cells.iter().sum();
    let mean = total / cells.len() as f32;
    let mut excess = 0.0;
    for cell in &mut cells {
        excess += (*cell - mean).max(0.0);
        *cell = excess;
    }
    (excess > UNEVEN_SHARE * total).then(|| cells.into_iter().map(|sum| sum / excess).collect())
}
