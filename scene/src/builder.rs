//! The one way into a [`Scene`]: every importer feeds this builder, which validates once.

use glam::{DAffine3, DVec3, Vec4};
use rayon::prelude::*;

use crate::error::indexed;
use crate::geometry::PreparedMesh;
use crate::{
    Authored, Bounds, Error, Geometry, Instance, Instances, Material, MeshData, Scene, Texture, Topology, Up, Warning,
    backdrop, limits, shell, subject, upright,
};

/// Collects textures, materials, meshes and instances. Each `add_` method returns the index of what it added.
#[derive(Default)]
pub struct SceneBuilder {
    /// Lights, cameras and the like.
    pub authored: Authored,
    /// The rows of [`SceneBuilder::default_material`], once they are needed.
    defaults: [Option<u32>; 3],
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
            indexed(&[(); 2], reference.uv_set.into(), "set of texture coordinates")?;
        }
        self.materials.push(material);
        Ok(self.materials.len() as u32 - 1)
    }

    /// The material for a mesh that names none: clay, white under vertex colours, or ink for lines and points.
    pub fn default_material(&mut self, mesh: &MeshData) -> u32 {
        let kind = if !mesh.colors.is_empty() { 1 } else { 2 * usize::from(mesh.topology != Topology::Triangles) };
        *self.defaults[kind].get_or_insert_with(|| {
            let base_color = [Material::default().base_color, Vec4::ONE, Vec4::new(0.03, 0.05, 0.09, 1.0)][kind];
            self.materials.push(Material { base_color, ..Material::default() });
            self.materials.len() as u32 - 1
        })
    }

    /// Adds a mesh whose material has been added. Primitives with a NaN or infinite corner are dropped.
    pub fn add_mesh(&mut self, mut mesh: MeshData) -> Result<u32, Error> {
        indexed(&self.materials, mesh.material as usize, "material")?;
        mesh.validate()?;
        self.invalid_count += mesh.drop_invalid();
        // Making tangents gives each corner a vertex of its own for a while.
        let unwelds = mesh.tangents.is_empty() && self.materials[mesh.material as usize].tangent_uv_set().is_some();
        self.vertex_count += mesh.positions.len().max(if unwelds { mesh.indices.len() } else { 0 }) as u64;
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

    /// Adds a mesh and its one instance.
    pub fn add_placed(&mut self, mesh: MeshData, transform: DAffine3) -> Result<(), Error> {
        let mesh = self.add_mesh(mesh)?;
        self.add_instance(Instance::new(mesh, transform)).map(drop)
    }

    /// Notes a box in which there is something to stand on or bump into.
    pub fn add_collider(&mut self, bounds: Bounds) {
        if bounds.radius().is_finite() {
            self.authored.colliders = Some(self.authored.colliders.unwrap_or(bounds).union(bounds));
        }
    }

    /// Turns all that has been added, so that `up` becomes +Y.
    pub fn turn_upright(&mut self, up: Up) {
        self.instances.transforms_mut().iter_mut().for_each(|transform| *transform = up.rotation() * *transform);
        self.authored.turn(&up.rotation());
    }

    /// Turns all that has been added by its shape. Where that says little, the format's `usual` axis stands.
    pub(crate) fn guess_upright(&mut self, usual: Up) {
        let stride = (self.drawn_count as usize / 100_000).max(1);
        let mut samples = Vec::new();
        for (&mesh, transform) in self.instances.meshes().iter().zip(self.instances.transforms()) {
            let mesh = &self.meshes[mesh as usize];
            let point = |&index: &u32| transform.transform_point3(mesh.positions[index as usize].as_dvec3());
            for corners in mesh.indices.chunks_exact(mesh.topology.corners()).step_by(stride) {
                let normal = match corners {
                    [a, b, c] => (point(b) - point(a)).cross(point(c) - point(a)),
                    _ => mesh
                        .normals
                        .get(corners[0] as usize)
                        .map_or(DVec3::ZERO, |normal| normal.as_dvec3().normalize_or_zero()),
                };
                samples.extend(corners.iter().map(|corner| (point(corner), normal)));
            }
        }
        let reach = subject::reach(&Vec::from_iter(samples.iter().map(|sample| sample.0)));
        samples.retain(|sample| reach.contains(sample.0));
        // OBJ files are nearly all Y-up. STL and PLY files are Z-up more often than not.
        let lead = upright::z_over_y(&samples) + if usual == Up::Z { 0.35 } else { -1.2 };
        let (up, other) = if lead > 0.0 { (Up::Z, "y") } else { (Up::Y, "z") };
        if lead.abs() < 0.3 {
            let message = format!(
                "the file does not say which way is up, and {up:?} was guessed; if it lies on its side, use --up {other}"
            );
            self.warn(Warning::new("up-axis", message));
        }
        self.turn_upright(up);
    }

    /// Records something that was worked round. A repeated warning is kept once, and of one kind only the first few.
    pub fn warn(&mut self, warning: Warning) {
        const MAX_WARNINGS: usize = 12;
        match self.warnings.iter().filter(|known| known.code == warning.code).count() {
            ..MAX_WARNINGS if !self.warnings.contains(&warning) => self.warnings.push(warning),
            MAX_WARNINGS => self
                .warnings
                .push(Warning::new(&warning.code, format!("there are more warnings of the kind {}", warning.code))),
            _ => {}
        }
    }

    /// Gives a shell in the largest instance's mesh an instance of its own, unless that mesh has others.
    pub(crate) fn separate_shell(&mut self) {
        let size =
            |mesh: &MeshData| Bounds::of(mesh.indices.iter().map(|&index| mesh.positions[index as usize].as_dvec3()));
        let (boxes, instances): (Vec<Bounds>, _) = (self.meshes.par_iter().map(size).collect(), &mut self.instances);
        let radius = |i: usize| boxes[instances.meshes()[i] as usize].transformed(&instances.transforms()[i]).radius();
        let Some(largest) =
            (0..instances.len()).filter(|&i| radius(i).is_finite()).max_by(|&a, &b| radius(a).total_cmp(&radius(b)))
        else {
            return;
        };
        let mesh = instances.meshes()[largest];
        let transform = instances.transforms()[largest];
        if instances.meshes().iter().filter(|&&other| other == mesh).count() == 1
            && let Some(shell) = shell::take(&mut self.meshes[mesh as usize])
        {
            let mask = instances.masks()[largest];
            let channel = instances.channels()[largest];
            instances.push(Instance { mesh: self.meshes.len() as u32, transform, mask, channel });
            self.meshes.push(shell);
        }
    }

    /// Builds the clusters and the BVH.
    pub fn finish(mut self) -> Result<Scene, Error> {
        let _span = tracing::info_span!("clusters and BVH").entered();
        if self.invalid_count > 0 {
            let message = format!("{} primitives have a NaN or infinite corner and were left out", self.invalid_count);
            self.warn(Warning::new("invalid-geometry", message));
        }
        let mut geometry = Geometry::default();
        let prepare = |mut mesh: MeshData| {
            self.materials[mesh.material as usize].tangent_uv_set().inspect(|&set| mesh.add_tangents(set));
            PreparedMesh::new(mesh)
        };
        for mesh in self.meshes.into_par_iter().map(prepare).collect::<Vec<_>>() {
            geometry.append(mesh);
        }
        backdrop::mark(&geometry, &self.materials, &mut self.instances);
        let scene = Scene::new(geometry, self.materials, self.textures, self.instances, self.authored, self.warnings);
        let extent = scene.subject().radius();
        if scene.subject().is_empty() || !extent.is_normal() { Err(Error::NoGeometry) } else { Ok(scene) }
    }
}
