//! A scorer with no weights. It looks for what good thumbnails share: structure all over the frame, and range in tone.

use rayon::prelude::*;

use crate::math::normalise;
use crate::scores::Scores;

/// The side of its tiles. Finer detail is texture, which says little about a view.
pub const GEOMETRY_TILE_SIZE: u32 = 56;
const SIDE: usize = GEOMETRY_TILE_SIZE as usize;
/// Cells along a side of the grid that structure should be spread over.
const CELLS: usize = 7;
const CELL: usize = SIDE / CELLS;

/// A pixel starts to count as an edge at this difference from a neighbour, and counts in full at [`EDGE_RAMP`] more.
const EDGE_THRESHOLD: f32 = 0.02;
const EDGE_RAMP: f32 = 0.08;
/// A cell gains nothing from a larger share of edge pixels.
const MAX_EDGE_DENSITY: f32 = 0.6;
/// How fast a cell's weight falls with its squared distance from the centre, in tile widths.
const CENTRE_BIAS: f32 = 1.6;
/// A tile gains nothing from a colour histogram with more entropy.
const MAX_ENTROPY_BITS: f32 = 6.0;

/// Scores the tiles at `indices`, laid out as for [`crate::CpuScorer::score`], each [`GEOMETRY_TILE_SIZE`] pixels a
/// side. An embedding holds the cells' colours, less their mean.
///
/// # Panics
/// If an index lies beyond `tiles`.
pub fn score_geometry(tiles: &[u8], indices: &[u32]) -> Scores {
    let pixels = |index: u32| &tiles.as_chunks().0[index as usize * SIDE * SIDE..][..SIDE * SIDE];
    let (scores, embeddings): (Vec<f32>, Vec<Vec<f32>>) =
        indices.par_iter().map(|&index| score_tile(pixels(index))).unzip();
    Scores { scores, embeddings: embeddings.concat(), dimension: 3 * CELLS * CELLS }
}

/// The score and the embedding.
fn score_tile(pixels: &[[u8; 4]]) -> (f32, Vec<f32>) {
    let TileStatistics { edge_density, color_sums, histogram } = TileStatistics::measure(pixels);
    // Busy textures have edges too, but few colours.
    let score = (structure(&edge_density) * variety(&histogram)).sqrt().min(1.0);
    (score, embedding(color_sums))
}

struct TileStatistics {
    /// For each cell, the share of its pixels that lie on an edge.
    edge_density: [f32; CELLS * CELLS],
    /// Red, green and blue for each cell.
    color_sums: Vec<f32>,
    /// Pixels by colour, with eight bins along each channel.
    histogram: [u16; 8 * 8 * 8],
}

impl TileStatistics {
    fn measure(pixels: &[[u8; 4]]) -> Self {
        let color = |x: usize, y: usize| [0, 1, 2].map(|c| f32::from(pixels[y * SIDE + x][c]) / 255.0);
        let difference = |a: [f32; 3], b: [f32; 3]| (0..3).map(|c| (a[c] - b[c]).abs()).fold(0.0, f32::max);

        let mut edge_density = [0.0; _];
        let mut color_sums = vec![0.0; 3 * CELLS * CELLS];
        let mut histogram = [0; _];
        for (x, y) in (0..SIDE * SIDE).map(|i| (i % SIDE, i / SIDE)) {
            let here = color(x, y);
            let cell = y / CELL * CELLS + x / CELL;

            let left = color(x.saturating_sub(1), y);
            let above = color(x, y.saturating_sub(1));
            let gradient = difference(here, left).max(difference(here, above));
            edge_density[cell] += ((gradient - EDGE_THRESHOLD) / EDGE_RAMP).clamp(0.0, 1.0) / (CELL * CELL) as f32;

            (0..3).for_each(|c| color_sums[3 * cell + c] += here[c]);
            let bin = (0..3).fold(0, |bin, c| bin * 8 + usize::from(pixels[y * SIDE + x][c] / 32));
            histogram[bin] += 1;
        }
        Self { edge_density, color_sums, histogram }
    }
}

/// How fully edges cover the frame, from 0 to 1. The root rewards a little structure everywhere over a lot in one
/// corner. The middle counts most.
fn structure(edge_density: &[f32]) -> f32 {
    let weight = |cell: usize| {
        let [x, y] = [cell % CELLS, cell / CELLS].map(|i| (i as f32 + 0.5) / CELLS as f32 - 0.5);
        1.0 - CENTRE_BIAS * (x * x + y * y)
    };
    let weighted = |(cell, density): (usize, &f32)| weight(cell) * density.min(MAX_EDGE_DENSITY).sqrt();
    let total: f32 = edge_density.iter().enumerate().map(weighted).sum();
    let max_total = (0..edge_density.len()).map(weight).sum::<f32>() * MAX_EDGE_DENSITY.sqrt();
    total / max_total
}

/// The entropy of the colours, from 0 to 1.
fn variety(histogram: &[u16]) -> f32 {
    let shares = histogram.iter().filter(|&&count| count > 0).map(|&count| f32::from(count) / (SIDE * SIDE) as f32);
    let entropy: f32 = shares.map(|share| -share * share.log2()).sum();
    (entropy / MAX_ENTROPY_BITS).clamp(0.0, 1.0)
}

/// The cells' colours less their mean, at unit length.
fn embedding(mut colors: Vec<f32>) -> Vec<f32> {
    for channel in 0..3 {
        let mean = colors[channel..].iter().step_by(3).sum::<f32>() / (CELLS * CELLS) as f32;
        colors[channel..].iter_mut().step_by(3).for_each(|value| *value -= mean);
    }
    normalise(&mut colors);
    colors
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(pixel: impl Fn(usize, usize) -> [usize; 3]) -> f32 {
        let opaque = |[r, g, b]: [usize; 3]| [r as u8, g as u8, b as u8, 255];
        let tile: Vec<u8> = (0..SIDE * SIDE).flat_map(|i| opaque(pixel(i % SIDE, i / SIDE))).collect();
        score_geometry(&tile, &[0]).scores[0]
    }

    #[test]
    fn a_full_and_varied_frame_beats_a_corner_a_busy_texture_and_a_wall() {
        let blocks = |x: usize, y: usize| [x / 5 * 97, y / 4 * 59, (x / 5 + y / 4) * 41];
        let full = score(blocks);
        let corner = score(|x, y| if x.max(y) < 20 { blocks(x, y) } else { [150; 3] });
        let texture = score(|x, y| [100 + (x + y) % 2 * 60; 3]);
        let wall = score(|_, _| [150; 3]);
        assert!(full > 0.8 && corner < 0.5 && texture < 0.5 && wall == 0.0, "{full} {corner} {texture} {wall}");
    }
}
