//! A binary bounding volume hierarchy in a layout that the CPU and shaders both read.

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec3A};
use obvhs::BvhBuildParams;

/// A ray that leaves a box this much sooner than it enters still counts, since rounding would lose flat boxes.
pub(crate) const BOX_SLACK: f32 = 1.000_001;
/// Stands in for the infinite inverse of a direction's zero, which would give NaN on a box's side.
pub(crate) const MAX_INVERSE: f32 = 1e30;

/// An axis-aligned box in f32.
#[derive(Clone, Copy)]
pub(crate) struct Aabb {
    pub min: Vec3,
    pub max: Vec3,
}

impl Aabb {
    const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    pub fn of(points: impl Iterator<Item = Vec3>) -> Self {
        points.fold(Self::EMPTY, |all, point| all.union(Self { min: point, max: point }))
    }

    pub fn of_triangle([a, b, c]: [Vec3; 3]) -> Self {
        Self { min: a.min(b).min(c), max: a.max(b).max(c) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// One box of a [`Bvh`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct BvhNode {
    /// The lowest corner.
    pub min: Vec3,
    /// The number of items in a leaf; zero for an inner node.
    pub count: u32,
    /// The highest corner.
    pub max: Vec3,
    /// A leaf's first entry in `items`, or the first of an inner node's two adjacent children.
    pub first: u32,
}

/// One or more trees over numbered items.
#[derive(Clone, Debug, Default)]
pub struct Bvh {
    /// The boxes of every tree.
    pub nodes: Vec<BvhNode>,
    /// What the leaves hold.
    pub items: Vec<u32>,
}

impl Bvh {
    /// No leaf lies deeper than this, so a traversal's stack has a fixed size.
    pub const MAX_DEPTH: usize = 48;

    /// A tree over `boxes` with its root at node 0, or no node if there is no box. `item` names each box.
    pub(crate) fn build(boxes: &[Aabb], max_leaf_items: u32, item: impl Fn(u32) -> u32) -> Self {
        if boxes.is_empty() {
            return Self::default();
        }
        // The builder compares areas in f32, which overflow or vanish at the scales that scenes come in.
        let Aabb { min, max } = boxes.iter().copied().fold(boxes[0], Aabb::union);
        let scale = (max - min).max_element().max(1e-30).recip();
        let unit = |point: Vec3| Vec3A::from((point - min) * scale);
        let scaled: Vec<_> = boxes.iter().map(|aabb| obvhs::aabb::Aabb::new(unit(aabb.min), unit(aabb.max))).collect();
        let settings = BvhBuildParams { max_prims_per_leaf: max_leaf_items, ..BvhBuildParams::fast_build() };
        let built = obvhs::bvh2::builder::build_bvh2(&scaled, settings, &mut Default::default());

        let mut bvh = Self { nodes: vec![BvhNode::zeroed()], items: Vec::with_capacity(boxes.len()) };
        bvh.copy_node(&built, 0, 0, 0, boxes);
        bvh.items.iter_mut().for_each(|index| *index = item(*index));
        bvh
    }

    /// Copies a subtree with exact boxes. One that would pass the depth limit becomes a single leaf.
    fn copy_node(&mut self, built: &obvhs::bvh2::Bvh2, from: usize, to: usize, depth: usize, boxes: &[Aabb]) {
        let source = &built.nodes[from];
        if !source.is_leaf() && depth < Self::MAX_DEPTH {
            let first = self.nodes.len();
            self.nodes.extend([BvhNode::zeroed(); 2]);
            for child in 0..2 {
                self.copy_node(built, source.first_index as usize + child, first + child, depth + 1, boxes);
            }
            let (a, b) = (self.nodes[first], self.nodes[first + 1]);
            self.nodes[to] = BvhNode { min: a.min.min(b.min), max: a.max.max(b.max), count: 0, first: first as u32 };
            return;
        }

        let first = self.items.len();
        let mut next = Some(source);
        let mut pending = Vec::new();
        while let Some(node) = next {
            let start = node.first_index as usize;
            match node.is_leaf() {
                true => self.items.extend(&built.primitive_indices[start..][..node.prim_count as usize]),
                false => pending.extend(&built.nodes[start..][..2]),
            }
            next = pending.pop();
        }
        let leaf_boxes = self.items[first..].iter().map(|&index| boxes[index as usize]);
        let Aabb { min, max } = leaf_boxes.fold(Aabb::EMPTY, Aabb::union);
        self.nodes[to] = BvhNode { min, max, count: (self.items.len() - first) as u32, first: first as u32 };
    }

    /// Adds another tree, with `offset` added to its items, and returns its root.
    pub(crate) fn append(&mut self, other: &Self, offset: u32) -> u32 {
        let root = self.nodes.len() as u32;
        let items = self.items.len() as u32;
        let moved =
            |node: &BvhNode| BvhNode { first: node.first + if node.count == 0 { root } else { items }, ..*node };
        self.nodes.extend(other.nodes.iter().map(moved));
        self.items.extend(other.items.iter().map(|item| item + offset));
        root
    }

    /// Visits the items that a ray may hit before `max_distance`, near ones first. `visit` returns the new maximum.
    pub(crate) fn traverse(
        &self,
        root: u32,
        origin: Vec3,
        direction: Vec3,
        mut max_distance: f32,
        mut visit: impl FnMut(u32, f32) -> f32,
    ) -> f32 {
        let origin = Vec3A::from(origin);
        let inverse = Vec3A::from(direction).recip().clamp(Vec3A::splat(-MAX_INVERSE), Vec3A::splat(MAX_INVERSE));
        let entry = |index: u32, max_distance: f32| {
            let node = &self.nodes[index as usize];
            let a = (Vec3A::from(node.min) - origin) * inverse;
            let b = (Vec3A::from(node.max) - origin) * inverse;
            let near = a.min(b).max_element().max(0.0);
            let far = a.max(b).min_element().min(max_distance);
            if near <= far * BOX_SLACK { near } else { f32::INFINITY }
        };

        // Nodes to visit, each with the distance at which the ray enters it.
        let mut stack = [(0, 0.0); Self::MAX_DEPTH + 2];
        stack[0] = (root, entry(root, max_distance));
        let mut height = 1;
        while height > 0 {
            height -= 1;
            let (index, near) = stack[height];
            if near == f32::INFINITY || near > max_distance {
                continue;
            }
            let node = &self.nodes[index as usize];
            if node.count > 0 {
                for &item in &self.items[node.first as usize..][..node.count as usize] {
                    max_distance = visit(item, max_distance);
                }
            } else {
                let a = (node.first, entry(node.first, max_distance));
                let b = (node.first + 1, entry(node.first + 1, max_distance));
                (stack[height], stack[height + 1]) = if a.1 < b.1 { (b, a) } else { (a, b) };
                height += 2;
            }
        }
        max_distance
    }
}
