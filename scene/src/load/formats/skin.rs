//! Poses skinned meshes once, at load.

use glam::{DAffine3, DMat3, DVec3};

use crate::error::indexed;
use crate::{Error, MeshData};

/// Poses `mesh` by the `joints` and the weights that are each vertex's `influences`.
///
/// Its new positions are relative to the returned point, so that f32 holds them far from the origin.
pub fn pose<I: Iterator<Item = (usize, f32)>>(
    mesh: &mut MeshData,
    joints: &[DAffine3],
    influences: impl Fn(usize) -> I,
) -> Result<DVec3, Error> {
    let count = mesh.positions.len();
    let mut posed = Vec::with_capacity(count);
    let mut mirrored = 0;
    for vertex in 0..count {
        let mut linear = DMat3::ZERO;
        let mut offset = DVec3::ZERO;
        let mut total = 0.0;
        for (joint, weight) in influences(vertex).filter(|influence| influence.1 > 0.0) {
            let joint = indexed(joints, joint, "joint")?;
            let weight = f64::from(weight);
            linear += joint.matrix3 * weight;
            offset += joint.translation * weight;
            total += weight;
        }
        let blend = match total > 0.0 {
            true => DAffine3::from_mat3_translation(linear / total, offset / total),
            false => *indexed(joints, 0, "joint")?,
        };
        posed.push(blend.transform_point3(mesh.positions[vertex].as_dvec3()));

        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = blend.matrix3;
        let sign = blend.matrix3.determinant().signum();
        mirrored += usize::from(sign < 0.0);
        if let Some(normal) = mesh.normals.get_mut(vertex) {
            let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
            *normal = (cofactors * normal.as_dvec3() * sign).normalize_or_zero().as_vec3();
        }
        if let Some(tangent) = mesh.tangents.get_mut(vertex) {
            let transformed = (blend.matrix3 * tangent.truncate().as_dvec3()).normalize_or_zero();
            *tangent = transformed.as_vec3().extend(tangent.w * sign as f32);
        }
    }
    if mirrored * 2 > count && mesh.topology == crate::Topology::Triangles {
        mesh.indices.as_chunks_mut::<3>().0.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    Ok(mesh.set_positions(posed).translation)
}
