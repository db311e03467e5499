//! Where panoramas can stand: on a grid for each size of cutoff.

use belvedere_renderer::{CubeTile, RenderSpace};
use belvedere_scene::Bounds;
use glam::{DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

/// The class with the smallest radius: 1/512 of the subject's.
pub const SMALLEST_CLASS: u8 = 44;

/// No panorama stands further from the subject than this many of its radii.
const MAX_DISTANCE: f64 = 1000.0;

/// With depth, the grid's vertical spacing over its horizontal one. Ground is seen at a grazing angle, so height
/// changes a view much more than a step along it.
const VERTICAL_SPACING: f64 = 0.2;
/// How far from its centre a panorama is reused, in cells of its grid.
pub const MAX_REUSE_CELLS: f64 = 0.75;
/// The same vertically, for one with depth.
const MAX_VERTICAL_REUSE_CELLS: f64 = 2.0;

/// How the far part of the scene is sent and shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum StreamingMode {
    /// With depth, and reprojected.
    Split,
    /// As Furion and Coterie do it: with no depth, so that a panorama serves only very near its centre.
    Published,
}

/// Names a panorama.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PanoramaId {
    pub mode: StreamingMode,
    /// Its size: see [`radius`].
    pub class: u8,
    /// Points of the grid in the length of a radius.
    pub grid: u16,
    pub cell: [i32; 3],
}

/// Half the side of the cube that is near. Class 0 holds the whole subject, and every four classes halve it.
pub fn radius(space: RenderSpace, class: u8) -> f64 {
    space.unit * (2.0 - f64::from(class) / 4.0).exp2()
}

impl PanoramaId {
    /// The one that serves `position`.
    pub fn at(space: RenderSpace, position: DVec3, mode: StreamingMode, class: u8, grid: u16) -> Self {
        let id = Self { mode, class, grid, cell: [0; 3] };
        let in_cells = (position - space.origin).clamp_length_max(MAX_DISTANCE * space.unit) / id.spacing(space);
        // A centre below the eye would see far ground at a flatter angle, or from beneath.
        let cell =
            if mode == StreamingMode::Split { in_cells.round().with_y(in_cells.y.ceil()) } else { in_cells.round() };
        Self { cell: cell.as_ivec3().into(), ..id }
    }

    pub fn exists(&self) -> bool {
        let space = RenderSpace { origin: DVec3::ZERO, unit: 1.0 };
        self.class <= SMALLEST_CLASS && self.grid > 0 && self.center(space).length() < 2.0 * MAX_DISTANCE
    }

    fn spacing(&self, space: RenderSpace) -> DVec3 {
        let height = if self.mode == StreamingMode::Split { VERTICAL_SPACING } else { 1.0 };
        DVec3::new(1.0, height, 1.0) * self.radius(space) / f64::from(self.grid)
    }

    pub fn radius(&self, space: RenderSpace) -> f64 {
        radius(space, self.class)
    }

    pub fn center(&self, space: RenderSpace) -> DVec3 {
        space.origin + DVec3::from(self.cell.map(f64::from)) * self.spacing(space)
    }

    pub fn cube(&self, space: RenderSpace) -> Bounds {
        Bounds::around(self.center(space), self.radius(space))
    }

    /// How far `position` is from its centre, such that it is close enough up to 1.
    pub fn offset(&self, space: RenderSpace, position: DVec3) -> f64 {
        let cells = (position - self.center(space)) / self.spacing(space);
        let max_vertical = if self.mode == StreamingMode::Split { MAX_VERTICAL_REUSE_CELLS } else { MAX_REUSE_CELLS };
        (cells.xz().length() / MAX_REUSE_CELLS).max(cells.y.abs() / max_vertical)
    }
}

/// Names a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TileId {
    pub panorama: PanoramaId,
    #[serde(with = "CubeTileFields")]
    pub cube_tile: CubeTile,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CubeTile")]
struct CubeTileFields {
    level: u8,
    face: u8,
    x: u8,
    y: u8,
}
