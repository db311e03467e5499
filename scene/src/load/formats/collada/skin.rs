//! COLLADA's skins.

use std::collections::HashMap;

use glam::DAffine3;

use super::geometry::indices;
use super::library::{Library, matrix};
use super::transforms::Pose;
use crate::load::formats::xml::{Element, numbers};

/// Where the nodes of a visual scene stand.
#[derive(Default)]
pub struct Skeletons<'a> {
    /// By the place of a node's element.
    transforms: HashMap<usize, DAffine3>,
    /// The places of the nodes with an sid, an id or a name, in ascending order.
    named: HashMap<(&'static str, &'a str), Vec<usize>>,
}

const NAMES: [&str; 3] = ["sid", "id", "name"];

impl<'a> Skeletons<'a> {
    pub fn new(scene: Element<'a>, pose: &Pose<'a>) -> Self {
        let mut skeletons = Self::default();
        for parent in [scene].into_iter().chain(scene.descendants().filter(|element| element.name() == "node")) {
            let above = skeletons.transform(parent);
            skeletons
                .transforms
                .extend(parent.children_named("node").map(|node| (node.index, above * pose.transform(node))));
            for (kind, name) in NAMES.into_iter().filter_map(|kind| Some((kind, parent.attribute(kind)?))) {
                skeletons.named.entry((kind, name)).or_default().push(parent.index);
            }
        }
        skeletons
    }

    /// From a `node`'s space to the scene's.
    pub fn transform(&self, node: Element) -> DAffine3 {
        self.transforms.get(&node.index).copied().unwrap_or_default()
    }

    /// Several skeletons may have a joint of one `name`, so it is the first from the `root` on.
    fn joint(&self, name: &'a str, root: usize) -> Option<DAffine3> {
        let places = NAMES.into_iter().find_map(|kind| self.named.get(&(kind, name)))?;
        let place = places.get(places.partition_point(|&place| place < root)).or(places.first())?;
        self.transforms.get(place).copied()
    }
}

pub struct Skin {
    /// From the mesh's space to the scene's. The last is for what no joint moves.
    pub joints: Vec<DAffine3>,
    /// Joints and their weights, for each row of the positions.
    influences: Vec<Vec<(usize, f32)>>,
}

impl Skin {
    /// The `skin` that an `instance` of a controller uses, in a node that stands at `unskinned`.
    pub fn read<'a>(
        library: &Library<'a>,
        skeletons: &Skeletons<'a>,
        (instance, skin): (Element<'a>, Element<'a>),
        unskinned: DAffine3,
    ) -> Option<Self> {
        let bind_shape = matrix(&Vec::from_iter(numbers(skin.child("bind_shape_matrix").map_or("", Element::text))));
        let names =
            library.input(skin.child("joints")?, "JOINT")?.children().find(|child| child.name().ends_with("_array"))?;
        let binds = library.source(library.input(skin.child("joints")?, "INV_BIND_MATRIX")?);
        let roots = instance.children_named("skeleton").filter_map(|root| library.get("node", root.text()));
        let root = roots.map(|root| root.index).min().unwrap_or(0);
        let joint = |(name, bind): (&'a str, &[f64])| {
            skeletons.joint(name, root).map_or(unskinned, |joint| joint * matrix(bind))
        };
        let joints = names.text().split_ascii_whitespace().zip(binds.values.chunks_exact(16)).map(joint);
        let joints: Vec<DAffine3> = joints.chain([unskinned]).map(|joint| joint * bind_shape).collect();

        let table = skin.child("vertex_weights")?;
        let weights = library.source(library.input(table, "WEIGHT")?);
        let is_weight_first = table
            .children_named("input")
            .any(|input| input.attribute("semantic") == Some("WEIGHT") && input.integer("offset") == Some(0));
        let pairs: Vec<usize> = indices(table.child("v")?).collect();
        let mut pairs = pairs.as_chunks().0.iter().map(|&[first, second]| {
            let (joint, weight) = if is_weight_first { (second, first) } else { (first, second) };
            (joint.min(joints.len() - 1), weights.values.get(weight).copied().unwrap_or(0.0) as f32)
        });
        let influences = indices(table.child("vcount")?).map(|count| pairs.by_ref().take(count).collect()).collect();
        Some(Self { joints, influences })
    }

    pub fn influences(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let own = self.influences.get(row).map_or(&[][..], Vec::as_slice);
        own.iter().copied().chain(own.is_empty().then_some((self.joints.len() - 1, 1.0)))
    }
}
