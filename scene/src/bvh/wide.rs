//! The flat BVH collapsed for SIMD on the CPU: eight boxes a node and eight triangles a leaf, tested against one ray at
//! a time (Wald, Benthin and Boulos, "Getting rid of packets", 2008).

use std::ops::{ControlFlow, Range};

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{Vec2, Vec3};

use super::binary::{BOX_SLACK, Bvh, BvhNode, MAX_INVERSE};
use super::flat::{FlatBvh, PlacedTriangle};
use super::triangle::{Faces, TRIANGLE_OVERLAP};

const LANES: usize = 8;
/// Marks a child that is a run of packets, and not a node.
const LEAF: u32 = 1 << 31;

type Lanes = [f32; LANES];

#[derive(Debug)]
#[repr(C, align(32))]
struct Node {
    /// For each axis, the children's lowest and highest coordinates. An unused lane's box is inside out.
    bounds: [[Lanes; 2]; 3],
    children: [u32; LANES],
}

/// Up to eight triangles. Unused lanes are zero, which no ray hits.
#[derive(Debug, Default)]
#[repr(C, align(32))]
struct Packet {
    /// The first corner, the edges to the second and third, and their cross product; each by axis.
    vectors: [[Lanes; 3]; 4],
    /// Indices into the flat BVH's triangles.
    triangles: [u32; LANES],
    // A bit for each lane.
    mirrored: u8,
    double_sided: u8,
    alpha_tested: u8,
    /// The leaf goes on in the next packet.
    continues: bool,
}

/// How rays treat a triangle.
#[derive(Clone, Copy)]
pub struct FaceFlags {
    pub double_sided: bool,
    /// Parts of it may be transparent.
    pub alpha_tested: bool,
}

/// A ray in the flat BVH's space: relative to [`crate::Scene::origin`], in radii of the subject.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// Where it starts.
    pub origin: Vec3,
    /// Distances are multiples of its length.
    pub direction: Vec3,
    /// Where it ends.
    pub max_distance: f32,
}

/// A ray's hit on a triangle.
pub struct Intersection {
    pub distance: f32,
    /// An index into the flat BVH's triangles.
    pub triangle: u32,
    /// Of any length, and out of the front.
    pub normal: Vec3,
    /// The weights of the second and third corner.
    pub barycentrics: Vec2,
    pub is_alpha_tested: bool,
}

/// The children that a traversal has yet to visit, with the distances at which the ray enters them.
pub struct Stack([(u32, f32); Bvh::MAX_DEPTH * LANES]);

impl Default for Stack {
    fn default() -> Self {
        Self([(0, 0.0); _])
    }
}

#[derive(Debug)]
pub struct WideBvh {
    /// The root comes first.
    nodes: Vec<Node>,
    packets: Vec<Packet>,
}

impl WideBvh {
    /// Collapses `flat`, and keeps the triangles that have a `face`.
    pub fn new(flat: &FlatBvh, face: impl Fn(&PlacedTriangle) -> Option<FaceFlags>) -> Self {
        let mut builder = Builder {
            flat,
            kept: Vec::new(),
            ranges: vec![0..0; flat.tree.nodes.len()],
            wide: Self { nodes: Vec::new(), packets: Vec::new() },
        };
        builder.gather(0, &face);
        builder.add_node(0);
        builder.wide
    }

    /// Visits the `faces` that a ray hits, roughly from near to far. `visit` takes the ray's maximum distance and
    /// returns the new one, or ends the traversal.
    #[inline(always)]
    pub fn traverse<S: Simd>(
        &self,
        simd: S,
        Stack(stack): &mut Stack,
        Ray { origin, direction, mut max_distance }: Ray,
        faces: Faces,
        mut visit: impl FnMut(Intersection, f32) -> ControlFlow<(), f32>,
    ) {
        let inverse = direction.recip().clamp(Vec3::splat(-MAX_INVERSE), Vec3::splat(MAX_INVERSE));
        let ray = SimdRay {
            origin: splat(simd, origin),
            direction: splat(simd, direction),
            inverse: splat(simd, inverse),
            near_side: [inverse.x, inverse.y, inverse.z].map(|step| usize::from(step < 0.0)),
        };

        let mut next = 0;
        let mut height = 0;
        loop {
            if next & LEAF == 0 {
                let node = &self.nodes[next as usize];
                let (mut lanes, entries) = node.entries(simd, &ray, max_distance);
                if lanes != 0 {
                    // The nearest child is visited next, and the others wait. Sorting those costs more than it saves.
                    let mut nearest = take_lane(&mut lanes);
                    while lanes != 0 {
                        let other = take_lane(&mut lanes);
                        let is_nearer = entries[other] < entries[nearest];
                        let deferred = if is_nearer { nearest } else { other };
                        nearest = if is_nearer { other } else { nearest };
                        stack[height] = (node.children[deferred], entries[deferred]);
                        height += 1;
                    }
                    next = node.children[nearest];
                    continue;
                }
            } else {
                let packet = &self.packets[(next - LEAF) as usize];
                let Hits { mut lanes, distances, barycentrics } = packet.hits(simd, &ray, max_distance, faces);
                while lanes != 0 {
                    let lane = take_lane(&mut lanes);
                    if distances[lane] < max_distance {
                        match visit(packet.intersection(lane, distances[lane], &barycentrics), max_distance) {
                            ControlFlow::Continue(shorter) => max_distance = shorter,
                            ControlFlow::Break(()) => return,
                        }
                    }
                }
                if packet.continues {
                    next += 1;
                    continue;
                }
            }
            next = loop {
                let Some(below) = height.checked_sub(1) else { return };
                height = below;
                if stack[height].1 <= max_distance * BOX_SLACK {
                    break stack[height].0;
                }
            };
        }
    }
}

