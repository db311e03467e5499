//! Decides from a tile's statistics whether the scorer should see it.

use glam::{DVec3, Vec3, Vec4};

use crate::renderer::Statistics;

/// How strict the gate is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    /// Everything is scored, as the baselines require.
    Open,
    /// Only tiles that show nothing are dropped.
    Blank,
    /// Tiles that cannot be a good picture of a world are dropped.
    Hopeless,
}

/// Whether a tile shows none of the scene.
pub fn is_blank(tile: &Statistics) -> bool {
    tile.coverage == 0.0
}

/// How soon the view of a small tile is worth scoring, from 0 for never to 1.
pub fn appeal(tile: &Statistics) -> f64 {
    let appeal = (tile.detail / 0.5).min(1.0) * (tile.contrast / 0.15).min(1.0).sqrt();
    if Gate::Hopeless.admits(tile) { appeal.into() } else { 0.0 }
}

/// The statistics that post-processing takes from colour alone, for a square of RGBA8 that another renderer drew. Depth
/// is unknown, so any tile that is not one colour counts as covered.
pub fn measure(tile: &[u8]) -> Statistics {
    const CELLS: usize = 56;
    const VISIBLE: f32 = 0.04;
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
        Vec3::new(f32::from(change.max_element() > VISIBLE), luma, luma * luma).as_dvec3()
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

impl Gate {
    pub fn admits(self, tile: &Statistics) -> bool {
        match self {
            Self::Open => true,
            Self::Blank => !is_blank(tile),
            Self::Hopeless => {
                tile.coverage >= 0.1
                    && tile.near <= 0.2
                    && tile.detail >= 0.06
                    && tile.contrast >= 0.025
                    && tile.brightness >= 0.05
            }
        }
    }
}
