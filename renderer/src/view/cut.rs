//! Split rendering: shares a scene's clusters out between two renderers, by a box round the viewer.

use belvedere_scene::{Bounds, Material, visibility};

/// The part of a scene that a view draws. The two sides of one box draw every cluster between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// Everything.
    Whole,
    /// The clusters that touch the box, and all that [`Cut::is_always_near`].
    Near(Bounds),
    /// The rest.
    Far(Bounds),
}

/// How much of what lies in a box is on a cut's side.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Share {
    None,
    /// Its parts must be tested.
    Some,
    All,
}

impl Cut {
    /// What moves cannot be in a panorama, and nor can glass, since a panorama has one depth in each direction.
    pub fn is_always_near(mask: u8, material: &Material) -> bool {
        mask & visibility::MOVING != 0 || material.is_see_through()
    }

    pub(crate) fn share(&self, bounds: Bounds) -> Share {
        let (zone, inside, outside) = match *self {
            Self::Whole => return Share::All,
            // The margin keeps rounding from dropping a cluster on both sides.
            Self::Near(zone) => (zone.grown(zone.radius() * 1e-4), Share::All, Share::None),
            Self::Far(zone) => (zone, Share::None, Share::All),
        };
        match zone.intersection(bounds) {
            shared if shared.is_empty() => outside,
            shared if shared == bounds => inside,
            _ => Share::Some,
        }
    }
}
