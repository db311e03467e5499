//! What both sides must agree on, as hashes.

use belvedere_scene::{Scene, visibility};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// A scene and its look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub(crate) scene: u128,
    pub(crate) look: u128,
}

impl Identity {
    /// `look` is any description of how the scene is lit. Instances that are [`visibility::MOVING`] do not count.
    pub fn new(scene: &Scene, look: &[u8]) -> Self {
        let (mut hash, geometry) = (Xxh3::new(), scene.geometry());
        hash.update(bytemuck::cast_slice(&geometry.positions));
        hash.update(bytemuck::cast_slice(&geometry.uvs));
        hash.update(bytemuck::cast_slice(&geometry.colors));
        for mesh in &geometry.meshes {
            hash.update(bytemuck::cast_slice(geometry.mesh_indices(mesh)));
            hash.update(&mesh.material.to_le_bytes());
        }
        for instance in scene.instances().iter().filter(|instance| instance.mask & visibility::MOVING == 0) {
            hash.update(&instance.mesh.to_le_bytes());
            hash.update(&[instance.mask]);
            hash.update(bytemuck::cast_slice(&instance.transform.to_cols_array().map(|number| number as f32)));
        }
        scene.textures().iter().for_each(|texture| hash.update(texture.levels[0].as_flattened()));
        let subject = [scene.subject().min, scene.subject().max].map(|corner| corner.as_vec3());
        hash.update(format!("{subject:?} {:?}", scene.materials()).as_bytes());
        Self { scene: hash.digest128(), look: xxh3_128(look) }
    }
}
