//! A graph of nodes that may each be placed many times, with its meshes and materials.
//!
//! 3MF, COLLADA, USD, STEP and voxel files are all of this shape. Their importers fill an [`Assembly`], which is counted
//! before it is multiplied out.

use std::collections::HashMap;

use glam::{Affine2, DAffine3, DVec3, Vec4};
use rayon::prelude::*;

use super::colors::visible_opacity;
use super::skin;
use crate::error::indexed;
use crate::load::images::{ImageFile, TextureLoader, TextureRequest};
use crate::load::import::{ImportContext, NodeRole};
use crate::load::source::Resolver;
use crate::{AlphaMode, Bounds, Camera, Error, Instance, Material, MeshData, Sampler, TextureRef, limits};

/// A longer name is cut, since it is listed wherever its node is placed.
const MAX_NAME_BYTES: usize = 256;

#[derive(Default)]
pub struct AssemblyNode {
    pub name: String,
    /// To its parent's space.
    pub transform: DAffine3,
    pub is_invisible: bool,
    /// From [`Assembly::add_part`].
    pub parts: Vec<usize>,
    /// From [`Assembly::add_node`]. A node may have several parents.
    pub children: Vec<usize>,
    /// The vertical field of view in degrees, if it has a camera.
    pub camera_fov: Option<f64>,
}

impl AssemblyNode {
    pub fn group(name: &str, transform: DAffine3, children: Vec<usize>) -> Self {
        Self { name: name.into(), transform, children, ..Self::default() }
    }
}

/// A mesh with one material.
pub struct Part {
    pub mesh: MeshData,
    /// From the mesh's space to that of its nodes.
    pub offset: DAffine3,
    /// From [`Assembly::add_material`].
    pub material: Option<usize>,
}

impl Part {
    /// `mesh` has all but its `positions`.
    pub fn new(mut mesh: MeshData, positions: Vec<DVec3>, material: Option<usize>) -> Self {
        Self { offset: mesh.set_positions(positions), mesh, material }
    }

    /// See [`skin::pose`].
    pub fn pose<I: Iterator<Item = (usize, f32)>>(
        &mut self,
        joints: &[DAffine3],
        influences: impl Fn(usize) -> I,
    ) -> Result<(), Error> {
        let joints: Vec<DAffine3> = joints.iter().map(|&joint| joint * self.offset).collect();
        self.offset = DAffine3::from_translation(skin::pose(&mut self.mesh, &joints, influences)?);
        Ok(())
    }
}

pub struct Assembly {
    pub nodes: Vec<AssemblyNode>,
    parts: Vec<Part>,
    vertex_count: u64,
    materials: Vec<Material>,
    material_names: Vec<String>,
    plain_materials: HashMap<[u32; 4], usize>,
    textures: TextureLoader,
    /// The side file of each image, and the image of each such reference.
    references: Vec<String>,
    images: HashMap<String, usize>,
}

impl Assembly {
    pub fn new() -> Self {
        Self {
            nodes: Vec::new(),
            parts: Vec::new(),
            vertex_count: 0,
            materials: Vec::new(),
            material_names: Vec::new(),
            plain_materials: HashMap::new(),
            textures: TextureLoader::without_samplers(),
            references: Vec::new(),
            images: HashMap::new(),
        }
    }

