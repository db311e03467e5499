//! A binary tree of clusters over one mesh, which serves both culling and levels of detail.
//!
//! Leaves hold the mesh's own primitives. A parent holds a simplified copy of its children, in which every vertex that
//! it shares with the rest of the mesh is locked, so any cut through the tree is free of cracks. The weakness: those
//! borders stay at full detail, so a cluster cannot get much simpler than its outline.

use std::ops::Range;

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};

use crate::Bounds;
use crate::mesh::{Topology, Vertex};

/// Smaller leaves cull more tightly, and each costs a command and a draw.
const LEAF_PRIMITIVES: usize = 384;
/// Below this many triangles a draw's fixed cost dominates, so a coarser level gains nothing.
const MIN_TRIANGLES: usize = 24;
/// A level is kept only if it has at most this share of the triangles below it.
const WORTHWHILE: f32 = 0.8;

/// A part of a mesh at one level of detail.
#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    /// The middle of the box that holds this cluster and all below it.
    pub center: Vec3,
    /// Half that box's size.
    pub half_size: Vec3,
    /// How far this level strays from the mesh, in the mesh's units: zero for a leaf, and infinite for a cluster that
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
        if items.len() <= LEAF_PRIMITIVES {
            // Within a leaf the author's order stands: coplanar decals and blended layers rely on it.
            return items.sort_unstable_by_key(|item| item.1);
        }
        let (min, max) = extent(items.iter().map(|item| item.0));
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
    if indices.len() > LEAF_PRIMITIVES {
        let (low, high) = indices.split_at(indices.len() / 2);
        return [low, high].into_iter().for_each(|half| measure_spacing(half, vertices));
    }
    let points: Vec<Vec3> = indices.iter().map(|&index| vertices[index as usize].position).collect();
    let nearest = |a: &Vec3| points.iter().map(|b| a.distance(*b)).filter(|&gap| gap > 0.0).fold(f32::MAX, f32::min);
    let mut gaps: Vec<f32> = points.iter().step_by(24).map(nearest).collect();
    gaps.sort_by(f32::total_cmp);
    indices.iter().for_each(|&index| vertices[index as usize].uvs[1] = glam::Vec2::splat(gaps[gaps.len() / 2]));
}

/// Builds the tree over spatially sorted `indices`, appending the coarser levels to them. The root comes first.
pub(crate) fn build(indices: &mut Vec<u32>, vertices: &[Vertex], topology: Topology) -> Vec<Cluster> {
    let source = Source::new(indices, vertices, topology);
    let (mut root, mut coarsest) = source.subtree(0..indices.len() / topology.corners());
    // The root has no neighbours to match, so it can be halved further, for instances that are far away.
    while let Some(level) = source.simplify(&coarsest, 0..u32::MAX as usize) {
        coarsest = level.clone();
        root = Node { extent: root.extent, content: Content::Coarse(level), children: vec![root] };
    }

    let mut clusters = Vec::new();
    let mut queue = std::collections::VecDeque::from([root]);
    while let Some(Node { extent: (min, max), content, children }) = queue.pop_front() {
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

fn extent(points: impl Iterator<Item = Vec3>) -> (Vec3, Vec3) {
    points.fold((Vec3::INFINITY, Vec3::NEG_INFINITY), |(min, max), point| (min.min(point), max.max(point)))
}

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
    extent: (Vec3, Vec3),
    content: Content,
    children: Vec<Node>,
}

struct Source<'a> {
    indices: &'a [u32],
    vertices: &'a [Vertex],
    topology: Topology,
    /// For each vertex, the first and last primitive that touch its position.
    users: Vec<[u32; 2]>,
    /// For each vertex, whether another at its position has other texture coordinates or another colour.
    seam: Vec<bool>,
}

