//! Refuses a scene that is too large from its header alone, before any of it is decoded.

use std::collections::HashSet;

use super::schema::{Document, Mesh, Node};
use crate::{Error, limits};

#[derive(Clone, Copy, Default)]
struct MeshSize {
    vertices: u64,
    indices: u64,
}

pub fn check(document: &Document, drawn: &[&Node]) -> Result<(), Error> {
    let sizes: Vec<MeshSize> = document.meshes.iter().map(|mesh| mesh_size(document, mesh)).collect();
    let mut stored = MeshSize::default();
    let mut instances = 0_u64;
    let mut triangles = 0_u64;
    let mut seen = HashSet::new();
    for node in drawn {
        let Some(mesh) = node.mesh.filter(|&mesh| mesh < sizes.len()) else { continue };
        let size = sizes[mesh];
        if seen.insert(node.mesh_key()) {
            stored.vertices = stored.vertices.saturating_add(size.vertices);
            stored.indices = stored.indices.saturating_add(size.indices);
        }

        let instancing = node.extensions.instancing.iter().flat_map(|copies| copies.attributes.values());
        let copies = instancing.filter_map(|&accessor| count(document, accessor)).max().unwrap_or(1);
        let primitives = document.meshes[mesh].primitives.len() as u64;
        instances = instances.saturating_add(primitives.saturating_mul(copies));
        triangles = triangles.saturating_add((size.indices / 3).saturating_mul(copies));
    }
    limits::VERTICES.check(stored.vertices)?;
    limits::INDICES.check(stored.indices)?;
    limits::INSTANCES.check(instances)?;
    limits::DRAWN_PRIMITIVES.check(triangles)
}

fn mesh_size(document: &Document, mesh: &Mesh) -> MeshSize {
    let mut size = MeshSize::default();
    for primitive in &mesh.primitives {
        let vertices =
            primitive.attributes.get("POSITION").and_then(|&accessor| count(document, accessor)).unwrap_or(0);
        let indices = primitive.indices.and_then(|accessor| count(document, accessor)).unwrap_or(vertices);
        // Primitives may share their vertices, unless there are more of those than any scene may have.
        let used = if vertices > limits::VERTICES.max { vertices } else { vertices.min(indices) };
        size.vertices = size.vertices.saturating_add(used);
        size.indices = size.indices.saturating_add(indices);
    }
    size
}

fn count(document: &Document, accessor: usize) -> Option<u64> {
    document.accessors.get(accessor).map(|accessor| accessor.count as u64)
}