/// Clears the lowest bit, and gives its number.
#[inline(always)]
fn take_lane(lanes: &mut u8) -> usize {
    let lane = lanes.trailing_zeros() as usize % LANES;
    *lanes &= *lanes - 1;
    lane
}

type Vectors<S> = [f32x8<S>; 3];

/// One ray, repeated in every lane.
struct SimdRay<S: Simd> {
    origin: Vectors<S>,
    direction: Vectors<S>,
    inverse: Vectors<S>,
    /// For each axis, which side of a box it enters by.
    near_side: [usize; 3],
}

#[inline(always)]
fn splat<S: Simd>(simd: S, vector: Vec3) -> Vectors<S> {
    [f32x8::splat(simd, vector.x), f32x8::splat(simd, vector.y), f32x8::splat(simd, vector.z)]
}

#[inline(always)]
fn load<S: Simd>(simd: S, [x, y, z]: &[Lanes; 3]) -> Vectors<S> {
    [f32x8::from_slice(simd, x), f32x8::from_slice(simd, y), f32x8::from_slice(simd, z)]
}

#[inline(always)]
fn dot<S: Simd>(a: Vectors<S>, b: Vectors<S>) -> f32x8<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

#[inline(always)]
fn cross<S: Simd>(a: Vectors<S>, b: Vectors<S>) -> Vectors<S> {
    [a[1].mul_sub(b[2], a[2] * b[1]), a[2].mul_sub(b[0], a[0] * b[2]), a[0].mul_sub(b[1], a[1] * b[0])]
}

impl Node {
    /// A bit for each child that the ray enters before `max_distance`, and how far along it does.
    #[inline(always)]
    fn entries<S: Simd>(&self, simd: S, ray: &SimdRay<S>, max_distance: f32) -> (u8, Lanes) {
        let mut near = f32x8::splat(simd, 0.0);
        let mut far = f32x8::splat(simd, max_distance);
        for (axis, sides) in self.bounds.iter().enumerate() {
            let side = ray.near_side[axis] % 2;
            near = near.max((f32x8::from_slice(simd, &sides[side]) - ray.origin[axis]) * ray.inverse[axis]);
            far = far.min((f32x8::from_slice(simd, &sides[1 - side]) - ray.origin[axis]) * ray.inverse[axis]);
        }
        (near.simd_le(far * BOX_SLACK).to_bitmask() as u8, near.into())
    }
}

struct Hits {
    /// A bit for each triangle that was hit.
    lanes: u8,
    distances: Lanes,
    barycentrics: [Lanes; 2],
}

impl Packet {
    /// Möller and Trumbore's test, rearranged to use the stored normal.
    #[inline(always)]
    fn hits<S: Simd>(&self, simd: S, ray: &SimdRay<S>, max_distance: f32, faces: Faces) -> Hits {
        let [corner, to_second, to_third, normal] = &self.vectors;
        let corner = load(simd, corner);
        let normal = load(simd, normal);

        let offset = [corner[0] - ray.origin[0], corner[1] - ray.origin[1], corner[2] - ray.origin[2]];
        let slope = dot(normal, ray.direction);
        let moment = cross(offset, ray.direction);
        let scale = f32x8::splat(simd, 1.0) / slope;
        let distances = dot(normal, offset) * scale;
        let u = dot(moment, load(simd, to_third)) * scale;
        let v = -dot(moment, load(simd, to_second)) * scale;

        let inside =
            u.simd_ge(-TRIANGLE_OVERLAP) & v.simd_ge(-TRIANGLE_OVERLAP) & (u + v).simd_le(1.0 + TRIANGLE_OVERLAP);
        let hit = (inside & distances.simd_gt(0.0) & distances.simd_lt(max_distance)).to_bitmask() as u8;
        let visible = (slope.simd_lt(0.0).to_bitmask() as u8 ^ self.mirrored) | self.double_sided;
        let wanted = match faces {
            Faces::Visible => visible,
            Faces::Culled => !visible,
            Faces::All => u8::MAX,
        };
        Hits { lanes: hit & wanted, distances: distances.into(), barycentrics: [u.into(), v.into()] }
    }

