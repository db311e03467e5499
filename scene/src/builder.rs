//! The one way into a [`Scene`]: every importer feeds this builder, which validates once.

use rayon::prelude::*;

use crate::error::indexed;
use crate::geometry::PreparedMesh;
use crate::{Error, Geometry, Instance, Instances, Material, MeshData, Scene, Texture, Warning, limits};

/// Collects textures, materials, meshes and instances. Each `add_` method returns the index of what it added.
#[derive(Default)]
pub struct SceneBuilder {
    textures: Vec<Texture>,
    materials: Vec<Material>,
    meshes: Vec<MeshData>,
    instances: Instances,
    warnings: Vec<Warning>,
    vertex_count: u64,
    index_count: u64,
    drawn_count: u64,
    invalid_count: usize,
}

impl SceneBuilder {
    /// Adds a texture.
    pub fn add_texture(&mut self, texture: Texture) -> u32 {
        self.textures.push(texture);
        self.textures.len() as u32 - 1
    }

    /// Adds a material whose textures have been added.
    pub fn add_material(&mut self, material: Material) -> Result<u32, Error> {
        for reference in material.textures.iter().flatten() {
            indexed(&self.textures, reference.texture as usize, "texture")?;
        }
        self.materials.push(material);
        Ok(self.materials.len() as u32 - 1)
    }

    /// Adds a mesh whose material has been added. Primitives with a NaN or infinite corner are dropped.
    pub fn add_mesh(&mut self, mut mesh: MeshData) -> Result<u32, Error> {
        indexed(&self.materials, mesh.material as usize, "material")?;
        mesh.validate()?;
        self.invalid_count += mesh.drop_invalid();
        self.vertex_count += mesh.positions.len() as u64;
        self.index_count += mesh.indices.len() as u64;
        limits::VERTICES.check(self.vertex_count)?;
        limits::INDICES.check(self.index_count)?;
        self.meshes.push(mesh);
        Ok(self.meshes.len() as u32 - 1)
    }

    /// Places a mesh that has been added.
    pub fn add_instance(&mut self, instance: Instance) -> Result<u32, Error> {
        let mesh = indexed(&self.meshes, instance.mesh as usize, "mesh")?;
        self.drawn_count += (mesh.indices.len() / mesh.topology.corners()) as u64;
        limits::DRAWN_PRIMITIVES.check(self.drawn_count)?;
        limits::INSTANCES.check(self.instances.len() as u64 + 1)?;
        Ok(self.instances.push(instance))
    }

    /// Records something that was worked round. A repeated warning is kept once.
    pub fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Builds the clusters and the BVH.
    pub fn finish(mut self) -> Result<Scene, Error> {
        if self.invalid_count > 0 {
            let message = format!("{} primitives have a NaN or infinite corner and were left out", self.invalid_count);
            self.warn(Warning::new("invalid-geometry", message));
        }
        let mut geometry = Geometry::default();
        for mesh in self.meshes.into_par_iter().map(PreparedMesh::new).collect::<Vec<_>>() {
            geometry.append(mesh);
        }
        let scene = Scene::new(geometry, self.materials, self.textures, self.instances, self.warnings);
        let extent = scene.subject().radius();
        if scene.subject().is_empty() || !extent.is_normal() { Err(Error::NoGeometry) } else { Ok(scene) }
    }
}
