//! The tiles of a panorama: six faces of a cube, each a pyramid. far.frag has the same faces.

use belvedere_scene::Camera;
use belvedere_shaders::constants::{FAR_PAGES, FAR_TILE};
use glam::{DMat3, DVec2, DVec3};

use crate::{CropWindow, RenderSpace, View};

const FACES: [DVec3; 6] = [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::Z, DVec3::NEG_Z];

fn basis(face: usize) -> DMat3 {
    Camera::looking_at(DVec3::ZERO, FACES[face], 90.0).basis()
}

/// The place of one tile in a panorama.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CubeTile {
    /// A face has two to the power of this many tiles along a side.
    pub level: u8,
    /// Towards +X, -X, +Y, -Y, +Z or -Z.
    pub face: u8,
    /// From the left.
    pub x: u8,
    /// From the top.
    pub y: u8,
}

impl CubeTile {
    /// Texels along a tile's side.
    pub const SIDE: u32 = FAR_TILE;
    /// The level at which a face has 8,192 texels a side.
    pub const FINEST: u8 = FAR_PAGES.ilog2() as u8;

    /// The one of `level` that lies in `direction` from the centre.
    pub fn toward(direction: DVec3, level: u8) -> Self {
        let axis = direction.abs().max_position();
        let face = 2 * axis + usize::from(direction[axis] < 0.0);
        let local = basis(face).transpose() * direction;
        let place = DVec2::new(local.x, -local.y) / -local.z * 0.5 + 0.5;
        let count = 1 << level;
        let [x, y] = place.to_array().map(|share| ((share * f64::from(count)) as u8).min(count - 1));
        Self { level, face: face as u8, x, y }
    }

    /// Whether a panorama has it.
    pub fn exists(self) -> bool {
        self.face < 6 && self.level <= Self::FINEST && self.x.max(self.y) < 1 << self.level
    }

    /// The one that is the whole of a `face`.
    pub fn whole(face: u8) -> Self {
        Self { level: 0, face, x: 0, y: 0 }
    }

    /// The unit direction of its middle.
    pub fn direction(self) -> DVec3 {
        let place = (DVec2::new(self.x.into(), self.y.into()) + 0.5) / f64::from(1 << self.level) * 2.0 - 1.0;
        basis(self.face.into()) * DVec3::new(place.x, -place.y, -1.0).normalize()
    }

    /// Its view from `center`. The outer texels lie on its edges, so that filtering shows no seam between tiles.
    pub fn view(self, space: RenderSpace, center: DVec3) -> View {
        let side = 1.0 / f64::from(1 << self.level);
        let texel = side / f64::from(Self::SIDE - 1);
        let offset = DVec2::new(self.x.into(), self.y.into()) * side - texel / 2.0;
        let camera = Camera::looking_at(center, center + FACES[usize::from(self.face)] * space.unit, 90.0);
        View::perspective(space, &camera, 1.0, CropWindow { offset, size: DVec2::splat(side + texel) })
    }
}
