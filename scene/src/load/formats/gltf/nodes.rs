//! The node tree, flattened to transforms in the scene's space.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec3, Vec4};

use super::accessor::Accessors;
use super::schema::{Document, Node};
use crate::error::indexed;
use crate::load::import::NodeRole;
use crate::{Error, limits};

/// Each node's parent, in a tree with no cycle and of no more levels than the limit.
pub struct Parents(Vec<Option<usize>>);

impl Parents {
    /// From each node's `children`.
    pub fn new(children: impl ExactSizeIterator<Item = Vec<usize>>) -> Result<Self, Error> {
        let mut parents = vec![None; children.len()];
        for (parent, children) in children.enumerate() {
            for child in children {
                indexed(&parents, child, "node")?;
                if parents[child].replace(parent).is_some_and(|other| other != parent) {
                    return Err(Error::Damaged(format!("node {child} has two parents, or is part of a cycle")));
                }
            }
        }
        // Each node climbs to one whose depth is known. A depth of 0 is not.
        let mut depths = vec![0; parents.len()];
        let mut ancestors = Vec::new();
        for node in 0..parents.len() {
            let mut above = Some(node);
            while let Some(unknown) = above.filter(|&above| depths[above] == 0) {
                ancestors.push(unknown);
                if ancestors.len() > parents.len() {
                    return Err(Error::Damaged("its nodes form a cycle".into()));
                }
                above = parents[unknown];
            }
            let mut depth = above.map_or(0, |above| depths[above]);
            for node in ancestors.drain(..).rev() {
                limits::NODE_DEPTH.count(&mut depth)?;
                depths[node] = depth;
            }
        }
        Ok(Self(parents))
    }
}

pub struct Tree {
    pub parents: Vec<Option<usize>>,
    /// Every node, parents first.
    order: Vec<usize>,
    /// For every node, in the scene or not: a joint may lie outside it. Filled by [`Tree::compute_transforms`].
    pub transforms: Vec<DAffine3>,
    /// The nodes of the chosen scene, parents first.
    pub in_scene: Vec<usize>,
}

impl Tree {
    /// For `scene`, or else the file's default, or else the first that has nodes.
    pub fn new(document: &Document, Parents(parents): Parents, scene: Option<usize>) -> Result<Self, Error> {
        let nodes = &document.nodes;
        let roots: Vec<usize> = (0..nodes.len()).filter(|&node| parents[node].is_none()).collect();
        let order = depth_first(nodes, &roots)?;
        let first_with_nodes = document.scenes.iter().position(|scene| !scene.nodes.is_empty());
        let in_scene = match scene.or(document.scene).or(first_with_nodes) {
            Some(scene) if !document.scenes.is_empty() => {
                depth_first(nodes, &indexed(&document.scenes, scene, "scene")?.nodes)?
            }
            _ => order.clone(),
        };
        Ok(Self { parents, order, transforms: vec![DAffine3::IDENTITY; nodes.len()], in_scene })
    }

    /// Computes the transforms, under that of the `root`.
    pub fn compute_transforms(&mut self, nodes: &[Node], root: DAffine3) {
        for &node in &self.order {
            self.transforms[node] =
                self.parents[node].map_or(root, |parent| self.transforms[parent]) * local_transform(&nodes[node]);
        }
    }

    /// Each node's role, which its children share.
    pub fn roles(&self, nodes: &[Node], mut by_name: impl FnMut(&str) -> NodeRole) -> Vec<NodeRole> {
        let mut roles = vec![NodeRole::Drawn; nodes.len()];
        for &index in &self.order {
            let node = &nodes[index];
            let inherited = self.parents[index].map_or(NodeRole::Drawn, |parent| roles[parent]);
            let named = node.name.as_deref().map_or(NodeRole::Drawn, &mut by_name);
            let is_volume = super::attachments::is_trigger(node) && node.children.is_empty();
            let own = if is_volume || node.extensions.visibility["visible"] == false {
                named.max(NodeRole::Invisible)
            } else {
                named
            };
            roles[index] = own.max(inherited);
        }
        roles
    }
}

/// Each node at or below `roots` once, parents first. It keeps its own stack, so depth costs nothing.
fn depth_first(nodes: &[Node], roots: &[usize]) -> Result<Vec<usize>, Error> {
    let mut order = Vec::new();
    let mut visited = vec![false; nodes.len()];
    let mut stack: Vec<usize> = roots.iter().rev().copied().collect();
    while let Some(index) = stack.pop() {
        let node = indexed(nodes, index, "node")?;
        if !std::mem::replace(&mut visited[index], true) {
            order.push(index);
            stack.extend(node.children.iter().rev());
        }
    }
    Ok(order)
}

fn local_transform(node: &Node) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
        None => compose(
            node.translation.into(),
            node.rotation.map_or(DVec4::W, DVec4::from),
            node.scale.map_or(DVec3::ONE, DVec3::from),
        ),
    }
}

fn compose(translation: DVec3, rotation: DVec4, scale: DVec3) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(rotation.normalize_or(DVec4::W)), translation)
}

/// The transforms of a node's copies under EXT_mesh_gpu_instancing, or the identity alone.
pub fn copies(accessors: &Accessors, node: &Node) -> Result<Vec<DAffine3>, Error> {
    let Some(instancing) = &node.extensions.instancing else { return Ok(vec![DAffine3::IDENTITY]) };
    let column = |name: &str| match instancing.attributes.get(name) {
        Some(&accessor) => {
            limits::INSTANCES.check(accessors.get(accessor)?.count as u64)?;
            accessors.floats::<4>(accessor)
        }
        None => Ok(Vec::new()),
    };
    let translations = column("TRANSLATION")?;
    let rotations = column("ROTATION")?;
    let scales = column("SCALE")?;
    let at = |column: &[[f32; 4]], i: usize, absent: Vec4| column.get(i).map_or(absent, |&row| row.into()).as_dvec4();
    let copy = |i: usize| {
        let scale = at(&scales, i, Vec3::ONE.extend(0.0)).truncate();
        compose(at(&translations, i, Vec4::ZERO).truncate(), at(&rotations, i, Vec4::W), scale)
    };
    Ok((0..translations.len().max(rotations.len()).max(scales.len()).max(1)).map(copy).collect())
}
