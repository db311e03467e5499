//! What a file lists by name: its nodes, animations, variants and scenes.

use std::ops::Range;

use serde::Serialize;

use crate::Up;

/// What a file lists by name. That of a scene from memory is empty.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// The file's format.
    pub format: Option<FileFormat>,
    /// Those of the scene that was loaded, each after its parent.
    pub nodes: Vec<Node>,
    /// The names of its animations. A name may be empty, here and below.
    pub animations: Vec<String>,
    /// How long the animation lasts that it was posed by, if it was.
    pub animation_seconds: Option<f64>,
    /// Those of its material variants.
    pub variants: Vec<String>,
    /// Those of its scenes, or of a slicer's plates.
    pub scenes: Vec<String>,
    /// For a PLY file of splats, the axis that their centres alone suggest.
    pub(crate) up_as_points: Option<Up>,
}

/// The format of a model's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum FileFormat {
    Gltf,
    Fbx,
    Obj,
    Ply,
    Stl,
    #[serde(rename = "3mf")]
    ThreeMf,
    Usd,
    Collada,
    Vox,
    Step,
    Splat,
    Spz,
    Sog,
}

/// A node of a file.
#[derive(Clone, Debug)]
pub struct Node {
    /// It may be empty.
    pub name: String,
    /// An index into [`Contents::nodes`].
    pub parent: Option<usize>,
    /// Its own rows of the instance table. A node that is left out may have none.
    pub instances: Range<usize>,
    /// Why it is not drawn, if it is not.
    pub left_out: Option<LeftOut>,
}

/// Why a node is not drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LeftOut {
    /// The file or the user hides it.
    Hidden,
    /// Its name, or a parent's, is that of a collision proxy or a trigger volume.
    ProxyName,
    /// Its material's name is.
    ProxyMaterial,
    /// It has no material, and lies on surfaces that have one.
    Coincident,
}
