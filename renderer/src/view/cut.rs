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
pub(crate) enum Containment {
    Outside,
    /// Its parts must be tested.
    Partial,
    Inside,
}

impl Cut {
    /// What moves cannot be in a panorama, and nor can glass, since a panorama has one depth in each direction.
    pub fn is_always_near(mask: u8, material: &Material) -> bool {
        mask & visibility::MOVING != 0 || material.is_see_through()
    }

    pub(crate) fn containment(&self, bounds: Bounds) -> Containment {
        let (zone, inside, outside) = match *self {
            Self::Whole => return Containment::Inside,
            // The margin keeps rounding from dropping a cluster on both sides.
            Self::Near(zone) => (zone.grown(zone.radius() * 1e-4), Containment::Inside, Containment::Outside),
            Self::Far(zone) => (zone, Containment::Outside, Containment::Inside),
        };
        match zone.intersection(bounds) {
            shared if shared.is_empty() => outside,
            shared if shared == bounds => inside,
            _ => Containment::Partial,
        }
    }
}
