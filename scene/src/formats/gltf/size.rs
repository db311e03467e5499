//! Refuses a scene that is too large from its header alone, before any of it is decoded.

use std::collections::HashSet;

use super::schema::{Document, Mesh, Node};
use crate::{Error, limits};

pub fn check(document: &Document, drawn: &[&Node]) -> Result<(), Error> {
    let count = |accessor: Option<&usize>| accessor.and_then(|&i| document.accessors.get(i)).map(|a| a.count as u64);
    let sizes = |mesh: &Mesh| {
        mesh.primitives.iter().fold([0_u64; 2], |[all_vertices, all_indices], primitive| {
            let vertices = count(primitive.attributes.get("POSITION")).unwrap_or(0);
            let indices = count(primitive.indices.as_ref()).unwrap_or(vertices);
            // Primitives may share their vertices, unless there are more of those than any scene may have.
            let used = if vertices > limits::VERTICES.most { vertices } else { vertices.min(indices) };
            [all_vertices.saturating_add(used), all_indices.saturating_add(indices)]
        })
    };
    let sizes: Vec<[u64; 2]> = document.meshes.iter().map(sizes).collect();
    let mut totals = [0_u64; 4];
    let mut poses = HashSet::new();
    for node in drawn {
        let Some(mesh) = node.mesh.filter(|&mesh| mesh < sizes.len()) else { continue };
        let [vertices, indices] = sizes[mesh];
        let parts = document.meshes[mesh].primitives.len() as u64;
        let instancing = node.extensions.instancing.iter().flat_map(|copies| copies.attributes.values());
        let copies = instancing.filter_map(|accessor| count(Some(accessor))).max().unwrap_or(1);
        let stored = u64::from(poses.insert(node.pose()));
        let added =
            [vertices * stored, indices * stored, parts.saturating_mul(copies), (indices / 3).saturating_mul(copies)];
        totals = std::array::from_fn(|i| totals[i].saturating_add(added[i]));
    }
    let limits = [limits::VERTICES, limits::INDICES, limits::INSTANCES, limits::DRAWN_PRIMITIVES];
    limits.into_iter().zip(totals).try_for_each(|(limit, total)| limit.check(total))
}
