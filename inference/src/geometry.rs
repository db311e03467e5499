//! A scorer with no weights. It looks for what good thumbnails share: structure all over the frame, and range in tone.

use rayon::prelude::*;

use crate::readout::Scores;

/// The side of its tiles. Finer detail is texture, which says little about a view.
pub const GEOMETRY_TILE: u32 = 56;
const SIDE: usize = GEOMETRY_TILE as usize;
/// Cells along a side of the grid that structure should be spread over.
const CELLS: usize = 7;
const CELL: usize = SIDE / CELLS;

/// Scores the tiles at `indices`, laid out as for [`crate::CpuScorer::score`], each [`GEOMETRY_TILE`] pixels a side.
/// An embedding holds the cells' colours, less their mean.
///
/// # Panics
/// If an index lies beyond `tiles`.
pub fn score_geometry(tiles: &[u8], indices: &[u32]) -> Scores {
    let tile = |&index: &u32| judge(&tiles.as_chunks().0[index as usize * SIDE * SIDE..][..SIDE * SIDE]);
    let (scores, embeddings): (Vec<f32>, Vec<Vec<f32>>) = indices.par_iter().map(tile).unzip();
    Scores { scores, embeddings: embeddings.concat(), dimension: 3 * CELLS * CELLS }
}

fn judge(pixels: &[[u8; 4]]) -> (f32, Vec<f32>) {
    let color = |x: usize, y: usize| [0, 1, 2].map(|c| f32::from(pixels[y * SIDE + x][c]) / 255.0);
    let gap = |a: [f32; 3], b: [f32; 3]| (0..3).map(|c| (a[c] - b[c]).abs()).fold(0.0, f32::max);
    let mut edges = [0.0_f32; CELLS * CELLS];
    let mut colors = vec![0.0; 3 * CELLS * CELLS];
    let mut histogram = [0_u16; 512];
    for (x, y) in (0..SIDE * SIDE).map(|i| (i % SIDE, i / SIDE)) {
        let here = color(x, y);
        let cell = y / CELL * CELLS + x / CELL;
        let change = gap(here, color(x.max(1) - 1, y)).max(gap(here, color(x, y.max(1) - 1)));
        edges[cell] += ((change - 0.02) / 0.08).clamp(0.0, 1.0) / (CELL * CELL) as f32;
        (0..3).for_each(|c| colors[3 * cell + c] += here[c]);
        histogram[(0..3).fold(0, |bin, c| bin * 8 + usize::from(pixels[y * SIDE + x][c] / 32))] += 1;
    }

    // The root rewards a little structure everywhere over a lot in one corner. The middle counts most.
    let weight = |cell: usize| {
        let [x, y] = [cell % CELLS, cell / CELLS].map(|i| (i as f32 + 0.5) / CELLS as f32 - 0.5);
        1.0 - 1.6 * (x * x + y * y)
    };
    let structure = edges.iter().enumerate().map(|(cell, edges)| weight(cell) * edges.min(0.6).sqrt()).sum::<f32>()
        / ((0..edges.len()).map(weight).sum::<f32>() * 0.6_f32.sqrt());
    // Busy textures have edges too, but few colours.
    let shares = histogram.iter().filter(|&&count| count > 0).map(|&count| f32::from(count) / pixels.len() as f32);
    let variety = (shares.map(|share| -share * share.log2()).sum::<f32>() / 6.0).clamp(0.0, 1.0);

    for c in 0..3 {
        let mean = colors[c..].iter().step_by(3).sum::<f32>() / edges.len() as f32;
        colors[c..].iter_mut().step_by(3).for_each(|value| *value -= mean);
    }
    crate::model::normalise(&mut colors);
    ((structure * variety).sqrt().min(1.0), colors)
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
