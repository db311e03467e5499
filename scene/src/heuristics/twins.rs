//! Finds faces that are doubled by a reversed twin, as SketchUp and others save a face with two materials.
//!
//! Drawn from both sides, the two would fight over every pixel. Twins are matched by an edge and not by all their corners,
//! since the two sides of a polygon may have been cut into triangles differently.

use std::collections::HashMap;

use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{Bounds, Instance, Instances, Material, MeshData, Node, Topology};

/// Corners are equal within this share of the size of what is compared.
const TOLERANCE: f64 = 1.0 / (1 << 19) as f64;
/// Twins' normals are opposite to within 2.5°.
const MAX_COSINE: f32 = -0.999;
/// About this many triangles are looked at first. Most scenes have no twins, and that shows it quickly.
const SAMPLES: usize = 2048;
/// The share of those that must have a twin. Fewer come about where solids touch.
const MIN_SHARE: f64 = 0.01;
/// Faces at one edge that are compared, which bounds the work.
const MAX_FACES_AT_EDGE: usize = 8;

/// Makes the faces that have a twin one-sided. They get meshes, materials and instances of their own as needed, which stay
/// with their `nodes`. Returns the material that each new one is a copy of.
pub fn separate(
    meshes: &mut Vec<MeshData>,
    materials: &mut Vec<Material>,
    instances: &mut Instances,
    nodes: &mut [Node],
) -> HashMap<u32, u32> {
    let twinned = find(meshes, materials, instances);
    let mut one_sided = HashMap::new();
    let mut split_off = HashMap::new();
    for (index, has_twin) in twinned.into_iter().filter(|(_, has_twin)| has_twin.contains(&true)) {
        let mesh = &mut meshes[index];
        let material = *one_sided.entry(mesh.material).or_insert_with(|| {
            materials.push(Material { double_sided: false, ..materials[mesh.material as usize].clone() });
            materials.len() as u32 - 1
        });
        let indices_with = |twin: bool| -> Vec<u32> {
            mesh.indices
                .chunks_exact(3)
                .zip(&has_twin)
                .filter(|pair| *pair.1 == twin)
                .flat_map(|pair| pair.0)
                .copied()
                .collect()
        };
        if has_twin.contains(&false) {
            let twins = MeshData { material, ..mesh.part(&indices_with(true)) };
            mesh.indices = indices_with(false);
            split_off.insert(index as u32, meshes.len() as u32);
            meshes.push(twins);
        } else {
            mesh.material = material;
        }
    }
    if !split_off.is_empty() {
        place_beside(&split_off, instances, nodes);
    }
    one_sided.into_iter().map(|(original, copy)| (copy, original)).collect()
}

/// After each instance of a mesh, adds one of what was `split_off` from it.
fn place_beside(split_off: &HashMap<u32, u32>, instances: &mut Instances, nodes: &mut [Node]) {
    let mut new_rows = vec![0];
    for instance in Vec::from_iter(std::mem::take(instances).iter()) {
        instances.push(instance);
        if let Some(&mesh) = split_off.get(&instance.mesh) {
            instances.push(Instance { mesh, ..instance });
        }
        new_rows.push(instances.len());
    }
    nodes.iter_mut().for_each(|node| node.instances = new_rows[node.instances.start]..new_rows[node.instances.end]);
}

/// A two-sided mesh where it is first placed.
struct Placed<'a> {
    index: usize,
    mesh: &'a MeshData,
    is_mirrored: bool,
    transform: DAffine3,
    /// A hash of each vertex's place.
    keys: Vec<u64>,
}

impl Placed<'_> {
    fn triangles(&self) -> impl Iterator<Item = [usize; 3]> {
        let wound = |&[a, b, c]: &[u32; 3]| if self.is_mirrored { [a, c, b] } else { [a, b, c] }.map(|i| i as usize);
        self.mesh.indices.as_chunks().0.iter().map(wound)
    }

    /// The edges that have a length: a hash that is the same either way along each, and which way it runs.
    fn edges(&self, triangle: [usize; 3]) -> impl Iterator<Item = (u64, bool)> {
        let [a, b, c] = triangle.map(|vertex| self.keys[vertex]);
        let edge = |(from, to): (u64, u64)| (from.min(to) ^ from.max(to).rotate_left(29), from < to);
        [(a, b), (b, c), (c, a)].into_iter().filter(|(from, to)| from != to).map(edge)
    }

    fn normal(&self, triangle: [usize; 3]) -> Vec3 {
        let [a, b, c] = triangle.map(|vertex| self.transform.matrix3 * self.mesh.positions[vertex].as_dvec3());
        (b - a).cross(c - a).normalize_or_zero().as_vec3()
    }
}

