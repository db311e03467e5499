//! Decides from a tile's statistics whether the scorer should see it.

use glam::{DVec3, Vec3, Vec4};

use crate::renderer::Statistics;

// A view of a world is poor if any of its statistics is past these. Each is a share of the tile, or of white.
const MIN_COVERAGE: f32 = 0.1;
const MAX_NEAR: f32 = 0.2;
const MIN_DETAIL: f32 = 0.06;
const MIN_CONTRAST: f32 = 0.025;
const MIN_BRIGHTNESS: f32 = 0.05;
/// A view that a capture covers less shows its edge. It is from outside, and poor, if it also has more smears than this.
const MIN_COVERAGE_WITHIN: f32 = 0.98;
const MAX_SMEARED_OUTSIDE: f32 = 0.08;
/// The detail and the contrast from which a tile's prior is 1.
const FULL_DETAIL: f32 = 0.5;
const FULL_CONTRAST: f32 = 0.15;

/// Which tiles are dropped unscored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TileFilter {
    /// None, as the baselines require.
    AcceptAll,
    /// Those that show nothing.
    RejectBlank,
    /// Those that cannot be a good picture of a world.
    RejectPoor,
    /// Those too that show a capture of Gaussian splats from where it was not taken.
    RejectPoorOrSmeared,
}

/// Whether a tile shows none of the scene.
pub fn is_blank(tile: &Statistics) -> bool {
    tile.coverage == 0.0
}

/// How soon the view of a small tile is worth scoring, from 0 for never to 1.
pub fn tile_prior(tile: &Statistics, filter: TileFilter) -> f64 {
    let prior = (tile.detail / FULL_DETAIL).min(1.0) * (tile.contrast / FULL_CONTRAST).min(1.0).sqrt();
    if filter.accepts(tile) { prior.into() } else { 0.0 }
}

/// The statistics that post-processing takes from colour alone, for a square of RGBA8 that another renderer drew. Depth
/// is unknown, so any tile that is not one colour counts as covered.
pub fn measure(tile: &[u8]) -> Statistics {
    const CELLS: usize = Statistics::GRID as usize;
    // As in statistics.comp.
    const VISIBLE_CHANGE: f32 = 0.04;
    let pixels = tile.as_chunks::<4>().0;
    let side = (tile.len() / 4).isqrt();
    let color = |x: usize, y: usize| {
        let [x, y] = [x, y].map(|cell| (cell * 2 + 1) * side / (CELLS * 2));
        Vec4::from(pixels[y * side + x].map(f32::from)).truncate() / 255.0
    };
    let cell = |i: usize| {
        let (x, y) = (i % CELLS, i / CELLS);
        let here = color(x, y);
        let change = (here - color(x.max(1) - 1, y)).abs().max((here - color(x, y.max(1) - 1)).abs());
        let luma = here.dot(Vec3::new(0.2126, 0.7152, 0.0722));
        Vec3::new(f32::from(change.max_element() > VISIBLE_CHANGE), luma, luma * luma).as_dvec3()
    };
    let [detail, mean, square] = ((0..CELLS * CELLS).map(cell).sum::<DVec3>() / (CELLS * CELLS) as f64).to_array();
    Statistics {
        coverage: f32::from(pixels.iter().any(|pixel| pixel[..3] != pixels[0][..3])),
        detail: detail as f32,
        brightness: mean as f32,
        contrast: (square - mean * mean).max(0.0).sqrt() as f32,
        ..Statistics::default()
    }
}

impl TileFilter {
    pub fn accepts(self, tile: &Statistics) -> bool {
        match self {
            Self::AcceptAll => true,
            Self::RejectBlank => !is_blank(tile),
            Self::RejectPoorOrSmeared => {
                Self::RejectPoor.accepts(tile)
                    && (tile.coverage >= MIN_COVERAGE_WITHIN || tile.near <= MAX_SMEARED_OUTSIDE)
            }
            Self::RejectPoor => {
                tile.coverage >= MIN_COVERAGE
                    && tile.near <= MAX_NEAR
                    && tile.detail >= MIN_DETAIL
                    && tile.contrast >= MIN_CONTRAST
                    && tile.brightness >= MIN_BRIGHTNESS
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smears_count_for_more_in_a_view_that_shows_a_captures_edge() {
        let tile = |coverage, near| Statistics {
            coverage,
            near,
            detail: 0.5,
            contrast: 0.2,
            brightness: 0.5,
            ..Statistics::default()
        };
        let tiles = [tile(1.0, 0.15), tile(0.8, 0.15), tile(0.8, 0.02)];
        assert_eq!(tiles.map(|tile| TileFilter::RejectPoorOrSmeared.accepts(&tile)), [true, false, true]);
        assert!(tiles.iter().all(|tile| TileFilter::RejectPoor.accepts(tile)));
    }
}
