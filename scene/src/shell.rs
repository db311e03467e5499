//! Takes a shell out of the mesh that it shares with what is inside it, so that it can be judged as a sky.

use glam::Vec3;

use crate::{Bounds, MeshData, Topology, backdrop};

/// Welding a larger mesh would show in the time to load it.
const MAX_INDICES: usize = 6_000_000;

/// Removes and returns the connected part of `mesh` that encloses all the rest from far off, if there is one.
pub(crate) fn take(mesh: &mut MeshData) -> Option<MeshData> {
    if mesh.topology != Topology::Triangles || mesh.indices.len() > MAX_INDICES || mesh.positions.len() > MAX_INDICES {
        return None;
    }
    let positions: Vec<Vec3> = mesh.positions.iter().map(|&position| position + Vec3::ZERO).collect();
    let (count, places) = meshopt::generate_vertex_remap(&positions, None);
    let mut parents: Vec<u32> = (0..count as u32).collect();
    let root = |parents: &mut [u32], index: u32| {
        let mut place = places[index as usize] as usize;
        while parents[place] as usize != place {
            parents[place] = parents[parents[place] as usize];
            place = parents[place] as usize;
        }
        place
    };
    let triangles = mesh.indices.as_chunks::<3>().0;
    for triangle in triangles {
        let [a, b, c] = triangle.map(|index| root(&mut parents, index));
        parents[b] = a as u32;
        parents[c] = a as u32;
    }

    let highest = mesh.indices.iter().max_by(|&&a, &&b| positions[a as usize].y.total_cmp(&positions[b as usize].y))?;
    let top = root(&mut parents, *highest);
    let (shell, rest): (Vec<[u32; 3]>, Vec<_>) =
        triangles.iter().partition(|triangle| root(&mut parents, triangle[0]) == top);
    let [outer, inner] =
        [&shell, &rest].map(|part| Bounds::of(part.as_flattened().iter().map(|&i| positions[i as usize].as_dvec3())));
    let encloses = !rest.is_empty()
        && outer.radius() > 3.0 * inner.radius()
        && outer.grown(inner.radius()).contains(inner.center());
    (encloses && shell.len() <= backdrop::MAX_TRIANGLES as usize).then(|| {
        mesh.indices = rest.into_flattened();
        MeshData { indices: shell.into_flattened(), ..mesh.clone() }
    })
}
