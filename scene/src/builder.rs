//! The one way into a [`Scene`]: every importer feeds this builder, which validates once.

use glam::{DAffine3, Vec4};
use rayon::prelude::*;

use crate::error::indexed;
use crate::heuristics::{backdrop, shell, twins, up_axis};
use crate::mesh::prepare::PreparedMesh;
use crate::splats::cloud::SplatCloud;
use crate::tables::Tables;
use crate::warning::code;
use crate::{
    Authored, Bounds, Contents, Error, Geometry, Instance, Instances, Material, MeshData, Scene, Shading, SplatData,
    Texture, Topology, Up, UpGuess, Warning, limits, splats,
};

/// Further warnings with the same code are summed up in one.
const MAX_WARNINGS_PER_CODE: usize = 12;
/// The colour of lines and points that have none: a dark blue.
const DEFAULT_LINE_COLOR: Vec4 = Vec4::new(0.03, 0.05, 0.09, 1.0);

/// The indices of the materials for meshes that name none. Each is added when it is first needed.
#[derive(Default)]
struct DefaultMaterials {
    triangles: Option<u32>,
    vertex_colored: Option<u32>,
    lines_and_points: Option<u32>,
}

/// Collects textures, materials, meshes and instances. Each `add_` method returns the index of what it added.
#[derive(Default)]
pub struct SceneBuilder {
    /// Lights, cameras and the like.
    pub authored: Authored,
    pub(crate) contents: Contents,
    up_guess: Option<UpGuess>,
    default_materials: DefaultMaterials,
    textures: Vec<Texture>,
    materials: Vec<Material>,
    meshes: Vec<MeshData>,
    /// Each with the mesh that stands in for it.
    splats: Vec<(u32, SplatCloud)>,
    instances: Instances,
    warnings: Vec<Warning>,
    vertex_count: u64,
    index_count: u64,
    drawn_count: u64,
    drawn_splats: u64,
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

