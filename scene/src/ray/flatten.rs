//! Flattens a scene's instances into one list of triangles, under a [`FlatBvh`].

use rayon::prelude::*;

use super::two_level::TopLevel;
use crate::tables::Tables;
use crate::{Bounds, FlatBvh, PlacedTriangle};

/// Corners further out than this many radii are left to the two-level BVH: their products overflow f32.
const MAX_COORDINATE: f64 = 1e9;

/// Coordinates are relative to the top level's origin, in units of the subject's `radius`. `None` if the scene has no
/// triangle, too many, or some that are too far away.
pub fn flatten(tables: &Tables, top_level: &TopLevel, instance_bounds: &[Bounds], radius: f64) -> Option<FlatBvh> {
    let _span = tracing::info_span!("flat BVH").entered();
    let Tables { geometry, instances, .. } = tables;
    let origin = top_level.origin;

    let shown: Vec<u32> = top_level.bvh.items.iter().copied().filter(|&i| instances.masks()[i as usize] != 0).collect();
    let is_near = |&instance: &u32| {
        let bounds = instance_bounds[instance as usize];
        (bounds.center().distance(origin) + bounds.radius()) / radius < MAX_COORDINATE
    };
    if shown.is_empty() || tables.primitive_count() > FlatBvh::MAX_TRIANGLES || !shown.iter().all(is_near) {
        return None;
    }

    let triangles_of = |&instance: &u32| {
        let mesh = tables.mesh_of(instance as usize);
        let transform = &instances.transforms()[instance as usize];
        let mirrored = transform.matrix3.determinant() < 0.0;
        let corner = move |vertex: usize| {
            ((transform.transform_point3(geometry.positions[vertex].as_dvec3()) - origin) / radius).as_vec3()
        };
        (mesh.first_index..mesh.first_index + mesh.index_count).step_by(3).map(move |start| PlacedTriangle {
            corners: geometry.triangle(start).map(corner),
            instance,
            start,
            mirrored,
        })
    };
    Some(FlatBvh::new(shown.par_iter().flat_map_iter(triangles_of).collect()))
}
