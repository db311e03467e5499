//! Poses skinned meshes once, at load.

use glam::{DAffine3, DMat3, DVec3, Mat4};

use super::accessor::Accessors;
use super::nodes::Tree;
use crate::error::indexed;
use crate::{Error, MeshData};

/// Four joints and their weights for each vertex.
pub struct Influences {
    pub joints: Vec<[f32; 4]>,
    pub weights: Vec<[f32; 4]>,
}

/// For each joint of a skin, the transform from the mesh's space to the scene's.
pub fn joint_matrices(accessors: &Accessors, skin: usize, tree: &Tree) -> Result<Vec<DAffine3>, Error> {
    let skin = indexed(&accessors.document.skins, skin, "skin")?;
    let binds = skin.inverse_bind_matrices.map_or(Ok(Vec::new()), |accessor| accessors.floats::<16>(accessor))?;
    let matrix = |(i, &joint): (usize, &usize)| {
        let bind = binds.get(i).map_or(Mat4::IDENTITY, Mat4::from_cols_array).as_dmat4();
        Ok(*indexed(&tree.transforms, joint, "joint node")? * DAffine3::from_mat4(bind))
    };
    skin.joints.iter().enumerate().map(matrix).collect()
}

/// Poses `mesh`. Its new positions are relative to the returned point, so that f32 holds them far from the origin.
pub fn pose(mesh: &mut MeshData, sets: &[Influences], joints: &[DAffine3]) -> Result<DVec3, Error> {
    let count = mesh.positions.len();
    if sets.iter().any(|set| set.joints.len() != count || set.weights.len() != count) {
        return Err(Error::Damaged(format!("a mesh has {count} positions and another number of joints or weights")));
    }
    let mut posed = Vec::with_capacity(count);
    let mut mirrored = 0;
    for vertex in 0..count {
        let mut linear = DMat3::ZERO;
        let mut offset = DVec3::ZERO;
        let mut total = 0.0;
        let influences = sets.iter().flat_map(|set| set.joints[vertex].into_iter().zip(set.weights[vertex]));
        for (joint, weight) in influences.filter(|influence| influence.1 > 0.0) {
            let joint = indexed(joints, joint as usize, "joint")?;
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
