//! The glTF 2.0 importer, for .gltf, .glb and .vrm.

mod accessor;
mod animation;
mod attachments;
mod buffers;
mod container;
mod draco;
mod extensions;
mod geometry_limits;
mod json_limits;
mod materials;
mod nodes;
mod primitive;
mod schema;
mod skin;
mod splats;
mod toon;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use glam::{DAffine3, DVec3};

use self::accessor::Accessors;
use self::attachments::Collider;
use self::container::Container;
use self::materials::Materials;
use self::nodes::Tree;
use self::schema::Node;
use crate::error::indexed;
use crate::load::import::{ImportContext, NodeRole, Pose, choose};
use crate::{Error, Instance, SceneBuilder};

pub fn import(file: &[u8], context: &mut ImportContext) -> Result<(), Error> {
    let Container { document, parents, binary } = container::parse(file)?;
    extensions::check_required(&document, context.builder)?;

    let names: Vec<&str> = document.scenes.iter().map(|scene| &*scene.name).collect();
    let scene = context.options.scene.as_deref().map(|wanted| choose("scene", wanted, &names)).transpose()?;
    context.builder.contents.scenes = names.iter().map(|&name| name.into()).collect();
    let mut tree = Tree::new(&document, parents, scene)?;
    let roles = tree.roles(&document.nodes, |name| context.node_role(name));
    let drawn = tree.in_scene.iter().filter(|&&index| roles[index] == NodeRole::Drawn);
    geometry_limits::check(&document, &Vec::from_iter(drawn.map(|&index| &document.nodes[index])))?;

    let buffers = buffers::load(&document, binary, context.resolver)?;
    let views = buffers::views(&document, &buffers)?;
    let accessors = Accessors::new(&document, &views);
    let mut nodes = std::borrow::Cow::Borrowed(&document.nodes[..]);
    if let Some(Pose { animation, time }) =
        context.pose(document.animations.iter().map(|animation| &*animation.name))?
    {
        let seconds = animation::pose(&accessors, &document.animations[animation], time, nodes.to_mut())?;
        context.time_animation(seconds);
    }

    // VRM 0.x avatars face -Z.
    let faces_back = document.extensions["VRM"].is_object() && !document.extensions["VRMC_vrm"].is_object();
    tree.compute_transforms(
        &nodes,
        DAffine3::from_scale(if faces_back { DVec3::new(-1.0, 1.0, -1.0) } else { DVec3::ONE }),
    );
    context.builder.authored.faces_forward = faces_back || document.extensions["VRMC_vrm"].is_object();

    let materials = materials::import(&accessors, context)?;
    add_nodes(&accessors, &nodes, &tree, &roles, &materials, context)
}

/// Adds the colliders, cameras, lights and mesh instances of the chosen scene.
fn add_nodes(
    accessors: &Accessors,
    nodes: &[Node],
    tree: &Tree,
    roles: &[NodeRole],
    materials: &Materials,
    context: &mut ImportContext,
) -> Result<(), Error> {
    let mut added_meshes = HashMap::new();
    let mut collider_bounds = HashMap::new();
    let mut add_node = |index: usize, builder: &mut SceneBuilder| -> Result<(), Error> {
        let node = &nodes[index];
        let transform = &tree.transforms[index];

        let named_collider = node.mesh.filter(|_| roles[index] == NodeRole::Collider).map(Collider::Mesh);
        let bounds = attachments::collider(accessors, node).or(named_collider).map(|collider| match collider {
            Collider::Mesh(mesh) => {
                *collider_bounds.entry(mesh).or_insert_with(|| attachments::mesh_bounds(accessors, mesh))
            }
            Collider::Box(bounds) => bounds,
        });
        bounds.inspect(|bounds| builder.add_collider(bounds.transformed(transform)));
        if roles[index] == NodeRole::Collider {
            return Ok(());
        }

        attachments::add_light(accessors, node, transform, builder);
        // Nodes share a mesh unless they pose it differently.
        let parts = match added_meshes.entry(node.mesh_key()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(add_mesh(accessors, node, tree, materials, builder)?),
        };
        for copy in nodes::copies(accessors, node)? {
            for part in &*parts {
                // Joints alone place a skinned mesh; its node's transform is ignored.
                let transform = part.skinned_origin.map_or(*transform, DAffine3::from_translation);
                builder.add_instance(Instance::new(part.mesh, transform * copy))?;
            }
        }
        Ok(())
    };

    let mut listed = vec![None; nodes.len()];
    for &index in &tree.in_scene {
        if roles[index] != NodeRole::Hidden {
            attachments::add_camera(accessors, &nodes[index], &tree.transforms[index], context.builder);
        }
        if roles[index] < NodeRole::Invisible {
            add_node(index, context.builder)?;
        }
        let name = nodes[index].name.as_deref().unwrap_or_default();
        listed[index] =
            Some(context.list_node(name, tree.parents[index].and_then(|parent| listed[parent]), roles[index]));
    }
    Ok(())
}

/// A primitive that has been added to the builder.
struct Part {
    mesh: u32,
    /// Where its origin lies in the scene, if it is skinned.
    skinned_origin: Option<DVec3>,
}

/// Adds each primitive of a node's mesh.
fn add_mesh(
    accessors: &Accessors,
    node: &Node,
    tree: &Tree,
    materials: &Materials,
    builder: &mut SceneBuilder,
) -> Result<Vec<Part>, Error> {
    let Some(mesh) = node.mesh else { return Ok(Vec::new()) };
    let mesh = indexed(&accessors.document.meshes, mesh, "mesh")?;
    let weights = node.weights.as_deref().unwrap_or(&mesh.weights);
    let joints = node.skin.map(|skin| skin::joint_matrices(accessors, skin, tree)).transpose()?;
    let mut parts = Vec::new();
    for source in &mesh.primitives {
        if let Some(splats) = splats::read(accessors, source)? {
            parts.push(Part { mesh: builder.add_splats(splats)?, skinned_origin: None });
            continue;
        }
        let material = materials.of(source)?;
        let Some((mut data, skinned_origin)) =
            primitive::read(accessors, source, material, weights, joints.as_deref())?
        else {
            continue;
        };
        data.material = material.map_or_else(|| builder.default_material(&data), |material| material.index);
        parts.push(Part { mesh: builder.add_mesh(data)?, skinned_origin });
    }
    Ok(parts)
}
