//! What both sides must agree on, as hashes.

use belvedere_scene::{Scene, visibility};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

/// A scene and its look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub(crate) scene: u128,
    pub(crate) look: u128,
}

impl Identity {
    /// `source` stands for what the scene was made from, such as a hash of its files, and `look` for how it is lit.
    /// Of the scene itself only counts are compared, since two machines may round its numbers differently. Instances
    /// that are [`visibility::MOVING`] do not count.
    pub fn new(scene: &Scene, source: &[u8], look: &[u8]) -> Self {
        let fixed = scene.instances().iter().filter(|instance| instance.mask & visibility::MOVING == 0);
        let counts =
            fixed.flat_map(|instance| scene.geometry().meshes[instance.mesh as usize].index_count.to_le_bytes());
        Self { scene: xxh3_128(&Vec::from_iter(counts.chain(source.iter().copied()))), look: xxh3_128(look) }
    }
}
