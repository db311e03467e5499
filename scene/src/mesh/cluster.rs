//! A binary tree of clusters over one mesh, which serves both culling and levels of detail.
//!
//! Leaves hold the mesh's own primitives. A parent holds a simplified copy of its children, in which every vertex that
//! it shares with the rest of the mesh is locked, so any cut through the tree is free of cracks. The weakness: those
//! borders stay at full detail, so a cluster cannot get much simpler than its outline.

use std::ops::Range;

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};
use rustc_hash::FxHashMap;

use super::data::{Topology, Vertex, distinct, position_ids};
use crate::Bounds;
use crate::bvh::binary::Aabb;

/// Smaller leaves cull more tightly, and each costs a command and a draw.
const MAX_LEAF_PRIMITIVES: usize = 384;
/// Below this many triangles a draw's fixed cost dominates, so a coarser level gains nothing.
const MIN_TRIANGLES: usize = 24;
/// A level is kept only if it has at most this fraction of the triangles below it.
const MAX_TRIANGLE_RATIO: f32 = 0.8;
/// Where neither half of so many triangles could be simplified, seams are the cause and not borders, and it is not tried again.
const MAX_STUCK_TRIANGLES: usize = 32 * MAX_LEAF_PRIMITIVES;
/// What the simplifier's error weighs the normal and the colour by, beside the position.
const ATTRIBUTE_WEIGHTS: [f32; 6] = [0.25, 0.25, 0.25, 0.5, 0.5, 0.5];
/// The spacing of a point cloud is measured at one point in this many.
const SPACING_STRIDE: usize = 24;

/// A part of a mesh at one level of detail.
#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    /// The middle of the box that holds this cluster and all below it.
    pub center: Vec3,
    /// Half that box's size.
    pub half_size: Vec3,
    /// How far this level deviates from the mesh, in the mesh's units: zero for a leaf, and infinite for a cluster that
    /// only groups its children and has no indices.
    pub error: f32,
    /// The first of its indices.
    pub first_index: u32,
    /// How many indices it has.
    pub index_count: u32,
    /// The first of the adjacent clusters that refine it.
    pub first_child: u32,
    /// Zero for a leaf, otherwise one or two.
    pub child_count: u32,
    /// The mesh that it belongs to.
    pub mesh: u32,
}

impl Cluster {
    /// The clusters that refine it.
    pub fn children(&self) -> Range<u32> {
        self.first_child..self.first_child + self.child_count
    }

    /// The box that holds it and all below it, in its mesh's space.
    pub fn bounds(&self) -> Bounds {
        let center = self.center.as_dvec3();
        let half = self.half_size.as_dvec3();
        Bounds { min: center - half, max: center + half }
    }
}

/// Reorders primitives so that halving the list, again and again, gives compact clusters.
pub(crate) fn sort_spatially(indices: &mut [u32], vertices: &[Vertex], topology: Topology) {
    fn split(items: &mut [(Vec3, u32)]) {
        if items.len() <= MAX_LEAF_PRIMITIVES {
            // Within a leaf the author's order stands: coplanar decals and blended layers rely on it.
            return items.sort_unstable_by_key(|item| item.1);
        }
        let Aabb { min, max } = Aabb::of(items.iter().map(|item| item.0));
        let axis = (max - min).max_position();
        let middle = items.len() / 2;
        items.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1)));
        let (low, high) = items.split_at_mut(middle);
        rayon::join(|| split(low), || split(high));
    }
    let corners = topology.corners();
    let centroid = |primitive: &[u32]| primitive.iter().map(|&i| vertices[i as usize].position).sum::<Vec3>();
    let mut items: Vec<(Vec3, u32)> = indices.chunks_exact(corners).map(centroid).zip(0..).collect();
    split(&mut items);
    let sorted: Vec<u32> =
        items.iter().flat_map(|item| &indices[item.1 as usize * corners..][..corners]).copied().collect();
    indices.copy_from_slice(&sorted);
}

