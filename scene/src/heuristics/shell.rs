//! Takes a shell out of the mesh that it shares with what is inside it, so that it can be judged as a sky.

use rayon::prelude::*;

use super::backdrop;
use crate::mesh::data::position_ids;
use crate::{Bounds, Instance, Instances, MeshData, Topology};

/// Welding a larger mesh would show in the time to load it.
const MAX_INDICES: usize = 6_000_000;
/// A shell's radius, over that of what it encloses.
const MIN_RADIUS_RATIO: f64 = 3.0;

/// Gives a shell in the largest instance's mesh a mesh and an instance of its own, unless that mesh has other
/// instances.
pub fn separate(meshes: &mut Vec<MeshData>, instances: &mut Instances) {
    let mesh_bounds: Vec<Bounds> = meshes.par_iter().map(|mesh| bounds_of(mesh, &mesh.indices)).collect();
    let radius = |instance: &Instance| mesh_bounds[instance.mesh as usize].transformed(&instance.transform).radius();
    let finite = instances.iter().filter(|instance| radius(instance).is_finite());
    let Some(largest) = finite.max_by(|a, b| radius(a).total_cmp(&radius(b))) else { return };

    if instances.meshes().iter().filter(|&&mesh| mesh == largest.mesh).count() == 1
        && let Some(shell) = take_shell(&mut meshes[largest.mesh as usize])
    {
        instances.push(Instance { mesh: meshes.len() as u32, ..largest });
        meshes.push(shell);
    }
}

fn bounds_of(mesh: &MeshData, indices: &[u32]) -> Bounds {
    Bounds::of(indices.iter().map(|&index| mesh.positions[index as usize].as_dvec3()))
}

/// Removes and returns the connected part of `mesh` that encloses all the rest from far off, if there is one.
fn take_shell(mesh: &mut MeshData) -> Option<MeshData> {
    if mesh.topology != Topology::Triangles || mesh.indices.len() > MAX_INDICES || mesh.positions.len() > MAX_INDICES {
        return None;
    }

    // Union-find over the distinct positions gives the connected components.
    let (count, ids) = position_ids(mesh.positions.iter().copied());
    let mut parents: Vec<u32> = (0..count as u32).collect();
    let root = |parents: &mut [u32], index: u32| {
        let mut id = ids[index as usize] as usize;
        while parents[id] as usize != id {
            parents[id] = parents[parents[id] as usize];
            id = parents[id] as usize;
        }
        id
    };
    let triangles = mesh.indices.as_chunks::<3>().0;
    for triangle in triangles {
        let [a, b, c] = triangle.map(|index| root(&mut parents, index));
        parents[b] = a as u32;
        parents[c] = a as u32;
    }

    // Adding zero makes -0 equal to 0.
    let height = |index: u32| mesh.positions[index as usize].y + 0.0;
    let highest = mesh.indices.iter().max_by(|&&a, &&b| height(a).total_cmp(&height(b)))?;
    let top = root(&mut parents, *highest);
    let (shell, rest): (Vec<[u32; 3]>, Vec<_>) =
        triangles.iter().partition(|triangle| root(&mut parents, triangle[0]) == top);

    let outer = bounds_of(mesh, shell.as_flattened());
    let inner = bounds_of(mesh, rest.as_flattened());
    let encloses = !rest.is_empty()
        && outer.radius() > MIN_RADIUS_RATIO * inner.radius()
        && outer.grown(inner.radius()).contains(inner.center());
    (encloses && shell.len() <= backdrop::MAX_TRIANGLES as usize).then(|| {
        mesh.indices = rest.into_flattened();
        MeshData { indices: shell.into_flattened(), ..mesh.clone() }
    })
}
