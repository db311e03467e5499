//! Worlds and objects.

use serde::{Deserialize, Serialize};

use crate::inference::{Prompts, Subject};
use crate::scene::RayQuery;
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
    /// Judges a scene by rays alone, which take a mug for an arena; [`crate::understand`] knows better. One of which only the bounds are known is a world.
    pub fn of(scene: &dyn RayQuery) -> Self {
        let _span = tracing::info_span!("world or object").entered();
        if scene.has_bounds_only() || SceneShape::new(scene).is_world() { Self::World } else { Self::Object }
    }

    /// `prompts`, with this mode's defaults behind them.
    pub fn prompts(self, prompts: &Prompts) -> Prompts {
        Prompts { subject: if self == Self::World { Subject::World } else { Subject::Object }, ..prompts.clone() }
    }
}