/// Gives each of a cloud's spatially sorted points the distance to its neighbours, taking them to sample a surface.
pub(crate) fn measure_spacing(indices: &[u32], vertices: &mut [Vertex]) {
    if indices.len() > MAX_LEAF_PRIMITIVES {
        let (low, high) = indices.split_at(indices.len() / 2);
        return [low, high].into_iter().for_each(|half| measure_spacing(half, vertices));
    }
    let points: Vec<Vec3> = indices.iter().map(|&index| vertices[index as usize].position).collect();
    let nearest = |a: &Vec3| points.iter().map(|b| a.distance(*b)).filter(|&gap| gap > 0.0).fold(f32::MAX, f32::min);
    let mut gaps: Vec<f32> = points.iter().step_by(SPACING_STRIDE).map(nearest).collect();
    gaps.sort_by(f32::total_cmp);
    indices.iter().for_each(|&index| vertices[index as usize].uvs[1] = glam::Vec2::splat(gaps[gaps.len() / 2]));
}

/// Builds the tree over spatially sorted `indices`, appending the coarser levels to them. The root comes first.
pub(crate) fn build(indices: &mut Vec<u32>, vertices: &[Vertex], topology: Topology) -> Vec<Cluster> {
    let builder = TreeBuilder::new(indices, vertices, topology);
    let (mut root, mut coarsest) = builder.subtree(0..indices.len() / topology.corners());
    // The root has no neighbours to match, so it can be halved further, for instances that are far away.
    while let Some(level) = builder.simplify(&coarsest, 0..u32::MAX as usize) {
        coarsest = level.clone();
        root = Node { extent: root.extent, content: Content::Coarse(level), children: vec![root] };
    }

    let mut clusters = Vec::new();
    let mut queue = std::collections::VecDeque::from([root]);
    while let Some(Node { extent: Aabb { min, max }, content, children }) = queue.pop_front() {
        let (error, range) = match content {
            Content::Original(range) => (0.0, range),
            Content::Group => (f32::INFINITY, 0..0),
            Content::Coarse(level) => {
                indices.extend(&level.indices);
                (level.error, indices.len() - level.indices.len()..indices.len())
            }
        };
        clusters.push(Cluster {
            center: (min + max) * 0.5,
            half_size: (max - min) * 0.5,
            error,
            first_index: range.start as u32,
            index_count: range.len() as u32,
            first_child: (clusters.len() + 1 + queue.len()) as u32,
            child_count: children.len() as u32,
            mesh: 0,
        });
        queue.extend(children);
    }
    clusters
}

/// A level of detail.
#[derive(Clone)]
struct Level {
    indices: Vec<u32>,
    error: f32,
}

enum Content {
    Original(Range<usize>),
    Coarse(Level),
    Group,
}

struct Node {
    extent: Aabb,
    content: Content,
    children: Vec<Node>,
}

/// The first and the last primitive that touch a position.
#[derive(Clone, Copy)]
struct Users {
    first: u32,
    last: u32,
}

struct TreeBuilder<'a> {
    indices: &'a [u32],
    vertices: &'a [Vertex],
    topology: Topology,
    /// For each vertex, the primitives that touch its position.
    users: Vec<Users>,
    /// For each vertex, whether another at its position has other texture coordinates or another colour.
    seam: Vec<bool>,
}

impl<'a> TreeBuilder<'a> {
    fn new(indices: &'a [u32], vertices: &'a [Vertex], topology: Topology) -> Self {
        let (count, ids) = position_ids(vertices.iter().map(|vertex| vertex.position));

        let mut users = vec![Users { first: u32::MAX, last: 0 }; count];
        for (corner, &index) in indices.iter().enumerate() {
            let users = &mut users[ids[index as usize] as usize];
            let primitive = (corner / topology.corners()) as u32;
            *users = Users { first: users.first.min(primitive), last: primitive };
        }

        let mut first_vertex = vec![None; count];
        let mut seam = vec![false; count];
        for (vertex, &id) in vertices.iter().zip(&ids) {
            let other: &Vertex = first_vertex[id as usize].get_or_insert(vertex);
            seam[id as usize] |= other.uvs[0] != vertex.uvs[0] || other.color != vertex.color;
        }

        let (users, seam) = ids.iter().map(|&id| (users[id as usize], seam[id as usize])).unzip();
        Self { indices, vertices, topology, users, seam }
    }

