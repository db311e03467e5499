//! Decides from a tile's statistics whether the scorer should see it.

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