impl<'a> Source<'a> {
    fn new(indices: &'a [u32], vertices: &'a [Vertex], topology: Topology) -> Self {
        let positions: Vec<Vec3> = vertices.iter().map(|vertex| vertex.position + Vec3::ZERO).collect();
        let (count, place) = meshopt::generate_vertex_remap(&positions, None);
        let mut users = vec![[u32::MAX, 0]; count];
        for (corner, &index) in indices.iter().enumerate() {
            let range = &mut users[place[index as usize] as usize];
            let primitive = (corner / topology.corners()) as u32;
            *range = [range[0].min(primitive), primitive];
        }
        let mut first = vec![None; count];
        let mut seam = vec![false; count];
        for (vertex, &place) in vertices.iter().zip(&place) {
            let other: &Vertex = first[place as usize].get_or_insert(vertex);
            seam[place as usize] |= other.uvs[0] != vertex.uvs[0] || other.color != vertex.color;
        }
        let (users, seam) = place.iter().map(|&place| (users[place as usize], seam[place as usize])).unzip();
        Self { indices, vertices, topology, users, seam }
    }

    /// The tree over a range of primitives, and the coarsest level that covers them all.
    fn subtree(&self, primitives: Range<usize>) -> (Node, Level) {
        if primitives.len() <= LEAF_PRIMITIVES {
            let range = primitives.start * self.topology.corners()..primitives.end * self.topology.corners();
            let indices = self.indices[range.clone()].to_vec();
            let extent = extent(indices.iter().map(|&i| self.vertices[i as usize].position));
            return (
                Node { extent, content: Content::Original(range), children: vec![] },
                Level { indices, error: 0.0 },
            );
        }
        let middle = primitives.start + primitives.len() / 2;
        let ((low, a), (high, b)) =
            rayon::join(|| self.subtree(primitives.start..middle), || self.subtree(middle..primitives.end));
        let extent = (low.extent.0.min(high.extent.0), low.extent.1.max(high.extent.1));
        let merged = Level { indices: [a.indices, b.indices].concat(), error: a.error.max(b.error) };
        let (content, coarsest) = match self.simplify(&merged, primitives) {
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
        let mut used = level.indices.clone();
        used.sort_unstable();
        used.dedup();
        let local: Vec<u32> = level.indices.iter().map(|index| used.partition_point(|i| i < index) as u32).collect();
        let vertices = || used.iter().map(|&i| &self.vertices[i as usize]);
        let positions: Vec<Vec3> = vertices().map(|vertex| vertex.position).collect();
        let attributes: Vec<f32> = vertices()
            .flat_map(|vertex| {
                let [x, y, z, _] = vertex.normal.map(|c| f32::from(c) / 32767.0);
                let [r, g, b, _] = vertex.color.map(|c| f32::from(c) / 65535.0);
                [x, y, z, r, g, b]
            })
            .collect();
        let flags = |&i: &u32| match self.users[i as usize].map(|primitive| primitives.contains(&(primitive as usize)))
        {
            [true, true] if self.seam[i as usize] => SimplifyVertex::Protect,
            [true, true] => SimplifyVertex::None,
            _ => SimplifyVertex::Lock,
        };
        let flags: Vec<SimplifyVertex> = used.iter().map(flags).collect();
        // A locked vertex costs a triangle, and a long border must not starve what lies within it.
        let border = flags.iter().filter(|&&flag| flag == SimplifyVertex::Lock).count();
        let target = (local.len() / 6).max(if border > 0 { border + LEAF_PRIMITIVES / 2 } else { 0 });
        let mut error = 0.0;
        if (target * 3) as f32 > local.len() as f32 * WORTHWHILE {
            return None;
        }
        let simplified = meshopt::simplify_with_attributes_and_locks(
            &local,
            &VertexDataAdapter::new(bytemuck::cast_slice(&positions), size_of::<Vec3>(), 0).ok()?,
            &attributes,
            &[0.25, 0.25, 0.25, 0.5, 0.5, 0.5],
            6 * size_of::<f32>(),
            &flags,
            target * 3,
            f32::MAX,
            // Permissive lets flat-shaded meshes, in which every edge is a seam of normals, simplify at all.
            SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive,
            Some(&mut error),
        );
        let worthwhile = !simplified.is_empty() && simplified.len() as f32 <= local.len() as f32 * WORTHWHILE;
        // A coarse level is never exact, since texture coordinates may slide, so full detail must not select it.
        let error = level.error.hypot(error).max(f32::MIN_POSITIVE);
        worthwhile.then(|| Level { indices: simplified.iter().map(|&i| used[i as usize]).collect(), error })
    }
}
