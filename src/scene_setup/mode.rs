//! Worlds and objects.

use serde::{Deserialize, Serialize};

use super::shape_features;
use crate::inference::{Prompts, Subject};
use crate::scene::{FileFormat, RayQuery, Scene};
use crate::search::SceneShape;

/// Whether a scene is a place or a thing. That decides its light, its prompts and its search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Searched from inside and outside, under a sky.
    World,
    /// Shown whole, in a studio.
    Object,
}

impl Mode {
    /// The likelier one for a scene that is to be drawn and not searched. A file's shape, units and format decide. A
    /// scene from memory has no format and is mostly a level, so rays alone do. [`crate::understand`] knows better.
    pub fn likeliest(scene: &Scene) -> Self {
        match scene.contents().format {
            None => Self::of(scene),
            Some(_) if let Some(promised) = Self::promised_by(scene) => promised,
            Some(_) if shape_features::world_odds(scene) > 0.0 => Self::World,
            Some(_) => Self::Object,
        }
    }

    /// What is printed or machined is an object, however much a circuit board may look like a town.
    pub(crate) fn promised_by(scene: &Scene) -> Option<Self> {
        matches!(scene.contents().format, Some(FileFormat::ThreeMf | FileFormat::Step)).then_some(Self::Object)
    }

    /// Judges a scene by rays alone, which take a mug for an arena. One of which only the bounds are known is a world.
    pub fn of(scene: &dyn RayQuery) -> Self {
        let _span = tracing::info_span!("world or object").entered();
        if scene.has_bounds_only() || SceneShape::new(scene).is_world() { Self::World } else { Self::Object }
    }

    /// `prompts`, with this mode's defaults behind them.
    pub fn prompts(self, prompts: &Prompts) -> Prompts {
        Prompts { subject: if self == Self::World { Subject::World } else { Subject::Object }, ..prompts.clone() }
    }
}
