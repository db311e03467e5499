//! UsdSkel: the joints that pose a mesh, as its skeleton's animation has them or at rest.

use std::collections::HashMap;

use glam::DAffine3;

use super::values::{Rows, Sample, compose};

pub struct Skin {
    /// From the mesh's space to the skeleton's, in the mesh's order.
    pub joints: Vec<DAffine3>,
    /// From the skeleton's space to the mesh's.
    pub to_mesh: DAffine3,
    indices: Vec<usize>,
    weights: Rows,
    /// For each point, or for all if there are no more.
    influences: usize,
}

impl Skin {
    /// `None` for a `mesh` that no skeleton moves.
    pub fn read(mesh: &Sample) -> Option<Self> {
        let indices: Vec<usize> = mesh.rows("primvars:skel:jointIndices").indices().collect();
        indices.first()?;
        let skeleton = mesh.inherited_target("skel:skeleton")?;
        let names = skeleton.texts("joints");
        let places: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        let posed = pose(&skeleton, &names, &places)?;

        let binds = skeleton.rows("bindTransforms");
        let geometry_bind = mesh.rows("primvars:skel:geomBindTransform").matrix(0).unwrap_or_default();
        let joint = |name: &String| {
            let &place = places.get(name.as_str())?;
            Some(posed[place] * binds.matrix(place)?.inverse() * geometry_bind)
        };
        let own_names = mesh.texts("skel:joints");
        let order = if own_names.is_empty() { &names } else { &own_names };
        let influences =
            mesh.metadata("primvars:skel:jointIndices", "elementSize").and_then(|size| Rows::of(size).indices().next());
        Some(Self {
            joints: order.iter().map(|name| joint(name).unwrap_or(geometry_bind)).collect(),
            to_mesh: mesh.world_transform().inverse() * skeleton.world_transform(),
            influences: influences.unwrap_or(1).clamp(1, indices.len()),
            indices,
            weights: mesh.rows("primvars:skel:jointWeights"),
        })
    }

    pub fn influences(&self, point: usize) -> impl Iterator<Item = (usize, f32)> {
        let first = if self.indices.len() == self.influences { 0 } else { point * self.influences };
        (first..first + self.influences)
            .filter_map(|index| Some((*self.indices.get(index)?, *self.weights.values.get(index)? as f32)))
    }
}

/// Each joint in the skeleton's space. A joint's name is its path, and its parent comes before it.
fn pose(skeleton: &Sample, names: &[String], places: &HashMap<&str, usize>) -> Option<Vec<DAffine3>> {
    let rest = skeleton.rows("restTransforms");
    let mut local: Vec<Option<DAffine3>> = (0..names.len()).map(|joint| rest.matrix(joint)).collect();
    if let Some(animation) = skeleton.inherited_target("skel:animationSource") {
        let columns = ["scales", "rotations", "translations"].map(|name| animation.rows(name));
        for (index, name) in animation.texts("joints").iter().enumerate().take(columns[2].len()) {
            places.get(name.as_str()).into_iter().for_each(|&joint| local[joint] = Some(compose(&columns, index)));
        }
    }

    let mut posed: Vec<DAffine3> = Vec::new();
    for (name, local) in names.iter().zip(local) {
        let parent = name.rmatch_indices('/').find_map(|(end, _)| posed.get(*places.get(&name[..end])?));
        posed.push(parent.copied().unwrap_or_default() * local?);
    }
    Some(posed).filter(|posed| !posed.is_empty())
}