    pub fn add_node(&mut self, node: AssemblyNode) -> Result<usize, Error> {
        limits::NODES.check(self.nodes.len() as u64 + 1)?;
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    pub fn add_part(&mut self, part: Part) -> Result<usize, Error> {
        part.mesh.validate()?;
        self.vertex_count += part.mesh.positions.len().max(part.mesh.indices.len()) as u64;
        limits::VERTICES.check(self.vertex_count)?;
        self.parts.push(part);
        Ok(self.parts.len() - 1)
    }

    pub fn add_material(&mut self, name: &str, material: Material) -> Result<usize, Error> {
        limits::MATERIALS.check(self.materials.len() as u64 + 1)?;
        self.materials.push(material);
        self.material_names.push(name.into());
        Ok(self.materials.len() - 1)
    }

    /// The material that has nothing but this linear `color`.
    pub fn plain_material(&mut self, color: Vec4) -> Result<usize, Error> {
        let key = color.to_array().map(f32::to_bits);
        if let Some(&known) = self.plain_materials.get(&key) {
            return Ok(known);
        }
        let opacity = visible_opacity(color.w);
        let alpha = if opacity < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
        let material =
            self.add_material("", Material { base_color: color.with_w(opacity), alpha, ..Material::default() })?;
        self.plain_materials.insert(key, material);
        Ok(material)
    }

    /// Gives a linear `color` to those of these `parts` that have neither a material nor colours.
    #[cfg(feature = "usd")]
    pub fn paint_bare(&mut self, parts: &[usize], color: Vec4) -> Result<(), Error> {
        for &part in parts {
            if self.parts[part].material.is_none() && self.parts[part].mesh.colors.is_empty() {
                self.parts[part].material = Some(self.plain_material(color)?);
            }
        }
        Ok(())
    }

    /// The number of the image in a side file, for a [`TextureRequest`].
    pub fn image(&mut self, reference: &str) -> usize {
        *self.images.entry(reference.into()).or_insert_with(|| {
            self.references.push(reference.into());
            self.references.len() - 1
        })
    }

    /// On the first set of texture coordinates, as they are.
    pub fn texture(&mut self, request: TextureRequest, sampler: Sampler) -> TextureRef {
        TextureRef { texture: self.textures.request(request), uv_set: 0, transform: Affine2::IDENTITY, sampler }
    }

    /// Adds all that lies at or below `root` to the context's builder.
    pub fn place(self, root: usize, context: &mut ImportContext) -> Result<(), Error> {
        self.place_with(root, context, ImageFile::side_file)
    }

    /// The same with images that `open` finds.
    pub fn place_with(
        mut self,
        root: usize,
        context: &mut ImportContext,
        mut open: impl FnMut(&str, &mut Resolver) -> ImageFile<'static>,
    ) -> Result<(), Error> {
        self.check_size(root)?;
        self.nodes.iter_mut().for_each(|node| node.name.truncate(node.name.floor_char_boundary(MAX_NAME_BYTES)));
        let open = |image: usize| open(&self.references[image], context.resolver);
        let materials = self.textures.finish(self.materials, open, context.builder)?;
        materials.iter().zip(&self.material_names).for_each(|(&index, name)| context.name_material(index, name));

        let with_normals = |part: Part| Part { mesh: part.mesh.with_smooth_normals(), ..part };
        let mut parts: Vec<Part> = self.parts.into_par_iter().map(with_normals).collect();
        // For each part that has been drawn, its mesh in the builder. And for each that has been met, its box.
        let mut meshes = vec![None; parts.len()];
        let bounds: Vec<Bounds> =
            parts.par_iter().map(|part| Bounds::of(part.mesh.positions.iter().map(|point| point.as_dvec3()))).collect();

        let mut pending = vec![(root, DAffine3::IDENTITY, NodeRole::Drawn, None)];
        while let Some((index, above, inherited, parent)) = pending.pop() {
            let node = &self.nodes[index];
            let transform = above * node.transform;
            let own = if node.is_invisible { NodeRole::Invisible } else { NodeRole::Drawn };
            let role = if node.name.is_empty() { own } else { own.max(context.node_role(&node.name)) }.max(inherited);
            let builder = &mut *context.builder;
            let camera = node.camera_fov.filter(|_| role != NodeRole::Hidden);
            builder.authored.cameras.extend(camera.and_then(|fov| Camera::from_transform(&transform, fov)));

            for &index in node.parts.iter().filter(|_| role < NodeRole::Invisible) {
                let part = &mut parts[index];
                if role == NodeRole::Collider {
                    builder.add_collider(bounds[index].transformed(&(transform * part.offset)));
                    continue;
                }
                let mesh = match meshes[index] {
                    Some(mesh) => mesh,
                    None => {
                        let material =
                            part.material.map_or_else(|| builder.default_material(&part.mesh), |used| materials[used]);
                        *meshes[index]
                            .insert(builder.add_mesh(MeshData { material, ..std::mem::take(&mut part.mesh) })?)
                    }
                };
                builder.add_instance(Instance::new(mesh, transform * part.offset))?;
            }
            let is_listed = !node.name.is_empty() || !node.parts.is_empty();
            let listed = if is_listed { Some(context.list_node(&node.name, parent, role)) } else { parent };
            pending.extend(node.children.iter().rev().map(|&child| (child, transform, role, listed)));
        }
        Ok(())
    }

    /// Refuses a cycle, and a graph that multiplies out past a limit. It visits each node once.
    fn check_size(&self, root: usize) -> Result<(), Error> {
        #[derive(Clone, Copy)]
        enum State {
            New,
            Open,
            Counted { nodes: u64, instances: u64 },
        }
        let mut states = vec![State::New; self.nodes.len()];
        // Each open node, and how many of its children have been entered.
        let mut path = vec![(root, 0)];
        while let Some((index, entered)) = path.pop() {
            let node = &self.nodes[index];
            states[index] = State::Open;
            if let Some(&child) = node.children.get(entered) {
                path.push((index, entered + 1));
                match indexed(&states, child, "node")? {
                    State::New => path.push((child, 0)),
                    State::Open => return Err(Error::Damaged("its nodes form a cycle".into())),
                    State::Counted { .. } => {}
                }
                limits::NODE_DEPTH.check(path.len() as u64)?;
                continue;
            }
            let mut all_nodes = 1;
            let mut all_instances = node.parts.len() as u64;
            for &child in &node.children {
                if let State::Counted { nodes, instances } = states[child] {
                    all_nodes += nodes;
                    all_instances += instances;
                }
            }
            limits::NODES.check(all_nodes)?;
            limits::INSTANCES.check(all_instances)?;
            states[index] = State::Counted { nodes: all_nodes, instances: all_instances };
        }
        Ok(())
    }
}
