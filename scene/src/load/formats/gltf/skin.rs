//! A glTF skin's joints, and the influences that they have on a primitive.

use glam::{DAffine3, DVec3, Mat4};

use super::accessor::Accessors;
use super::nodes::Tree;
use crate::error::indexed;
use crate::load::formats::skin;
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

/// See [`skin::pose`].
pub fn pose(mesh: &mut MeshData, sets: &[Influences], joints: &[DAffine3]) -> Result<DVec3, Error> {
    let count = mesh.positions.len();
    if sets.iter().any(|set| set.joints.len() != count || set.weights.len() != count) {
        return Err(Error::Damaged(format!("a mesh has {count} positions and another number of joints or weights")));
    }
    skin::pose(mesh, joints, |vertex| {
        sets.iter()
            .flat_map(move |set| set.joints[vertex].map(|joint| joint as usize).into_iter().zip(set.weights[vertex]))
    })
}