    /// The tree over a range of primitives, and the coarsest level that covers them all.
    fn subtree(&self, primitives: Range<usize>) -> (Node, Level) {
        if primitives.len() <= MAX_LEAF_PRIMITIVES {
            let range = primitives.start * self.topology.corners()..primitives.end * self.topology.corners();
            let indices = self.indices[range.clone()].to_vec();
            let extent = Aabb::of(indices.iter().map(|&i| self.vertices[i as usize].position));
            return (
                Node { extent, content: Content::Original(range), children: vec![] },
                Level { indices, error: 0.0 },
            );
        }
        let middle = primitives.start + primitives.len() / 2;
        let ((low, low_level), (high, high_level)) =
            rayon::join(|| self.subtree(primitives.start..middle), || self.subtree(middle..primitives.end));
        let extent = low.extent.union(high.extent);
        let merged = Level {
            indices: [low_level.indices, high_level.indices].concat(),
            error: low_level.error.max(high_level.error),
        };
        let is_stuck = [&low, &high].iter().all(|half| matches!(half.content, Content::Group))
            && merged.indices.len() / 3 > MAX_STUCK_TRIANGLES;
        let (content, coarsest) = match (!is_stuck).then(|| self.simplify(&merged, primitives)).flatten() {
            Some(level) => (Content::Coarse(level.clone()), level),
            None => (Content::Group, merged),
        };
        (Node { extent, content, children: vec![low, high] }, coarsest)
    }

    /// Halves `level`, leaving in place every vertex that a primitive outside `primitives` touches.
    fn simplify(&self, level: &Level, primitives: Range<usize>) -> Option<Level> {
        if self.topology != Topology::Triangles || level.indices.len() < MIN_TRIANGLES * 6 {
            return None;
        }
        let used = distinct(&level.indices);
        let places: FxHashMap<u32, u32> = used.iter().copied().zip(0..).collect();
        let local: Vec<u32> = level.indices.iter().map(|index| places[index]).collect();
        let vertices = || used.iter().map(|&i| &self.vertices[i as usize]);
        let positions: Vec<Vec3> = vertices().map(|vertex| vertex.position).collect();
        let attributes: Vec<f32> = vertices()
            .flat_map(|vertex| {
                let [x, y, z, _] = vertex.normal.map(|c| f32::from(c) / 32767.0);
                let [r, g, b, _] = vertex.color.map(|c| f32::from(c) / 65535.0);
                [x, y, z, r, g, b]
            })
            .collect();

        let flag = |&i: &u32| {
            let Users { first, last } = self.users[i as usize];
            if !primitives.contains(&(first as usize)) || !primitives.contains(&(last as usize)) {
                SimplifyVertex::Lock
            } else if self.seam[i as usize] {
                SimplifyVertex::Protect
            } else {
                SimplifyVertex::None
            }
        };
        let flags: Vec<SimplifyVertex> = used.iter().map(flag).collect();

        // A locked vertex costs a triangle, and a long border must not starve what lies within it.
        let border = flags.iter().filter(|&&flag| flag == SimplifyVertex::Lock).count();
        let target = (local.len() / 6).max(if border > 0 { border + MAX_LEAF_PRIMITIVES / 2 } else { 0 });
        if (target * 3) as f32 > local.len() as f32 * MAX_TRIANGLE_RATIO {
            return None;
        }

        let mut error = 0.0;
        let simplified = meshopt::simplify_with_attributes_and_locks(
            &local,
            &VertexDataAdapter::new(bytemuck::cast_slice(&positions), size_of::<Vec3>(), 0).ok()?,
            &attributes,
            &ATTRIBUTE_WEIGHTS,
            size_of_val(&ATTRIBUTE_WEIGHTS),
            &flags,
            target * 3,
            f32::MAX,
            // Permissive lets flat-shaded meshes, in which every edge is a seam of normals, simplify at all.
            SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive,
            Some(&mut error),
        );
        let worthwhile = !simplified.is_empty() && simplified.len() as f32 <= local.len() as f32 * MAX_TRIANGLE_RATIO;
        // A coarse level is never exact, since texture coordinates may slide, so full detail must not select it.
        let error = level.error.hypot(error).max(f32::MIN_POSITIVE);
        worthwhile.then(|| Level { indices: simplified.iter().map(|&i| used[i as usize]).collect(), error })
    }
}
