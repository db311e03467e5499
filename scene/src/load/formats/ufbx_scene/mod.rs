//! Imports a scene through ufbx, which reads both FBX and OBJ. It never opens a file itself.

mod map_statement;
mod materials;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use glam::{DAffine3, DVec3, Vec2, Vec3};

use self::materials::rgb;
use crate::limits::Limit;
use crate::load::import::{ImportContext, NodeRole};
use crate::{Bounds, Camera, Error, Instance, MeshData, SceneBuilder, Topology, limits, srgb_to_linear};

pub fn parse(file: &[u8], options: ufbx::LoadOpts) -> Result<ufbx::SceneRoot, Error> {
    // Arrays are compressed, so a small file can ask for any amount.
    let memory_limit = file.len().saturating_mul(limits::ARCHIVE_EXPANSION.max as usize).saturating_add(256 << 20);
    let allocator = || ufbx::AllocatorOpts { memory_limit, ..Default::default() };
    let options = ufbx::LoadOpts {
        temp_allocator: allocator(),
        result_allocator: allocator(),
        node_depth_limit: limits::NODE_DEPTH.max as u32,
        // A corner may lack its normal or its texture coordinates.
        index_error_handling: ufbx::IndexErrorHandling::NoIndex,
        ..options
    };
    let scene = ufbx::load_memory(file, options).map_err(describe)?;
    match scene.meshes.iter().any(|mesh| mesh.vertex_indices.iter().any(|&index| index as usize >= mesh.num_vertices)) {
        true => Err(Error::Damaged("the index of a vertex is out of range".into())),
        false => Ok(scene),
    }
}

pub fn describe(error: ufbx::Error) -> Error {
    Error::Damaged(match error.type_ {
        ufbx::ErrorType::NodeDepthLimit => {
            let Limit { what, max } = limits::NODE_DEPTH;
            return Error::Limit { what, amount: max + 1, max };
        }
        ufbx::ErrorType::TruncatedFile => "it is truncated".into(),
        ufbx::ErrorType::BadIndex => format!("an index is out of range: {}", error.info()),
        ufbx::ErrorType::MemoryLimit => "it asks for far more memory than its size explains".into(),
        ufbx::ErrorType::Unknown => "a statement is malformed or cut short, or an index is out of range".into(),
        _ => format!("it does not parse: {} {}", &*error.description, error.info()).trim_end().into(),
    })
}

#[derive(Clone, Copy, PartialEq)]
enum VertexColors {
    /// Exporters write black for a colour that was never set.
    Unused,
    Srgb,
    Linear,
}

pub fn add(scene: &ufbx::Scene, context: &mut ImportContext) -> Result<(), Error> {
    limits::NODES.check(scene.nodes.len() as u64)?;
    let materials = materials::import(scene, context)?;
    let is_black = |mesh: &ufbx::Mesh| mesh.vertex_color.values.iter().all(|&color| rgb(color) == Vec3::ZERO);
    let colors = if scene.meshes.iter().all(|mesh| is_black(mesh)) {
        VertexColors::Unused
    } else if scene.metadata.file_format == ufbx::FileFormat::Obj || scene.metadata.exporter != ufbx::Exporter::FbxSdk {
        VertexColors::Srgb
    } else {
        VertexColors::Linear
    };

    let mut added_parts = HashMap::new();
    let mut add_node = |node: &ufbx::Node, role: NodeRole, builder: &mut SceneBuilder| -> Result<(), Error> {
        let transform = affine(&node.geometry_to_world);
        if let Some(camera) = node.camera.as_ref().filter(|_| role != NodeRole::Hidden) {
            builder.authored.cameras.extend(Camera::from_transform(&transform, camera.field_of_view_deg.y));
        }

        let Some(mesh) = node.mesh.as_ref().filter(|_| role < NodeRole::Invisible) else { return Ok(()) };
        let transform = if mesh.skinned_is_local { transform } else { DAffine3::IDENTITY };
        if role == NodeRole::Collider {
            builder.add_collider(Bounds::of(mesh.vertices.iter().map(point)).transformed(&transform));
            return Ok(());
        }

        for part in &mesh.material_parts {
            let material =
                node.materials.as_ref().get(part.index as usize).map(|used| &materials[used.element.typed_id as usize]);
            let uv_sets = material.map_or(&[][..], |material| &material.uv_sets);
            let material = material.and_then(|material| material.index);
            let key = (mesh.element.typed_id, part.index, material);
            if let Entry::Vacant(entry) = added_parts.entry(key) {
                let mut added = Vec::new();
                for topology in [Topology::Triangles, Topology::Lines, Topology::Points] {
                    let Some((mut data, offset)) = read_part(mesh, part, topology, uv_sets, colors)? else { continue };
                    data.material = material.unwrap_or_else(|| builder.default_material(&data));
                    added.push((builder.add_mesh(data.with_smooth_normals())?, offset));
                }
                entry.insert(added);
            }
            for &(mesh, offset) in &added_parts[&key] {
                builder.add_instance(Instance::new(mesh, transform * offset))?;
            }
        }
        Ok(())
    };

    // Each node's role and its place in the list. Parents come first.
    let mut listed = vec![(NodeRole::Drawn, None); scene.nodes.len()];
    for node in &scene.nodes {
        let (inherited, parent) =
            node.parent.as_ref().map_or((NodeRole::Drawn, None), |parent| listed[parent.element.typed_id as usize]);
        let own = context.node_role(&node.element.name);
        let role = own.max(inherited).max(if node.visible { NodeRole::Drawn } else { NodeRole::Invisible });
        add_node(node, role, context.builder)?;
        listed[node.element.typed_id as usize] = (role, Some(context.list_node(&node.element.name, parent, role)));
    }
    Ok(())
}

