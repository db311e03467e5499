//! The side that an object faces.

use serde::{Deserialize, Serialize};

use crate::scene::Scene;

/// The side that an object faces, by the axes of its cameras. The studio is turned to light it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum Front {
    #[default]
    Z,
    X,
    #[serde(rename = "-z")]
    NegativeZ,
    #[serde(rename = "-x")]
    NegativeX,
}

impl Front {
    /// Every side, each a quarter turn from the one before it.
    pub const ALL: [Self; 4] = [Self::Z, Self::X, Self::NegativeZ, Self::NegativeX];

    /// That which the format of a `scene` promises, if any.
    pub(crate) fn promised_by(scene: &Scene) -> Option<Self> {
        scene.authored().faces_forward.then_some(Self::Z)
    }

    /// Its name in shots.json.
    pub fn name(self) -> &'static str {
        ["z", "x", "-z", "-x"][self as usize]
    }

    /// In degrees from +Z towards +X.
    pub fn yaw(self) -> f64 {
        90.0 * f64::from(self as u8)
    }
}

/// The probability that each side of [`Front::ALL`] is the front.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrontChances(pub [f64; 4]);

impl FrontChances {
    /// The side with the greatest.
    pub fn likeliest(self) -> Front {
        Front::ALL.into_iter().max_by(|&a, &b| self.0[a as usize].total_cmp(&self.0[b as usize])).unwrap_or_default()
    }
}

impl From<Front> for FrontChances {
    fn from(certain: Front) -> Self {
        Self(Front::ALL.map(|side| f64::from(side == certain)))
    }
}
