//! What a scene stores: geometry, materials, textures, instances, and the author's lights and cameras.

pub mod authored;
pub mod contents;
pub mod geometry;
pub mod instances;
pub mod material;
pub mod texture;

use std::sync::Arc;

use crate::{Authored, Geometry, Instances, Material, Mesh, Texture};

/// A scene's tables. A clone shares the immutable ones.
#[derive(Clone, Debug)]
pub struct Tables {
    pub geometry: Arc<Geometry>,
    pub materials: Arc<[Material]>,
    pub textures: Arc<[Texture]>,
    pub instances: Instances,
    pub authored: Authored,
}

impl Tables {
    #[inline]
    pub fn mesh_of(&self, instance: usize) -> &Mesh {
        &self.geometry.meshes[self.instances.meshes()[instance] as usize]
    }

    /// Triangles, lines and points at full detail, with every instance counted.
    pub fn primitive_count(&self) -> u64 {
        let meshes = (0..self.instances.len()).map(|instance| self.mesh_of(instance));
        meshes.map(|mesh| u64::from(mesh.primitive_count())).sum()
    }
}