/// A part's faces of one kind, if it has any, and where they lie in the mesh's space.
fn read_part(
    mesh: &ufbx::Mesh,
    part: &ufbx::MeshPart,
    topology: Topology,
    uv_sets: &[&str],
    colors: VertexColors,
) -> Result<Option<(MeshData, DAffine3)>, Error> {
    limits::VERTICES.check(part.num_triangles as u64 * 3)?;
    let mut corners = Vec::new();
    let mut triangles = Vec::new();
    for face in part.face_indices.iter().map(|&face| mesh.faces[face as usize]) {
        if topology == Topology::Triangles && face.num_indices >= 3 {
            ufbx::triangulate_face_vec(&mut triangles, mesh, face);
            corners.extend(triangles.iter().map(|&corner| corner as usize));
        } else if face.num_indices as usize == topology.corners() {
            corners.extend((face.index_begin as usize..).take(topology.corners()));
        }
    }
    if corners.is_empty() {
        return Ok(None);
    }

    let each = |exists: bool| corners.iter().copied().filter(move |_| exists);
    let uvs = |set: usize| -> Vec<Vec2> {
        let named = uv_sets.get(set).and_then(|name| mesh.uv_sets.iter().find(|known| known.name == *name));
        let source = named.map_or(&mesh.vertex_uv, |known| &known.vertex_uv);
        let uv = |i: usize| value(&source.values, &source.indices, i).unwrap_or_default();
        each(source.exists && set < uv_sets.len().max(1))
            .map(uv)
            .map(|uv| Vec2::new(uv.x as f32, 1.0 - uv.y as f32))
            .collect()
    };
    let normal = |i: usize| value(&mesh.skinned_normal.values, &mesh.skinned_normal.indices, i).unwrap_or_default();
    let color = |i: usize| {
        let color = value(&mesh.vertex_color.values, &mesh.vertex_color.indices, i).map_or(Vec3::ONE, rgb);
        if colors == VertexColors::Srgb { color.map(srgb_to_linear) } else { color }.extend(1.0)
    };
    let mut data = MeshData {
        topology,
        indices: (0..corners.len() as u32).collect(),
        normals: each(mesh.skinned_normal.exists).map(|i| point(&normal(i)).as_vec3()).collect(),
        uvs: [uvs(0), uvs(1)],
        colors: each(mesh.vertex_color.exists && colors != VertexColors::Unused).map(color).collect(),
        ..MeshData::default()
    };
    let offset = data.set_positions(each(true).map(|i| point(&mesh.skinned_position[i])).collect());
    Ok(Some((data, offset)))
}

/// An attribute at a `corner`, if that has one.
fn value<T: Copy>(values: &[T], indices: &[u32], corner: usize) -> Option<T> {
    values.get(*indices.get(corner)? as usize).copied()
}

fn point(vector: &ufbx::Vec3) -> DVec3 {
    DVec3::new(vector.x, vector.y, vector.z)
}

fn affine(m: &ufbx::Matrix) -> DAffine3 {
    DAffine3::from_cols_array(&[m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13, m.m23])
}
