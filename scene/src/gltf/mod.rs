//! The glTF 2.0 importer, for .gltf and .glb.

mod accessor;
mod buffers;
mod container;
mod draco;
mod images;
mod materials;
mod nodes;
mod primitive;
mod schema;
mod skin;

use std::collections::HashMap;

use glam::DAffine3;

use self::accessor::Accessors;
use self::schema::Document;
use crate::error::indexed;
use crate::resolver::Resolver;
use crate::{Error, Instance, SceneBuilder, limits};

/// Extensions that a file may require. Those that only refine a material or add lights are accepted too, since a picture
/// without them is better than none.
const ACCEPTED_EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_transform",
];

pub(crate) fn import(file: &[u8], resolver: &Resolver, builder: &mut SceneBuilder) -> Result<(), Error> {
    let (document, binary) = container::parse(file)?;
    check_extensions(&document)?;
    let buffers = buffers::load(&document, binary, resolver)?;
    let accessors = Accessors { document: &document, views: &buffers::views(&document, &buffers)? };
    let tree = nodes::Tree::new(&document)?;
    check_size(&document, &tree)?;
    let materials = materials::import(&accessors, resolver, builder)?;

    // Nodes share a mesh unless they pose it differently.
    let mut shared = HashMap::new();
    for &index in &tree.in_scene {
        let node = &document.nodes[index];
        let Some(mesh_index) = node.mesh else { continue };
        let mesh = indexed(&document.meshes, mesh_index, "mesh")?;
        let weights = node.weights.as_deref().unwrap_or(&mesh.weights);
        let joints = node.skin.map(|skin| skin::joint_matrices(&accessors, skin, &tree)).transpose()?;
        let copies = nodes::copies(&accessors, node)?;
        for (part, source) in mesh.primitives.iter().enumerate() {
            let pose = (mesh_index, part, node.skin, weights.iter().map(|weight| weight.to_bits()).collect::<Vec<_>>());
            if !shared.contains_key(&pose) {
                let material = materials.get(source.material)?;
                let added = match primitive::read(&accessors, source, material, weights, joints.as_deref())? {
                    Some((data, skinned_at)) => Some((builder.add_mesh(data)?, skinned_at)),
                    None => None,
                };
                shared.insert(pose.clone(), added);
            }
            let Some((id, skinned_at)) = shared[&pose] else { continue };
            // Joints alone place a skinned mesh; its node's transform is ignored.
            let transform = skinned_at.map_or(tree.transforms[index], DAffine3::from_translation);
            for copy in &copies {
                builder.add_instance(Instance::new(id, transform * *copy))?;
            }
        }
    }
    Ok(())
}

fn check_extensions(document: &Document) -> Result<(), Error> {
    let accepted = |name: &str| {
        ACCEPTED_EXTENSIONS.contains(&name) || name.starts_with("KHR_materials_") || name == "KHR_lights_punctual"
    };
    match document.extensions_required.iter().find(|name| !accepted(name)) {
        Some(name) => Err(Error::Unsupported(format!("the extension {name:?}"))),
        None => Ok(()),
    }
}

/// Refuses a scene that is too large from its header alone, before any of it is decoded.
fn check_size(document: &Document, tree: &nodes::Tree) -> Result<(), Error> {
    let count = |accessor: Option<&usize>| accessor.and_then(|&i| document.accessors.get(i)).map(|a| a.count as u64);
    let vertices = |primitive: &schema::Primitive| count(primitive.attributes.get("POSITION")).unwrap_or(0);
    let sum = |counts: &mut dyn Iterator<Item = u64>| counts.fold(0, u64::saturating_add);
    let primitives = document.meshes.iter().flat_map(|mesh| &mesh.primitives);
    limits::VERTICES.check(sum(&mut primitives.map(vertices)))?;
    let nodes = tree.in_scene.iter().map(|&index| &document.nodes[index]);
    limits::INSTANCES.check(sum(&mut nodes.map(|node| {
        let parts = node.mesh.and_then(|mesh| document.meshes.get(mesh)).map_or(0, |mesh| mesh.primitives.len());
        let copies = node.extensions.instancing.as_ref().and_then(|copies| count(copies.attributes.values().next()));
        copies.unwrap_or(1).saturating_mul(parts as u64)
    })))
}