/// One face at one of its edges.
struct HalfEdge {
    edge: u64,
    is_forward: bool,
    normal: Vec3,
    /// Counted through all meshes.
    triangle: u32,
}

/// For some meshes, whether each triangle has a twin.
fn find(meshes: &[MeshData], materials: &[Material], instances: &Instances) -> Vec<(usize, Vec<bool>)> {
    let placed = place(meshes, materials, instances);
    let triangles = || placed.iter().flat_map(|mesh| mesh.triangles().map(move |triangle| (mesh, triangle)));
    let count = placed.iter().map(|placed| placed.mesh.indices.len() / 3).sum::<usize>();
    let twins_at = |is_wanted: &dyn Fn(u64) -> bool| {
        let mut half_edges = Vec::new();
        for (triangle, (mesh, corners)) in (0..).zip(triangles()) {
            let wanted = mesh.edges(corners).filter(|&(edge, _)| is_wanted(edge));
            half_edges.extend(wanted.map(|(edge, is_forward)| HalfEdge {
                edge,
                is_forward,
                normal: mesh.normal(corners),
                triangle,
            }));
        }
        mark_twins(half_edges, count)
    };

    let stride = count.div_ceil(SAMPLES).max(1);
    let sampled: FxHashSet<u64> =
        triangles().step_by(stride).flat_map(|(mesh, corners)| mesh.edges(corners)).map(|edge| edge.0).collect();
    let found =
        twins_at(&|edge| sampled.contains(&edge)).into_iter().step_by(stride).filter(|&has_twin| has_twin).count();
    if (found * stride) as f64 <= MIN_SHARE * count as f64 {
        return Vec::new();
    }
    let mut has_twin = twins_at(&|_| true).into_iter();
    placed
        .iter()
        .map(|placed| (placed.index, has_twin.by_ref().take(placed.mesh.indices.len() / 3).collect()))
        .collect()
}

fn mark_twins(mut half_edges: Vec<HalfEdge>, triangle_count: usize) -> Vec<bool> {
    half_edges.par_sort_unstable_by_key(|half| (half.edge, half.triangle));
    let mut has_twin = vec![false; triangle_count];
    for faces in half_edges.chunk_by(|a, b| a.edge == b.edge) {
        for face in faces {
            let is_twin =
                |other: &HalfEdge| other.is_forward != face.is_forward && other.normal.dot(face.normal) < MAX_COSINE;
            has_twin[face.triangle as usize] |= faces.iter().take(MAX_FACES_AT_EDGE).any(is_twin);
        }
    }
    has_twin
}

fn place<'a>(meshes: &'a [MeshData], materials: &[Material], instances: &Instances) -> Vec<Placed<'a>> {
    let is_two_sided =
        |mesh: &MeshData| mesh.topology == Topology::Triangles && materials[mesh.material as usize].double_sided;
    let mut is_placed = vec![false; meshes.len()];
    let first_places: Vec<Instance> = instances
        .iter()
        .filter(|instance| !std::mem::replace(&mut is_placed[instance.mesh as usize], true))
        .filter(|instance| is_two_sided(&meshes[instance.mesh as usize]))
        .collect();
    let points = |instance: &Instance| {
        let transform = instance.transform;
        meshes[instance.mesh as usize].positions.iter().map(move |point| transform.transform_point3(point.as_dvec3()))
    };
    let bounds = first_places.par_iter().map(|instance| Bounds::of(points(instance).filter(|point| point.is_finite())));
    let cell = TOLERANCE * bounds.map(|bounds| bounds.radius().max(0.0)).reduce(|| 0.0, f64::max);

    let key = |point: DVec3| {
        // Round numbers must not lie on the border between two cells.
        let [x, y, z] =
            (point / cell + std::f64::consts::FRAC_1_PI).floor().as_i64vec3().to_array().map(|place| place as u64);
        x.wrapping_add(y.wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_add(z.wrapping_mul(0xc2b2_ae3d_27d4_eb4f))
    };
    let placed = |instance: &Instance| Placed {
        index: instance.mesh as usize,
        mesh: &meshes[instance.mesh as usize],
        is_mirrored: instance.transform.matrix3.determinant() < 0.0,
        transform: instance.transform,
        keys: points(instance).map(key).collect(),
    };
    first_places.par_iter().map(placed).collect()
}
