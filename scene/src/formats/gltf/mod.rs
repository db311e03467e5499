//! The glTF 2.0 importer, for .gltf, .glb and .vrm.

mod accessor;
mod animation;
mod attachments;
mod buffers;
mod census;
mod container;
mod draco;
mod materials;
mod nodes;
mod primitive;
mod schema;
mod size;
mod skin;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use glam::{DAffine3, DVec3};

use self::accessor::Accessors;
use self::attachments::Collider;
use self::materials::Materials;
use self::nodes::Tree;
use self::schema::{Document, Node};
use super::{Import, Role, choose};
use crate::error::indexed;
use crate::{Error, Instance, SceneBuilder, Warning};

/// Extensions that a file may require.
const ACCEPTED_EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_implicit_shapes",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_physics_rigid_bodies",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];
const ACCEPTED_FAMILIES: &[&str] = &["KHR_xmp", "OMI_physics_", "VRM"];
/// So may it those that only refine a material, since a picture without them is better than none. These are drawn.
const MATERIAL_FAMILY: &str = "KHR_materials_";
const DRAWN_REFINEMENTS: &str = "anisotropy clearcoat emissive_strength ior iridescence pbrSpecularGlossiness sheen specular transmission unlit variants volume";

pub fn import(file: &[u8], import: &mut Import) -> Result<(), Error> {
    let (document, parents, binary) = container::parse(file)?;
    check_extensions(&document, import.builder)?;
    let names: Vec<&str> = document.scenes.iter().map(|scene| &*scene.name).collect();
    let scene = import.options.scene.as_deref().map(|wanted| choose("scene", wanted, &names)).transpose()?;
    let mut tree = Tree::new(&document, parents, scene)?;
    let roles = tree.roles(&document.nodes, |name| import.role(name));
    let drawn = tree.in_scene.iter().filter(|&&index| roles[index] == Role::Drawn);
    size::check(&document, &Vec::from_iter(drawn.map(|&index| &document.nodes[index])))?;

    let buffers = buffers::load(&document, binary, import.resolver)?;
    let views = buffers::views(&document, &buffers)?;
    let accessors = Accessors::new(&document, &views);
    let mut nodes = std::borrow::Cow::Borrowed(&document.nodes[..]);
    if let Some((index, time)) = import.pose(document.animations.iter().map(|animation| &*animation.name))? {
        animation::pose(&accessors, &document.animations[index], time, nodes.to_mut())?;
    }
    // VRM 0.x avatars face -Z.
    let faces_back = document.extensions["VRM"].is_object() && !document.extensions["VRMC_vrm"].is_object();
    tree.place(&nodes, DAffine3::from_scale(if faces_back { DVec3::new(-1.0, 1.0, -1.0) } else { DVec3::ONE }));
    import.builder.authored.faces_forward = faces_back || document.extensions["VRMC_vrm"].is_object();
    let materials = materials::import(&accessors, import)?;

    let builder = &mut *import.builder;
    let mut shared = HashMap::new();
    let mut boxes = HashMap::new();
    for &index in tree.in_scene.iter().filter(|&&index| roles[index] != Role::Hidden) {
        let node = &nodes[index];
        let transform = &tree.transforms[index];
        let named_collider = node.mesh.filter(|_| roles[index] == Role::Collider).map(Collider::Mesh);
        let bounds = attachments::collider(&accessors, node).or(named_collider).map(|collider| match collider {
            Collider::Mesh(mesh) => *boxes.entry(mesh).or_insert_with(|| attachments::mesh_bounds(&accessors, mesh)),
            Collider::Box(bounds) => bounds,
        });
        bounds.inspect(|bounds| builder.add_collider(bounds.transformed(transform)));
        if roles[index] == Role::Collider {
            continue;
        }
        attachments::add(&accessors, node, transform, builder);
        // Nodes share a mesh unless they pose it differently.
        let parts = match shared.entry(node.pose()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(add_mesh(&accessors, node, &tree, &materials, builder)?),
        };
        for copy in nodes::copies(&accessors, node)? {
            for &(mesh, skinned_at) in &*parts {
                // Joints alone place a skinned mesh; its node's transform is ignored.
                builder.add_instance(Instance::new(
                    mesh,
                    skinned_at.map_or(*transform, DAffine3::from_translation) * copy,
                ))?;
            }
        }
    }
    Ok(())
}

/// Adds each primitive of a node's mesh, and gives its index and, if it is skinned, where its origin lies.
fn add_mesh(
    accessors: &Accessors,
    node: &Node,
    tree: &Tree,
    materials: &Materials,
    builder: &mut SceneBuilder,
) -> Result<Vec<(u32, Option<DVec3>)>, Error> {
    let Some(mesh) = node.mesh else { return Ok(Vec::new()) };
    let mesh = indexed(&accessors.document.meshes, mesh, "mesh")?;
    let weights = node.weights.as_deref().unwrap_or(&mesh.weights);
    let joints = node.skin.map(|skin| skin::joint_matrices(accessors, skin, tree)).transpose()?;
    let mut parts = Vec::new();
    for source in &mesh.primitives {
        let material = materials.of(source)?;
        let Some((mut data, skinned_at)) = primitive::read(accessors, source, material, weights, joints.as_deref())?
        else {
            continue;
        };
        data.material = material.map_or_else(|| builder.default_material(&data), |material| material.index);
        parts.push((builder.add_mesh(data)?, skinned_at));
    }
    Ok(parts)
}

fn check_extensions(document: &Document, builder: &mut SceneBuilder) -> Result<(), Error> {
    for name in &document.extensions_required {
        match name.strip_prefix(MATERIAL_FAMILY) {
            Some(refinement) if DRAWN_REFINEMENTS.split(' ').any(|drawn| drawn == refinement) => {}
            Some(_) => {
                let message = format!("drawn without the extension \"{name:.100}\", which the file requires");
                builder.warn(Warning::new("missing-material", message));
            }
            None if ACCEPTED_EXTENSIONS.contains(&name.as_str()) => {}
            None if ACCEPTED_FAMILIES.iter().any(|family| name.starts_with(family)) => {}
            None => return Err(Error::Unsupported(format!("the extension {name:?}"))),
        }
    }
    Ok(())
}