    #[inline(always)]
    fn intersection(&self, lane: usize, distance: f32, [u, v]: &[Lanes; 2]) -> Intersection {
        let [x, y, z] = &self.vectors[3];
        let side = if self.mirrored >> lane & 1 == 0 { 1.0 } else { -1.0 };
        Intersection {
            distance,
            triangle: self.triangles[lane],
            normal: Vec3::new(x[lane], y[lane], z[lane]) * side,
            barycentrics: Vec2::new(u[lane], v[lane]),
            is_alpha_tested: self.alpha_tested >> lane & 1 != 0,
        }
    }
}

/// The state of building a wide tree from a binary one.
struct Builder<'a> {
    flat: &'a FlatBvh,
    /// The triangles that are kept, in the order of the leaves.
    kept: Vec<(u32, FaceFlags)>,
    /// The part of those that lies under each binary node.
    ranges: Vec<Range<u32>>,
    wide: WideBvh,
}

impl Builder<'_> {
    fn gather(&mut self, node: usize, face: &impl Fn(&PlacedTriangle) -> Option<FaceFlags>) {
        let BvhNode { first, count, .. } = self.flat.tree.nodes[node];
        let start = self.kept.len() as u32;
        if count == 0 {
            self.gather(first as usize, face);
            self.gather(first as usize + 1, face);
        } else {
            let items = self.flat.tree.items[first as usize..][..count as usize].iter();
            self.kept.extend(items.filter_map(|&item| Some((item, face(&self.flat.triangles[item as usize])?))));
        }
        self.ranges[node] = start..self.kept.len() as u32;
    }

    fn is_leaf(&self, node: usize) -> bool {
        self.flat.tree.nodes[node].count > 0 || self.ranges[node].len() <= LANES
    }

    /// Opens the largest box under a binary node until there are eight, and gives the new node's index.
    fn add_node(&mut self, root: usize) -> u32 {
        let nodes = &self.flat.tree.nodes;
        let area = |node: usize| {
            let size = nodes[node].max - nodes[node].min;
            size.dot(Vec3::new(size.y, size.z, size.x))
        };
        let mut children = vec![root];
        while children.len() < LANES {
            let inner = (0..children.len()).filter(|&lane| !self.is_leaf(children[lane]));
            let Some(largest) = inner.max_by(|&a, &b| area(children[a]).total_cmp(&area(children[b]))) else { break };
            let first = nodes[children.swap_remove(largest)].first as usize;
            children.extend([first, first + 1].into_iter().filter(|&child| !self.ranges[child].is_empty()));
        }

        let index = self.wide.nodes.len();
        let inside_out = [[f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]];
        self.wide.nodes.push(Node { bounds: [inside_out; 3], children: [0; LANES] });
        children.retain(|&child| !self.ranges[child].is_empty());
        for (lane, child) in children.into_iter().enumerate() {
            let added = if self.is_leaf(child) { self.add_leaf(child) } else { self.add_node(child) };
            let node = &mut self.wide.nodes[index];
            node.children[lane] = added;
            for (axis, [low, high]) in node.bounds.iter_mut().enumerate() {
                low[lane] = nodes[child].min[axis];
                high[lane] = nodes[child].max[axis];
            }
        }
        index as u32
    }

    fn add_leaf(&mut self, node: usize) -> u32 {
        let first = self.wide.packets.len() as u32;
        let Range { start, end } = self.ranges[node].clone();
        let mut runs = self.kept[start as usize..end as usize].chunks(LANES).peekable();
        while let Some(run) = runs.next() {
            let mut packet = Packet { continues: runs.peek().is_some(), ..Packet::default() };
            for (lane, &(triangle, face)) in run.iter().enumerate() {
                let PlacedTriangle { corners: [a, b, c], mirrored, .. } = self.flat.triangles[triangle as usize];
                for (lanes, vector) in packet.vectors.iter_mut().zip([a, b - a, c - a, (b - a).cross(c - a)]) {
                    (0..3).for_each(|axis| lanes[axis][lane] = vector[axis]);
                }
                packet.triangles[lane] = triangle;
                packet.mirrored |= u8::from(mirrored) << lane;
                packet.double_sided |= u8::from(face.double_sided) << lane;
                packet.alpha_tested |= u8::from(face.alpha_tested) << lane;
            }
            self.wide.packets.push(packet);
        }
        first | LEAF
    }
}