    /// The material for a mesh that names none: light grey, white under vertex colours, or dark blue for lines and
    /// points.
    pub fn default_material(&mut self, mesh: &MeshData) -> u32 {
        let (index, base_color) = if !mesh.colors.is_empty() {
            (&mut self.default_materials.vertex_colored, Vec4::ONE)
        } else if mesh.topology == Topology::Triangles {
            (&mut self.default_materials.triangles, Material::default().base_color)
        } else {
            (&mut self.default_materials.lines_and_points, DEFAULT_LINE_COLOR)
        };
        *index.get_or_insert_with(|| {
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

    /// Adds Gaussian splats, as a mesh that instances place like any other. Its triangles are a coarse surface round the
    /// splats, which is framed and searched in their place. Splats with a NaN or infinite value are dropped.
    pub fn add_splats(&mut self, data: SplatData) -> Result<u32, Error> {
        data.validate()?;
        let known: usize = self.splats.iter().map(|(_, cloud)| cloud.count).sum();
        limits::SPLATS.check((known + data.splats.len()) as u64)?;
        self.invalid_count += data.invalid_count();
        let visible = data.visible();
        let (cloud, mut surface) = rayon::join(
            || SplatCloud::new(&data, &visible),
            || splats::surface::wrap(visible.iter().map(|&index| &data.splats[index as usize])),
        );
        let material =
            Material { shading: Shading::Unlit, base_color: Vec4::ONE, double_sided: false, ..Material::default() };
        surface.material = self.add_material(material)?;
        let mesh = self.add_mesh(surface)?;
        self.splats.push((mesh, cloud));
        Ok(mesh)
    }

    /// Places a mesh that has been added.
    pub fn add_instance(&mut self, instance: Instance) -> Result<u32, Error> {
        let mesh = indexed(&self.meshes, instance.mesh as usize, "mesh")?;
        self.drawn_count += (mesh.indices.len() / mesh.topology.corners()) as u64;
        limits::DRAWN_PRIMITIVES.check(self.drawn_count)?;
        limits::INSTANCES.check(self.instances.len() as u64 + 1)?;
        if let Ok(found) = self.splats.binary_search_by_key(&instance.mesh, |splats| splats.0) {
            self.drawn_splats += self.splats[found].1.count as u64;
            limits::SPLATS.check(self.drawn_splats)?;
        }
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

    /// Rotates all that has been added, so that `up` becomes +Y.
    pub fn turn_upright(&mut self, up: Up) {
        self.instances.transforms_mut().iter_mut().for_each(|transform| *transform = up.rotation() * *transform);
        self.authored.rotate(&up.rotation());
    }

    /// Turns all that has been added upright, going by its shape. Where that says little, the format's `usual` axis stands.
    pub(crate) fn guess_upright(&mut self, usual: Up) {
        let up_axis::Guess { up, is_uncertain } =
            up_axis::guess(&self.meshes, &self.instances, self.drawn_count, usual);
        if is_uncertain {
            let other = if up == Up::Z { "y" } else { "z" };
            let message = format!(
                "the file does not say which way is up, and {up:?} was guessed; if it lies on its side, use --up {other}"
            );
            self.warn(Warning::new(code::UP_AXIS, message));
        }
        self.assume_upright(UpGuess { up, usual });
    }

    /// Turns all that has been added as a `guess` says, which views may later overturn.
    pub(crate) fn assume_upright(&mut self, guess: UpGuess) {
        self.turn_upright(guess.up);
        self.up_guess = Some(guess);
    }

    /// Records something that was worked round. A repeated warning is kept once, and of one kind only the first few.
    pub fn warn(&mut self, warning: Warning) {
        let count = self.warnings.iter().filter(|known| known.code == warning.code).count();
        if count < MAX_WARNINGS_PER_CODE && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        } else if count == MAX_WARNINGS_PER_CODE {
            let message = format!("there are more warnings of the kind {}", warning.code);
            self.warnings.push(Warning::new(&warning.code, message));
        }
    }

    /// How many instances have been added.
    pub(crate) fn instance_count(&self) -> usize {
        self.instances.len()
    }

    /// The material of the triangles that name none, if there are any.
    pub(crate) fn unnamed_material(&self) -> Option<u32> {
        self.default_materials.triangles
    }

    /// See [`shell::separate`].
    pub(crate) fn separate_shell(&mut self) {
        if self.splats.is_empty() {
            shell::separate(&mut self.meshes, &mut self.instances);
        }
    }

    /// See [`twins::separate`].
    pub(crate) fn separate_twins(&mut self) -> std::collections::HashMap<u32, u32> {
        twins::separate(&mut self.meshes, &mut self.materials, &mut self.instances, &mut self.contents.nodes)
    }

    /// Builds the clusters and the BVH.
    pub fn finish(mut self) -> Result<Scene, Error> {
        let _span = tracing::info_span!("clusters and BVH").entered();
        if self.invalid_count > 0 {
            let message = format!("{} primitives have a NaN or infinite corner and were left out", self.invalid_count);
            self.warn(Warning::new(code::INVALID_GEOMETRY, message));
        }

        let mut geometry = Geometry::default();
        let prepare = |(index, mut mesh): (usize, MeshData)| {
            if let Some(uv_set) = self.materials[mesh.material as usize].tangent_uv_set() {
                mesh.add_tangents(uv_set);
            }
            PreparedMesh::new(mesh, self.splats.binary_search_by_key(&(index as u32), |splats| splats.0).is_err())
        };
        for mesh in self.meshes.into_par_iter().enumerate().map(prepare).collect::<Vec<_>>() {
            geometry.append(mesh);
        }

        for (mesh, cloud) in self.splats {
            geometry.meshes[mesh as usize].splats = Some(cloud.into());
        }

        let mut tables = Tables {
            geometry: geometry.into(),
            materials: self.materials.into(),
            textures: self.textures.into(),
            instances: self.instances,
            authored: self.authored,
        };
        backdrop::mark(&mut tables);
        let scene = Scene::new(tables, self.warnings, self.contents, self.up_guess);
        let extent = scene.subject().radius();
        if scene.subject().is_empty() || !extent.is_normal() { Err(Error::NoGeometry) } else { Ok(scene) }
    }
}
